package sched

import (
	"slices"
	"time"
)

// planSpeculation keeps the periodic check going while some set could have a straggler.
func (s *Scheduler) planSpeculation() {
	config := &s.config.Speculation
	if config.Enabled && s.nextSpeculation.IsZero() && slices.ContainsFunc(s.live, func(set *taskSet) bool {
		_, ok := s.stragglerThreshold(set)
		return ok
	}) {
		s.nextSpeculation = s.log.Now().Add(max(config.Interval, time.Millisecond))
	}
}

// stragglerThreshold returns how long the set's tasks may run without getting a copy, if that can be told yet.
func (s *Scheduler) stragglerThreshold(set *taskSet) (time.Duration, bool) {
	config, tasks := &s.config.Speculation, len(set.tasks)
	switch {
	case len(set.running) == 0:
		return 0, false
	case set.done >= max(1, int(config.Quantile*float64(tasks))):
		return max(time.Duration(config.Multiplier*float64(set.durations.value())), config.MinRuntime), true
	default:
		return config.DurationThreshold, config.DurationThreshold > 0 && tasks <= set.running[0].executor.slots
	}
}

// speculate queues one copy of each straggler.
func (s *Scheduler) speculate() {
	if !s.due(s.nextSpeculation) {
		return
	}
	s.nextSpeculation = time.Time{}
	for _, set := range s.live {
		threshold, ok := s.stragglerThreshold(set)
		if !ok {
			continue
		}
		for _, a := range set.running {
			alone := slices.Contains(a.task.running[:], nil)
			straggles := alone && !a.copied && a.task.status == unqueued && s.log.Now().Sub(a.launched) > threshold
			if straggles && !s.copyWouldCutPause(set, a.task) {
				a.copied = true
				s.setStatus(set, a.task, copyQueued)
			}
		}
	}
}

// mayCopy reports whether e is as far from the straggler as a copy can get:
// on another host if there is one, else on another executor, else in another slot.
func (s *Scheduler) mayCopy(set *taskSet, t *taskState, e *executor) bool {
	slow := t.other().executor
	if e.Host != slow.Host || e != slow && len(s.cluster.hosts) == 1 {
		return true
	}
	return !slices.ContainsFunc(s.cluster.executors, func(other *executor) bool {
		further := other.Host != slow.Host || e == slow && other != slow
		return further && other.usable() && s.isOpen(set, other) && s.mayRun(set, t, other)
	})
}
