package status

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// Executor is one that has joined.
type Executor struct {
	task.Executor
	Added, Removed time.Time
	Reason         string // for its removal
	ExcludedUntil  time.Time
	ExcludedIn     []int // the latest stages that barred it
	Tally
}

// State is Alive until the executor is removed, and then says whose doing that was.
func (x *Executor) State() State {
	const sparksOwnKill = "Executor killed by driver."
	switch {
	case x.Removed.IsZero():
		return Alive
	case x.Reason == event.Idle, x.Reason == event.Unneeded:
		return Removed
	case x.Reason == event.Barred, x.Reason == sparksOwnKill, strings.HasSuffix(x.Reason, event.IgnoredKill):
		return Killed
	}
	return Lost
}

// CachedRDD is one that has blocks in some cache.
type CachedRDD struct {
	event.RDD
	Blocks map[Replica]task.HeldBlock
}

// Replica is a partition on an executor.
type Replica struct {
	Partition int
	Executor  string
}

// Usage is what some blocks take.
type Usage struct {
	Blocks, Partitions int
	Memory, Disk       int64
}

// Usage sums the blocks on one executor, or on all if that is empty.
func (r *CachedRDD) Usage(executor string) (u Usage) {
	partitions := map[int]bool{}
	for replica, block := range r.Blocks {
		if executor == "" || replica.Executor == executor {
			partitions[replica.Partition] = true
			u = Usage{u.Blocks + 1, len(partitions), u.Memory + block.Memory, u.Disk + block.Disk}
		}
	}
	return u
}

// Placement is where a cached partition lies.
type Placement struct {
	Partition    int
	Executors    []string
	Memory, Disk int64 // of all its copies
}

// Placements lists the cached partitions in order.
func (r *CachedRDD) Placements() (placements []Placement) {
	replicas := slices.SortedFunc(maps.Keys(r.Blocks), func(x, y Replica) int {
		return cmp.Or(x.Partition-y.Partition, strings.Compare(x.Executor, y.Executor))
	})
	for i, replica := range replicas {
		if i == 0 || replica.Partition != replicas[i-1].Partition {
			placements = append(placements, Placement{Partition: replica.Partition})
		}
		p := &placements[len(placements)-1]
		p.Executors = append(p.Executors, replica.Executor)
		p.Memory += r.Blocks[replica].Memory
		p.Disk += r.Blocks[replica].Disk
	}
	return placements
}

// Distribution sums the RDD's blocks by executor.
func (r *CachedRDD) Distribution() map[string]Usage {
	all := map[string]Usage{}
	r.addUsage(all)
	return all
}

func (r *CachedRDD) addUsage(all map[string]Usage) {
	for replica, block := range r.Blocks {
		u := all[replica.Executor]
		all[replica.Executor] = Usage{Blocks: u.Blocks + 1, Memory: u.Memory + block.Memory, Disk: u.Disk + block.Disk}
	}
}

// Usage sums the blocks of every RDD by executor.
func (a *Application) Usage() map[string]Usage {
	all := map[string]Usage{}
	for _, r := range a.Cached {
		r.addUsage(all)
	}
	return all
}

// CachedRDDs lists them by id.
func (a *Application) CachedRDDs() []*CachedRDD {
	return slices.SortedFunc(maps.Values(a.Cached), func(x, y *CachedRDD) int { return x.ID - y.ID })
}

// Executor returns one that is kept, or nil.
func (a *Application) Executor(id string) *Executor { return a.executors[id] }

// SlotsOf returns how many tasks an executor can run at a time.
func (a *Application) SlotsOf(x *Executor) int {
	cpus, _ := strconv.Atoi(a.Setting("spark.task.cpus"))
	return x.Cores / max(cpus, 1)
}

// Slots sums those of the live executors.
func (a *Application) Slots() (slots int) {
	for _, x := range a.Executors {
		if x.Removed.IsZero() {
			slots += a.SlotsOf(x)
		}
	}
	return slots
}

func (a *Application) executorOn(id, host string) *Executor {
	if a.executors[id] == nil {
		a.executors[id] = &Executor{Executor: task.Executor{ID: id, Host: host}}
		a.Executors = append(a.Executors, a.executors[id])
	}
	return a.executors[id]
}

func (a *Application) applyToExecutors(e event.Event) {
	switch e := e.(type) {
	case event.ExecutorAdded:
		x := a.executorOn(e.Executor.ID, e.Executor.Host)
		x.Executor, x.Added = e.Executor, e.Time
		for _, s := range a.active {
			s.Slots = max(s.Slots, a.Slots())
		}
	case event.ExecutorRemoved:
		a.executorRemoved(e)
	case event.Excluded:
		a.eachOf(e.Executor, e.Host, func(x *Executor) {
			if e.Until.IsZero() {
				x.ExcludedIn = append(x.ExcludedIn[max(0, len(x.ExcludedIn)-19):], e.Stage)
			} else {
				x.ExcludedUntil = e.Until
			}
		})
	case event.Unexcluded:
		a.eachOf(e.Executor, e.Host, func(x *Executor) { x.ExcludedUntil = time.Time{} })
	case event.BlockUpdated:
		a.blockUpdated(e)
	case event.Unpersisted:
		delete(a.Cached, e.RDD)
	}
}

func (a *Application) eachOf(executor, host string, visit func(*Executor)) {
	for _, x := range a.Executors {
		if x.ID == executor || executor == "" && x.Host == host {
			visit(x)
		}
	}
}

func (a *Application) executorRemoved(e event.ExecutorRemoved) {
	x := a.executorOn(e.Executor, "")
	x.Removed, x.Reason = e.Time, cut(e.Reason)
	a.ExecutorsRemoved[x.State()]++
	maps.DeleteFunc(a.Cached, func(_ int, r *CachedRDD) bool {
		maps.DeleteFunc(r.Blocks, func(replica Replica, _ task.HeldBlock) bool { return replica.Executor == x.ID })
		return len(r.Blocks) == 0
	})
	isDead := func(x *Executor) bool { return !x.Removed.IsZero() }
	if dead := len(slices.DeleteFunc(slices.Clone(a.Executors), func(x *Executor) bool { return !isDead(x) })); dead > a.limits.DeadExecutors {
		oldest := slices.IndexFunc(a.Executors, isDead)
		delete(a.executors, a.Executors[oldest].ID)
		a.Executors = slices.Delete(a.Executors, oldest, oldest+1)
		a.Forgotten.Executors++
	}
}

func (a *Application) blockUpdated(e event.BlockUpdated) {
	id, replica := e.Block.RDD, Replica{e.Block.Partition, e.Executor}
	r := a.Cached[id]
	if r == nil {
		r = &CachedRDD{RDD: event.RDD{ID: id}, Blocks: map[Replica]task.HeldBlock{}}
		for _, s := range a.active {
			if i := slices.IndexFunc(s.RDDs, func(info event.RDD) bool { return info.ID == id }); i >= 0 {
				r.RDD = s.RDDs[i]
			}
		}
	}
	if a.Cached[id], r.Blocks[replica] = r, e.Block; e.Dropped {
		if delete(r.Blocks, replica); len(r.Blocks) == 0 {
			delete(a.Cached, id)
		}
	}
}
