package sched

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// setBars is what a stage attempt's failures have barred.
type setBars struct {
	byTask    map[int32][]taskFailure // each task's failures
	troubled  []int32                 // the keys of byTask, oldest first
	distinct  []taskFailure           // each task's first failure on each executor
	failed    map[*executor]int       // distinct tasks, by executor
	executors map[*executor]bool
	hosts     map[string]int // barred executors, by host

	evidence     evidence
	shares       shares
	newestWinner task.ID            // the last launched of the attempts that have succeeded
	atFault      map[*executor]bool // those that evidence or shares has blamed, and those that crashed

	outage    outage
	recovered map[*executor]task.ID // for each suspect that was cleared after an outage, the next attempt at that time

	mildest        severity // among the usable executors,
	mildestVersion int      // as of this version of the cluster
}

type taskFailure struct {
	executor *executor
	attempt  task.ID
	at       time.Time
}

// severity says how far an executor is kept from all the tasks of a stage attempt.
type severity int

const (
	unbarred severity = iota
	suspected
	hostBarred
	executorBarred
	severities
)

func (c *Exclusion) enabled() bool { return c.TaskAndStage || c.Application }

// recordFailure notes a failure that counts. Spark's threshold is needed to bar its executor, but is not enough.
func (s *Scheduler) recordFailure(a *attempt) {
	config, b, e := &s.config.Exclusion, &a.set.bars, a.executor
	if !config.enabled() {
		return
	}
	isNew := b.add(a, s.log.Now())
	if e.lost {
		// A crashed executor cannot be tried again, and only its bar can lead to one for its host.
		b.atFault[e] = true
	} else {
		s.weighFailure(a, isNew)
	}
	if config.TaskAndStage && b.atFault[e] && b.failed[e] >= config.StageTasksPerExecutor && !b.executors[e] {
		s.barForStage(a.set, e)
	}
}

// add notes where a task failed, and reports whether that is its first failure there since the executor last recovered.
func (b *setBars) add(a *attempt, now time.Time) (isNew bool) {
	if b.byTask == nil {
		b.byTask, b.failed = map[int32][]taskFailure{}, map[*executor]int{}
		b.executors, b.hosts = map[*executor]bool{}, map[string]int{}
		b.atFault, b.recovered = map[*executor]bool{}, map[*executor]task.ID{}
	}
	e, index := a.executor, a.task.index
	earlier, failure := b.byTask[index], taskFailure{e, a.ID, now}
	b.byTask[index] = append(earlier, failure)
	if len(earlier) == 0 {
		b.troubled = append(b.troubled, index)
	}
	if !slices.ContainsFunc(earlier, func(f taskFailure) bool { return f.executor == e }) {
		b.distinct = append(b.distinct, failure)
		b.failed[e]++
	}
	return !slices.ContainsFunc(earlier, func(f taskFailure) bool { return f.executor == e && f.attempt >= b.recovered[e] })
}

func (s *Scheduler) weighFailure(a *attempt, isNew bool) {
	b := &a.set.bars
	s.bars.evidence.noteFailure(a, isNew, s.nextAttempt)
	run := b.evidence.noteFailure(a, isNew, s.nextAttempt)
	if isNew {
		b.shares.noteFailure(a, s.nextAttempt)
	}
	if b.evidence.blames(a.executor) || b.shares.blames(a.executor) {
		b.atFault[a.executor] = true
	} else if s.isSuspect(run) {
		s.rest(a.set, run)
	}
}

func (s *Scheduler) recordSuccess(a *attempt) {
	if !s.config.Exclusion.enabled() {
		return
	}
	s.reviewSuspects(a)
	b := &a.set.bars
	b.newestWinner = max(b.newestWinner, a.ID)
	b.shares.noteSuccess(a)
	b.evidence.noteSuccess(a, s.nextAttempt)
	s.bars.evidence.noteSuccess(a, s.nextAttempt)
}

