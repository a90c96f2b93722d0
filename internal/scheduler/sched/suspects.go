package sched

import "time"

// An executor is a suspect in a stage attempt when enough tasks have failed on it in a row to bar it, but the evidence
// does not yet show whose fault that is. A bad executor fails fast and so is always free. Left alone it would take
// every task, and a few of them could use up a task's attempts. So a suspect rests after each failure, and is then
// tried again with tasks that have not failed. One success clears it.
//
// A rest ends when a task has begun and succeeded elsewhere, since any outage is then over. Tasks may be long,
// so it also ends after a time that doubles.
const (
	firstRest   = time.Second
	longestRest = time.Minute
)

// outage says how many executors have been suspects at one time in a stage attempt. Barred ones are left out.
type outage uint8

const (
	noOutage outage = iota
	mostExecutors
	allExecutors
)

func (s *Scheduler) isSuspect(run *streak) bool {
	return run != nil && s.config.Exclusion.TaskAndStage && run.length >= s.config.Exclusion.StageTasksPerExecutor
}

func (run *streak) isResting() bool { return run != nil && !run.restUntil.IsZero() }

// rest keeps the set's tasks off a suspect for a while.
func (s *Scheduler) rest(set *taskSet, run *streak) {
	if run.isResting() {
		return
	}
	run.restUntil = s.log.Now().Add(doubled(firstRest, run.rests, longestRest))
	run.rests++
	s.placesChanged()
	set.bars.outage = max(set.bars.outage, s.currentOutage(set))
}

func (s *Scheduler) currentOutage(set *taskSet) outage {
	usable, suspects := 0, 0
	for _, e := range s.cluster.executors {
		if !e.usable() || s.severity(set, e) > suspected {
			continue
		}
		usable++
		if s.isSuspect(set.bars.evidence.streaks[e]) {
			suspects++
		}
	}
	switch {
	case suspects == usable:
		return allExecutors
	case 2*suspects > usable:
		return mostExecutors
	default:
		return noOutage
	}
}

// mayRisk reports whether a task that has failed may be tried on a suspect. After an outage there may be no other
// tasks with which to clear it. A last attempt is risked only if the outage spared no executor.
func (s *Scheduler) mayRisk(set *taskSet, t *taskState, suspect *streak) bool {
	needed := mostExecutors
	if int(t.failures)+1 >= s.config.MaxFailures {
		needed = allExecutors
	}
	return !suspect.confirmed && set.bars.outage >= needed
}

// isPardoned reports whether a failure was an outage's, so that the task may return to its executor. In an outage one
// free slot can fail every task of a stage, and its executor would otherwise have nothing left that it may run.
func (s *Scheduler) isPardoned(set *taskSet, t *taskState, failure taskFailure) bool {
	b := &set.bars
	if b.outage == noOutage || b.atFault[failure.executor] {
		return false
	}
	if failure.attempt < b.recovered[failure.executor] {
		return true
	}
	// To recover, a suspect needs a task once the outage is over.
	run := b.evidence.streaks[failure.executor]
	return s.isSuspect(run) && run.witnessed && s.mayRisk(set, t, run)
}

// reviewSuspects acts on a success, before the evidence takes it in.
func (s *Scheduler) reviewSuspects(winner *attempt) {
	b := &winner.set.bars
	for e, run := range b.evidence.streaks {
		if !s.isSuspect(run) {
			continue
		}
		if e == winner.executor && b.outage != noOutage {
			b.recovered[e] = s.nextAttempt
		}
		isFirstWitness := !run.witnessed && winner.ID >= run.began
		endsRest := run.isResting() && winner.ID >= run.lastFailure
		if e == winner.executor || endsRest {
			run.restUntil = time.Time{}
		}
		if e == winner.executor || endsRest || isFirstWitness {
			s.placesChanged()
		}
	}
}

// nextRestEnd returns when the first of a set's suspects has rested for long enough, or the zero time.
func (set *taskSet) nextRestEnd() (first time.Time) {
	for _, run := range set.bars.evidence.streaks {
		first = Earliest(first, run.restUntil)
	}
	return first
}

func (s *Scheduler) endRests(set *taskSet) {
	for _, run := range set.bars.evidence.streaks {
		if s.due(run.restUntil) {
			run.restUntil = time.Time{}
			s.placesChanged()
		}
	}
}
