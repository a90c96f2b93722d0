package sched

import (
	"container/heap"
	"time"

	"github.com/flint/flint/internal/model/task"
)

// Jitter only ever lengthens a pause, so that the outage which a job outlasts does not depend on luck.
const (
	backoffJitter = 0.5
	requestJitter = 0.1 // it need only part the tasks that were all told the same time
)

// retryTimes has the time before which each partition must not be tried again, by stage and then by partition.
// It outlives a stage's attempts, because the service that refused a task knows nothing of them.
type retryTimes map[int]map[int]time.Time

// alarm is the end of a task's pause.
type alarm struct {
	at    time.Time
	index int32
}

// alarms is a heap with the soonest first. An alarm stays in it when its task has stopped waiting, until it comes to the top.
type alarms []alarm

func (h *alarms) Len() int           { return len(*h) }
func (h *alarms) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }
func (h *alarms) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *alarms) Push(x any)         { *h = append(*h, x.(alarm)) }

func (h *alarms) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// doubled returns first, doubled the given number of times, but no more than limit.
func doubled(first time.Duration, times int, limit time.Duration) time.Duration {
	if first > limit>>times {
		return limit
	}
	return first << times
}

// backoff returns the usual pause after a task's nth failure, without jitter.
func (r *Retry) backoff(n int) time.Duration { return doubled(r.Wait, n-1, max(r.Wait, r.MaxWait)) }

// pauseAfter returns how long a task waits after a failure, given how many it has had with that one.
func (s *Scheduler) pauseAfter(failure *task.Failure, failures int) time.Duration {
	config := &s.config.Retry
	var backoff time.Duration
	if !failure.IsPanic() {
		backoff = config.backoff(failures)
	}
	requested := min(max(0, failure.RetryAfter), config.MaxRequested)
	chance := s.jitter.Float64()
	backoff += time.Duration(float64(backoff) * backoffJitter * chance)
	requested += time.Duration(float64(requested) * requestJitter * chance)
	return max(backoff, requested)
}

// postpone puts off the next attempt of a task whose latest failure has been counted.
func (s *Scheduler) postpone(a *attempt, failure *task.Failure) {
	pause := s.pauseAfter(failure, int(a.task.failures))
	if pause == 0 {
		return
	}
	// A task and its copy may fail together. That spends two attempts, so it must buy two pauses.
	from := s.log.Now()
	if earlier := s.retryTime(a.set, a.task); earlier.After(from) {
		from = earlier
	}
	if s.retryTimes[a.Stage] == nil {
		s.retryTimes[a.Stage] = map[int]time.Time{}
	}
	s.retryTimes[a.Stage][a.Partition] = from.Add(pause)
}

// retryTime returns when a task's latest pause ends or ended, or the zero time if it has had none.
func (s *Scheduler) retryTime(set *taskSet, t *taskState) time.Time {
	return s.retryTimes[set.Stage][set.Partitions[t.index]]
}

// queueWhenDue queues a task now, or else at the end of its pause.
func (s *Scheduler) queueWhenDue(set *taskSet, t *taskState) {
	at := s.retryTime(set, t)
	if !at.After(s.log.Now()) {
		s.setStatus(set, t, queued)
		return
	}
	s.setStatus(set, t, paused)
	heap.Push(&set.alarms, alarm{at, t.index})
}

// copyWouldCutPause reports whether it is too soon for a speculative copy of a task that has paused. A copy may spend
// one of its attempts, so it starts no sooner than a retry would have if the running attempt had failed at once.
func (s *Scheduler) copyWouldCutPause(set *taskSet, t *taskState) bool {
	at := s.retryTime(set, t)
	return !at.IsZero() && !s.due(at.Add(s.config.Retry.backoff(int(t.failures)+1)))
}

// nextRetry returns when the first of a set's pauses ends, or the zero time.
func (s *Scheduler) nextRetry(set *taskSet) time.Time {
	for len(set.alarms) > 0 {
		next := set.alarms[0]
		if t := &set.tasks[next.index]; t.status == paused && s.retryTime(set, t).Equal(next.at) {
			return next.at
		}
		heap.Pop(&set.alarms)
	}
	return time.Time{}
}

// endPauses queues the tasks whose pauses are over.
func (s *Scheduler) endPauses(set *taskSet) {
	for s.due(s.nextRetry(set)) {
		s.setStatus(set, &set.tasks[set.alarms[0].index], queued)
	}
}

// Forget drops the pauses of a stage that will not be submitted again.
func (s *Scheduler) Forget(stageID int) { delete(s.retryTimes, stageID) }
