package sched

import (
	"slices"

	"github.com/flint/flint/internal/model/event"
)

// queue holds a set's waiting tasks by where they would rather run.
type queue struct {
	size                       int
	byExecutor, byHost, byRack stacks
	indifferent                stack // tasks with no preference that a live executor could meet
	located                    stack // tasks with any preference
}

// stack lists task indices, the next one last. A task that leaves the queue stays in its stacks
// until a search meets it, so leaving costs nothing.
type stack []int32

type stacks map[string]*stack

func (m *stacks) push(key string, index int32) {
	if key == "" {
		return
	}
	if *m == nil {
		*m = stacks{}
	}
	list := (*m)[key]
	if list == nil {
		list = new(stack)
		(*m)[key] = list
	}
	*list = append(*list, index)
}

func (set *taskSet) queueOf(st status) *queue {
	switch st {
	case queued:
		return &set.pending
	case copyQueued:
		return &set.copies
	default:
		return nil
	}
}

// setStatus is the one place where a task changes its status, so that the set's counts and queues follow.
func (s *Scheduler) setStatus(set *taskSet, t *taskState, to status) {
	set.count(t.status, -1)
	set.delay.setReach(t, 0)
	t.status = to
	set.count(to, 1)
	if q := set.queueOf(to); q != nil {
		s.enqueue(set, q, t)
	}
}

func (set *taskSet) count(st status, delta int) {
	switch st {
	case queued, copyQueued:
		set.queueOf(st).size += delta
	case parked:
		set.parked += delta
	case paused:
		set.paused += delta
	case done:
		set.done += delta
	}
}

func (s *Scheduler) enqueue(set *taskSet, q *queue, t *taskState) {
	s.offerAll = true
	locations := set.locationsOf(t)
	for _, location := range locations {
		q.byExecutor.push(location.Executor, t.index)
		q.byHost.push(location.Host, t.index)
		q.byRack.push(s.config.Locality.Racks[location.Host], t.index)
	}
	if len(locations) > 0 {
		q.located = append(q.located, t.index)
	}
	s.classify(set, q, t)
}

// dequeue returns the queued task that lies nearest to e, no further than limit, and how near that is.
func (s *Scheduler) dequeue(set *taskSet, want status, e *executor, limit event.Locality) (*taskState, event.Locality) {
	q := set.queueOf(want)
	if q.size == 0 {
		return nil, 0
	}
	for level := event.ProcessLocal; level <= limit; level++ {
		if t := s.search(set, q.stackAt(level, e), want, level, e); t != nil {
			return t, level
		}
	}
	return nil, 0
}

func (q *queue) stackAt(level event.Locality, e *executor) *stack {
	switch level {
	case event.ProcessLocal:
		return q.byExecutor[e.ID]
	case event.NodeLocal:
		return q.byHost[e.Host]
	case event.NoPreference:
		return &q.indifferent
	case event.RackLocal:
		return q.byRack[e.rack]
	default:
		return &q.located
	}
}

// search returns the topmost task that may run on e, and removes the stale entries above it.
func (s *Scheduler) search(set *taskSet, list *stack, want status, level event.Locality, e *executor) *taskState {
	if list == nil {
		return nil
	}
	for i, index := range slices.Backward(*list) {
		t := &set.tasks[index]
		switch {
		case t.status != want, level == event.NoPreference && !t.reach.has(level):
			*list = slices.Delete(*list, i, i+1)
		case s.mayRun(set, t, e) && (want == queued || s.mayCopy(set, t, e)):
			return t
		}
	}
	return nil
}