func (s *Scheduler) barForStage(set *taskSet, e *executor) {
	b := &set.bars
	b.executors[e] = true
	b.hosts[e.Host]++
	s.placesChanged()
	barred := event.Excluded{
		At: s.log.At(), Executor: e.ID, Host: e.Host, Stage: set.Stage, StageAttempt: set.Attempt, Failures: b.failed[e],
	}
	s.log.Emit(barred)
	if b.hosts[e.Host] == s.config.Exclusion.StageExecutorsPerNode {
		barred.Executor, barred.Failures = "", b.hosts[e.Host]
		s.log.Emit(barred)
	}
}

func (s *Scheduler) severity(set *taskSet, e *executor) severity {
	switch onHost := set.bars.hosts[e.Host]; {
	case set.bars.executors[e] || s.bars.barred[place{e.ID, e.Host}]:
		return executorBarred
	case onHost > 0 && onHost >= s.config.Exclusion.StageExecutorsPerNode || s.bars.barred[place{host: e.Host}]:
		return hostBarred
	case set.bars.evidence.streaks[e].isResting():
		return suspected
	default:
		return unbarred
	}
}

// isOpen reports whether e may run the set's tasks that have not failed. If every executor is barred, the least barred may.
func (s *Scheduler) isOpen(set *taskSet, e *executor) bool {
	own, b := s.severity(set, e), &set.bars
	if own == unbarred {
		return true
	}
	if b.mildestVersion != s.cluster.version {
		b.mildest, b.mildestVersion = executorBarred, s.cluster.version
		for _, other := range s.cluster.executors {
			if other.usable() {
				b.mildest = min(b.mildest, s.severity(set, other))
			}
		}
	}
	return own <= b.mildest
}

// penalty is 0 where a task is not barred. Elsewhere it grows first with the task's failures there.
func (s *Scheduler) penalty(set *taskSet, t *taskState, e *executor) int {
	here, onHost := 0, 0
	for _, failure := range set.bars.byTask[t.index] {
		if failure.executor.Host != e.Host || s.isPardoned(set, t, failure) {
			continue
		}
		onHost++
		if failure.executor == e {
			here++
		}
	}
	config, severity := &s.config.Exclusion, s.severity(set, e)
	if run := set.bars.evidence.streaks[e]; s.isSuspect(run) && !s.mayRisk(set, t, run) {
		severity = max(severity, suspected)
	}
	if severity == unbarred && here < config.TaskAttemptsPerExecutor && onHost < config.TaskAttemptsPerNode {
		return 0
	}
	return 1 + here*int(severities) + int(severity)
}

// mayRun reports whether no executor is better for a task than e. So a task that is barred
// everywhere runs where it failed least, and exclusion never leaves a job hanging.
func (s *Scheduler) mayRun(set *taskSet, t *taskState, e *executor) bool {
	if len(set.bars.byTask[t.index]) == 0 || !s.config.Exclusion.TaskAndStage {
		return s.isOpen(set, e)
	}
	own := s.penalty(set, t, e)
	return own == 0 || !slices.ContainsFunc(s.cluster.executors, func(other *executor) bool {
		return other.usable() && s.penalty(set, t, other) < own
	})
}

// restingSearch is how many of the tasks that failed last are considered for an executor that rests.
const restingSearch = 64

// lastResort returns a queued task for which a barred executor is the best that is left.
func (s *Scheduler) lastResort(set *taskSet, e *executor) *taskState {
	candidates := set.bars.troubled
	if set.bars.evidence.streaks[e].isResting() {
		// After an outage most executors may rest while every task is a candidate. A rest ends, so a short search will do.
		candidates = candidates[max(0, len(candidates)-restingSearch):]
	}
	for _, index := range candidates {
		if t := &set.tasks[index]; t.status == queued && s.mayRun(set, t, e) {
			return t
		}
	}
	return nil
}
