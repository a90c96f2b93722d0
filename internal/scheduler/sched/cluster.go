package sched

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// executor is a live executor's slots.
type executor struct {
	task.Executor
	rack     string
	slots    int
	attempts []*attempt // all that hold a slot
	dying    int        // those of them that were killed

	lastHeard, idleSince time.Time

	freeIndex int  // in cluster.free, or -1
	freed     bool // it is in cluster.freed
	lost      bool
}

func (e *executor) hasFreeSlot() bool { return !e.lost && len(e.attempts) < e.slots }

// usable reports whether it is worth waiting for: killed attempts may never return their slots.
func (e *executor) usable() bool { return e.dying < e.slots }

// cluster indexes the live executors.
type cluster struct {
	executors []*executor // oldest first
	byID      map[string]*executor
	ended     map[string]bool // so that a late message revives none
	hosts     map[string]int  // executors with slots, by host
	racks     map[string]int

	free  []*executor // those with a free slot
	freed []*executor // those that gained one since the last round of offers

	version int // rises when the executors that a task may use change
}

func newCluster() cluster {
	return cluster{byID: map[string]*executor{}, ended: map[string]bool{}, hosts: map[string]int{}, racks: map[string]int{}, version: 1}
}

// updateFree keeps the list of free executors true after e's attempts changed.
func (c *cluster) updateFree(e *executor) {
	switch free := e.hasFreeSlot(); {
	case free && e.freeIndex < 0:
		e.freeIndex, c.free = len(c.free), append(c.free, e)
	case !free && e.freeIndex >= 0:
		last := c.free[len(c.free)-1]
		c.free[e.freeIndex], last.freeIndex = last, e.freeIndex
		c.free, e.freeIndex = c.free[:len(c.free)-1], -1
	}
}

// count adds an executor to its host and rack, or takes it away, and says which of them began or ceased to exist.
func (c *cluster) count(e *executor, delta int) (host, rack bool) {
	if e.slots == 0 {
		return false, false
	}
	return addCount(c.hosts, e.Host, delta), e.rack != "" && addCount(c.racks, e.rack, delta)
}

func addCount(counts map[string]int, key string, delta int) (flipped bool) {
	before := counts[key]
	if counts[key] += delta; counts[key] == 0 {
		delete(counts, key)
	}
	return before == 0 || before+delta == 0
}

// placesChanged notes that tasks may now run where they were refused.
func (s *Scheduler) placesChanged() {
	s.cluster.version++
	s.offerAll = true
}

// AddExecutor offers an executor's cores.
func (s *Scheduler) AddExecutor(added task.Executor) {
	c, now := &s.cluster, s.log.Now()
	if c.byID[added.ID] != nil || c.ended[added.ID] {
		return
	}
	e := &executor{
		Executor: added, rack: s.config.Locality.Racks[added.Host], slots: max(0, added.Cores/s.config.TaskCPUs),
		lastHeard: now, idleSince: now, freeIndex: -1,
	}
	c.executors, c.byID[e.ID] = append(c.executors, e), e
	c.updateFree(e)
	s.log.Emit(event.ExecutorAdded{At: s.log.At(), Executor: added})
	s.watchSilence(e)
	newHost, newRack := c.count(e, 1)
	s.reviewPreferences(e, newHost, newRack)
	s.placesChanged()
}

// RemoveExecutor ends an executor's attempts.
func (s *Scheduler) RemoveExecutor(loss Loss) {
	c := &s.cluster
	c.ended[loss.Executor] = true
	e := c.byID[loss.Executor]
	if e == nil {
		return
	}
	e.lost = true
	delete(c.byID, e.ID)
	s.bars.evidence.forget(e)
	c.executors = slices.DeleteFunc(c.executors, func(other *executor) bool { return other == e })
	c.updateFree(e)
	s.log.Emit(event.ExecutorRemoved{At: s.log.At(), Executor: e.ID, Reason: loss.Reason})
	hostGone, rackGone := c.count(e, -1)
	s.reviewPreferences(e, hostGone, rackGone)
	s.placesChanged()

	failure := &task.Failure{Message: "executor " + e.ID + " was lost: " + loss.Reason}
	for _, a := range slices.Clone(e.attempts) {
		s.end(a, task.Outcome{Ending: task.ExecutorLost, Failure: failure}, loss.TasksAtFault && a.started && !a.backlogged)
	}
}

// Executor returns a live executor.
func (s *Scheduler) Executor(id string) (task.Executor, bool) {
	if e := s.cluster.byID[id]; e != nil {
		return e.Executor, true
	}
	return task.Executor{}, false
}

// Executors returns the live executors, oldest first.
func (s *Scheduler) Executors() []task.Executor {
	executors := make([]task.Executor, len(s.cluster.executors))
	for i, e := range s.cluster.executors {
		executors[i] = e.Executor
	}
	return executors
}

// Stopping reports whether an executor still runs an attempt that was killed.
func (s *Scheduler) Stopping(id string) bool {
	e := s.cluster.byID[id]
	return e != nil && e.dying > 0
}
