package flint

import (
	"context"
	"runtime"

	"github.com/flint/flint/internal/conf"
	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/lineage"
	"github.com/flint/flint/internal/ship"
	"github.com/flint/flint/internal/task"
)

// planner works out one RDD's partitions and dependencies, from those of its parents.
type planner struct {
	*node
	ctx     context.Context // of the action that needs it
	rdd     *lineage.RDD    // to fill in
	parents []*lineage.RDD
}

// resolve plans n and its ancestors, each once. A failure is not remembered: the next action tries again.
func (n *node) resolve(ctx context.Context) (*lineage.RDD, error) {
	order := n.unplanned()
	// Sources go first, so that a missing path is reported before any sampling job runs.
	for _, sources := range []bool{true, false} {
		for _, next := range order {
			if (len(next.parents) == 0) != sources {
				continue
			}
			if err := next.planOnce(ctx); err != nil {
				return nil, next.blame(err)
			}
		}
	}
	return n.planned.Load(), nil
}

// unplanned lists the nodes that n needs and that have no plan yet, parents first.
// It keeps a stack of its own, because a lineage may be very long.
func (n *node) unplanned() (order []*node) {
	type visit struct {
		node *node
		next int // parent
	}
	if n.planned.Load() != nil {
		return nil
	}
	seen := map[*node]bool{n: true}
	for stack := []visit{{node: n}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if top.next == len(top.node.parents) {
			order, stack = append(order, top.node), stack[:len(stack)-1]
			continue
		}
		parent := top.node.parents[top.next]
		top.next++
		if !seen[parent] && parent.planned.Load() == nil {
			seen[parent], stack = true, append(stack, visit{node: parent})
		}
	}
	return order
}

func (n *node) planOnce(ctx context.Context) error {
	select {
	case n.planning <- struct{}{}:
		defer func() { <-n.planning }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if n.planned.Load() != nil {
		return nil
	}
	p := &planner{node: n, ctx: ctx, rdd: &lineage.RDD{ID: n.id, Name: n.name, Site: n.site, Operator: n.operator.Bytes()}}
	for _, parent := range n.parents {
		p.parents = append(p.parents, parent.planned.Load())
	}
	if err := n.plan(p); err != nil {
		return err
	}
	n.planned.Store(p.rdd)
	return nil
}

// followParent gives the RDD its one parent's partitions.
func (p *planner) followParent() error {
	p.rdd.Partitions, p.rdd.Deps = p.parents[0].Partitions, []lineage.Dependency{{Parent: p.parents[0]}}
	return nil
}

// partitioner returns the one that the options ask for, or else Spark's default for the parents.
func (p *planner) partitioner(o options) *lineage.Partitioner {
	if o.partitioner != nil {
		return o.partitioner
	}
	return lineage.DefaultPartitioner(conf.DefaultParallelism.Get(p.sc.settings), p.parents...)
}

// partitionBy spreads the RDD's keys by partitioner. Each parent that is not spread so already
// is shuffled through its writer.
func (p *planner) partitionBy(partitioner *lineage.Partitioner, writers ...*ship.Parcel) {
	p.rdd.Partitions, p.rdd.Partitioner = partitioner.Partitions, partitioner
	for i, parent := range p.parents {
		if parent.Partitioner.Equal(partitioner) {
			p.rdd.Deps = append(p.rdd.Deps, lineage.Dependency{Parent: parent})
		} else {
			p.shuffle(parent, partitioner, writers[i])
		}
	}
}

// shuffle adds a wide dependency, once the RDD's partitions are set. Its files go when nothing refers to it any more.
func (p *planner) shuffle(parent *lineage.RDD, partitioner *lineage.Partitioner, writer *ship.Parcel) {
	shuffle := &lineage.Shuffle{
		ID: p.sc.shuffles.next(), Reducers: p.rdd.Partitions, Partitioner: partitioner,
		Writer: engine.SinkCode(p.name, p.site, writer),
	}
	runtime.AddCleanup(shuffle, p.sc.driver.Release, task.Release{Shuffles: []int{shuffle.ID}})
	p.rdd.Deps = append(p.rdd.Deps, lineage.Dependency{Parent: parent, Shuffle: shuffle})
}

// parentAction returns an action on the first parent, for a plan that needs to see the data.
func (p *planner) parentAction() *action {
	return &action{ctx: p.ctx, origin: p.origin, sc: p.sc, rdd: p.parents[0]}
}
