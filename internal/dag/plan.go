package dag

import (
	"slices"

	"github.com/flint/flint/internal/event"
	"github.com/flint/flint/internal/lineage"
)

// postOrder lists root and all that it leads to, each once, parents first. edge returns a node's
// i-th parent, or nil to pass it by, and false when there are no more. A lineage may be very long, so it does not recurse.
func postOrder[N any](root *N, edge func(node *N, i int) (*N, bool)) (order []*N) {
	type visit struct {
		node *N
		next int
	}
	seen := map[*N]bool{root: true}
	for stack := []visit{{node: root}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		parent, ok := edge(top.node, top.next)
		top.next++
		if !ok {
			order, stack = append(order, top.node), stack[:len(stack)-1]
		} else if parent != nil && !seen[parent] {
			seen[parent], stack = true, append(stack, visit{node: parent})
		}
	}
	return order
}

// narrowParent is the edge of postOrder that stays inside a stage.
func narrowParent(rdd *lineage.RDD, i int) (*lineage.RDD, bool) {
	switch {
	case i == len(rdd.Deps):
		return nil, false
	case rdd.Deps[i].Shuffle != nil:
		return nil, true
	default:
		return rdd.Deps[i].Parent, true
	}
}

// plan returns every stage that a job may need, parents first. Those of its shuffles are shared with other jobs.
func (d *Scheduler) plan(j *job) []*stage {
	var final *stage
	if j.Shuffle != nil {
		final = d.mapStage(j.RDD, j.Shuffle)
	} else {
		final = newStage(&Stage{RDD: j.RDD, Action: j.Action})
	}
	stages := postOrder(final, func(st *stage, i int) (*stage, bool) {
		if st.info == nil && i == 0 {
			d.findParents(st)
		}
		if i == len(st.parents) {
			return nil, false
		}
		return st.parents[i], true
	})
	for _, st := range stages {
		if st.info == nil {
			d.register(st, j)
		}
	}
	return stages
}

func newStage(code *Stage) *stage {
	return &stage{Stage: code, pipeline: postOrder(code.RDD, narrowParent)}
}

func (d *Scheduler) mapStage(rdd *lineage.RDD, written *lineage.Shuffle) *stage {
	sh := d.outputs.shuffle(written.ID, rdd.Partitions)
	if sh.stage == nil {
		sh.stage = newStage(&Stage{RDD: rdd, Shuffle: written})
		sh.stage.shuffle = sh
		if sh.missing == 0 {
			sh.stage.nextAttempt = 1 // as in Spark, skipping counts as the first attempt
		}
	}
	return sh.stage
}

func (d *Scheduler) findParents(st *stage) {
	for _, rdd := range st.pipeline {
		for _, dep := range rdd.Deps {
			if dep.Shuffle == nil {
				continue
			}
			parent := d.mapStage(dep.Parent, dep.Shuffle)
			if n := len(parent.children); n == 0 || parent.children[n-1] != st {
				st.parents, parent.children = append(st.parents, parent), append(parent.children, st)
			}
		}
	}
}

// register numbers and describes a new stage, after its parents.
func (d *Scheduler) register(st *stage, j *job) {
	st.ID = d.nextStage
	d.nextStage++
	d.stages[st.ID] = st
	slices.SortFunc(st.parents, compareStages)

	st.info = &event.Stage{ID: st.ID, Name: j.Name, Site: j.Site, Tasks: len(j.Partitions), Shuffle: event.NoShuffle}
	if st.shuffle != nil {
		st.info.Name, st.info.Site, st.info.Tasks, st.info.Shuffle = st.RDD.Name, st.RDD.Site, st.RDD.Partitions, st.shuffle.id
	}
	for _, parent := range st.parents {
		st.info.Parents = append(st.info.Parents, parent.ID)
		if st.shuffle != nil {
			parent.shuffle.feeds(st.shuffle)
		}
	}
	st.info.RDDs = make([]event.RDD, len(st.pipeline))
	for i, rdd := range st.pipeline {
		st.info.RDDs[i] = event.RDD{ID: rdd.ID, Name: rdd.Name, Site: rdd.Site, Partitions: rdd.Partitions, Level: rdd.Storage.Level()}
		for _, dep := range rdd.Deps {
			st.info.RDDs[i].Parents = append(st.info.RDDs[i].Parents, dep.Parent.ID)
		}
	}
}

// missingParents returns the parents that must run before a stage can, in the order of their ids.
// The search stops at an RDD whose partitions are all cached.
func (d *Scheduler) missingParents(st *stage) []*stage {
	missing := slices.DeleteFunc(slices.Clone(st.parents), func(parent *stage) bool { return parent.shuffle.missing == 0 })
	if len(missing) == 0 {
		return nil
	}
	read := map[int]bool{}
	postOrder(st.RDD, func(rdd *lineage.RDD, i int) (*lineage.RDD, bool) {
		if i == len(rdd.Deps) || d.cache.holdsAll(rdd) {
			return nil, false
		}
		if shuffle := rdd.Deps[i].Shuffle; shuffle != nil {
			read[shuffle.ID] = true
		}
		return narrowParent(rdd, i)
	})
	return slices.DeleteFunc(missing, func(parent *stage) bool { return !read[parent.shuffle.id] && !st.unfetched[parent.shuffle.id] })
}
