package sched

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// attempt is a run of a task that holds a slot.
type attempt struct {
	task.Attempt
	set      *taskSet
	task     *taskState
	executor *executor
	position int // in set.running
	locality event.Locality
	launched time.Time
	// newestWinner is the last launched of its set's attempts that had succeeded when this one began.
	newestWinner task.ID

	killedAt   time.Time
	killReason string

	started, killed, ended bool
	backlogged             bool // it may never have left its executor's queue
	copied                 bool // speculation has given it its one copy
}

func (s *Scheduler) launch(set *taskSet, t *taskState, e *executor, level event.Locality, epoch int64) *attempt {
	a := &attempt{
		Attempt: task.Attempt{
			ID: s.nextAttempt, Stage: set.Stage, StageAttempt: set.Attempt, Partition: set.Partitions[t.index],
			Number: int(t.launches), Speculative: t.status == copyQueued, Epoch: epoch,
		},
		set: set, task: t, executor: e, position: len(set.running), locality: level, launched: s.log.Now(),
		newestWinner: set.bars.newestWinner,
	}
	s.nextAttempt++
	t.launches++
	s.setStatus(set, t, unqueued)
	t.running[slices.Index(t.running[:], nil)] = a
	s.attempts[a.ID], set.running, e.attempts = a, append(set.running, a), append(e.attempts, a)
	set.stage.attempts++
	set.pool.running++
	s.cluster.updateFree(e)

	s.decisions.Launches = append(s.decisions.Launches, Launch{Executor: e.ID, Attempt: a.Attempt})
	s.log.Emit(event.TaskStarted{
		At: s.log.At(), Attempt: a.Attempt, Index: int(t.index), Executor: e.ID, Host: e.Host, Locality: level,
	})
	return a
}

// TaskStarted notes that an attempt is running, so that a crash of its executor counts against it.
func (s *Scheduler) TaskStarted(id task.ID) {
	if a := s.attempts[id]; a != nil {
		a.started = true
	}
}

// TaskEnded frees an attempt's slot and acts on its outcome.
func (s *Scheduler) TaskEnded(id task.ID, outcome task.Outcome) {
	a := s.attempts[id]
	if a == nil {
		return
	}
	if outcome.Ending == task.FetchFailed && outcome.Fetch == nil {
		outcome.Ending = task.Failed
	}
	if outcome.Ending == task.Failed && outcome.Failure == nil {
		outcome.Failure = &task.Failure{Message: "the executor gave no reason"}
	}
	s.end(a, outcome, outcome.Ending == task.Failed)
}

// kill disowns an attempt: from now on it holds a slot, and perhaps a right to commit, and nothing else.
func (s *Scheduler) kill(a *attempt, reason string) {
	a.killed, a.killedAt, a.killReason = true, s.log.Now(), reason
	a.detach()
	e := a.executor
	if e.dying++; !e.usable() {
		s.placesChanged()
	}
	if s.config.KillTimeout > 0 {
		s.dying = append(s.dying, a)
	}
	s.decisions.Kills = append(s.decisions.Kills, Kill{Executor: e.ID, Attempt: a.ID, Reason: reason})
}

// detach takes an attempt out of its task, its set and its pool's share.
func (a *attempt) detach() {
	set := a.set
	a.task.running[slices.Index(a.task.running[:], a)] = nil
	end := len(set.running) - 1
	last := set.running[end]
	set.running[a.position], last.position = last, a.position
	set.running[end], set.running = nil, set.running[:end]
	set.pool.running--
}

func (s *Scheduler) end(a *attempt, outcome task.Outcome, atFault bool) {
	counted := atFault && !a.killed && !a.set.isZombie()
	s.freeSlot(a)
	a.set.notePace(&outcome)
	ended := a.endEvent(s.log.At(), outcome, counted)
	if counted {
		ended.RetryAt = s.countFailure(a, outcome)
	}
	s.log.Emit(ended)
	if !a.killed {
		a.detach()
		s.actOn(a, outcome, counted)
	}
	s.releaseGrant(a)
	a.set.stage.attempts--
	s.tidy(a.set.stage)
}

func (s *Scheduler) freeSlot(a *attempt) {
	a.ended = true
	delete(s.attempts, a.ID)
	e := a.executor
	i := slices.Index(e.attempts, a)
	if e.attempts = slices.Delete(e.attempts, i, i+1); len(e.attempts) == 0 {
		e.idleSince = s.log.Now()
	}
	if a.killed {
		if !e.usable() {
			s.placesChanged()
		}
		e.dying--
	}
	s.cluster.updateFree(e)
	if !e.freed {
		e.freed, s.cluster.freed = true, append(s.cluster.freed, e)
	}
}

func (a *attempt) endEvent(at event.At, outcome task.Outcome, counted bool) event.TaskEnded {
	ended := event.TaskEnded{
		At: at, Attempt: a.Attempt, Index: int(a.task.index), Executor: a.executor.ID, Host: a.executor.Host,
		Locality: a.locality, Launched: a.launched,
		Ending: outcome.Ending, Counted: counted, ResultSize: len(outcome.Value), Metrics: outcome.Metrics,
	}
	switch {
	case a.killed:
		ended.Ending, ended.Reason = task.Killed, a.killReason
	case outcome.Ending == task.Failed:
		ended.Failure, ended.Reason = outcome.Failure, outcome.Failure.Message
	case outcome.Ending == task.FetchFailed:
		ended.Fetch, ended.Reason = outcome.Fetch, outcome.Fetch.Message
	case outcome.Ending == task.CommitDenied:
		ended.Reason = "another attempt has the right to commit"
	case outcome.Ending != task.Succeeded && outcome.Failure != nil:
		ended.Reason = outcome.Failure.Message
	}
	return ended
}
