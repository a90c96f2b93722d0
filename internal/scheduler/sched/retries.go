package sched

import (
	"time"

	"github.com/flint/flint/internal/model/task"
)

// countFailure charges a failure to its task. It returns the end of the pause before the retry, or the zero time
// if there is no pause or no retry.
func (s *Scheduler) countFailure(a *attempt, outcome task.Outcome) (retryAt time.Time) {
	a.task.failures++
	if outcome.Ending != task.Failed {
		return time.Time{}
	}
	// Even a task that is out of retries gets its pause, in case its stage is resubmitted.
	s.postpone(a, outcome.Failure)
	retryAt = s.retryTime(a.set, a.task)
	if s.isExhausted(a.task, outcome.Failure) || s.due(retryAt) {
		return time.Time{}
	}
	return retryAt
}

func (s *Scheduler) isExhausted(t *taskState, latest *task.Failure) bool {
	return int(t.failures) >= s.config.MaxFailures || latest.Permanent
}

// actOn decides what follows from the end of an attempt that was not killed.
func (s *Scheduler) actOn(a *attempt, outcome task.Outcome, counted bool) {
	set, t := a.set, a.task
	notice := Notice{Executor: a.executor.ID, Attempt: a.Attempt, Outcome: outcome}
	if counted {
		s.recordFailure(a)
	}
	switch {
	case outcome.Ending == task.Succeeded:
		notice.Kind = Finished
		s.recordSuccess(a)
		s.finish(a)
	case outcome.Ending == task.FetchFailed:
		notice.Kind = CouldNotFetch
		s.suspendSet(set)
	case counted && s.isExhausted(t, outcome.Failure):
		notice.Kind, notice.Failures = Exhausted, int(t.failures)
		s.suspendSet(set)
	default:
		if other := t.other(); other != nil && outcome.Ending == task.ExecutorLost {
			other.copied = false
		}
		s.retry(set, t)
		return
	}
	s.notices = append(s.notices, notice)
}

func (s *Scheduler) suspendSet(set *taskSet) {
	if !set.isZombie() {
		s.suspend(set.stage)
	}
}

// finish marks a partition as done in every set of its stage, and kills its other attempts. The first success wins.
func (s *Scheduler) finish(winner *attempt) {
	delete(s.retryTimes[winner.Stage], winner.Partition)
	for _, set := range winner.set.stage.sets {
		t := winner.task
		if set != winner.set {
			if t = set.taskOf(winner.Partition); t == nil {
				continue
			}
		}
		for _, loser := range t.running {
			if loser != nil {
				s.kill(loser, "another attempt succeeded")
			}
		}
		t.failures = 0
		s.setStatus(set, t, done)
		if s.config.Speculation.Enabled {
			set.durations.add(s.log.Now().Sub(winner.launched))
		}
	}
}

// retry queues a task again after its pause, unless another attempt of it is running. It would be denied while a
// rival holds the right to commit, so then it waits for that one's end.
func (s *Scheduler) retry(set *taskSet, t *taskState) {
	switch {
	case set.isZombie() || t.other() != nil:
	case set.stage.isDisputed(set.Partitions[t.index]):
		s.setStatus(set, t, parked)
	default:
		s.queueWhenDue(set, t)
	}
}
