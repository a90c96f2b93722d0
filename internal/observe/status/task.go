package status

import (
	"cmp"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// Task is one attempt at a task. Once it has ended it never changes, except that a failure may lose its texts.
type Task struct {
	task.Attempt
	Index           int
	Executor        *Executor
	Locality        event.Locality
	Launched, Ended time.Time
	Ending          task.Ending
	Reason, Stack   string
	Metrics         task.Metrics

	jobs []*Job // that count it, while it runs
}

// State is Running, Succeeded, Failed, Killed or Lost.
func (t *Task) State() State {
	if t.Ended.IsZero() {
		return Running
	}
	return stateAfter(t.Ending)
}

func stateAfter(ending task.Ending) State {
	switch ending {
	case task.Succeeded:
		return Succeeded
	case task.Killed, task.CommitDenied:
		return Killed
	case task.ExecutorLost:
		return Lost
	}
	return Failed
}

// Succeeded is false for one that is still running.
func (t *Task) Succeeded() bool { return t.State() == Succeeded }

// Rows returns how many it has read.
func (t *Task) Rows() int64 { return t.Metrics.InputRecords + t.Metrics.ShuffleReadRecords }

// Duration is the time for which it ran, as its executor reported. Without a report it is the time since its launch.
func (t *Task) Duration(now time.Time) time.Duration {
	if t.Metrics.RunTime > 0 {
		return t.Metrics.RunTime
	}
	return Elapsed(t.Launched, t.Ended, now)
}

// isHandedBack tells a launch that an executor returned from its queue. Nothing ran, and nothing went wrong.
func isHandedBack(e *event.TaskEnded) bool {
	return e.Ending == task.Killed && e.Reason == task.HandedBack
}

func (a *Application) tallies(s *Stage, t *Task, visit func(*Tally)) {
	visit(&a.Tally)
	visit(&s.Tally)
	visit(&t.Executor.Tally)
	for _, j := range t.jobs {
		visit(&j.Tally)
	}
}

func (a *Application) addTask(s *Stage, e *event.TaskStarted) *Task {
	t := &Task{
		Attempt: e.Attempt, Index: e.Index, Executor: a.executorOn(e.Executor, e.Host), Locality: e.Locality,
		Launched: e.Time, jobs: s.jobs,
	}
	s.FirstLaunch = cmp.Or(s.FirstLaunch, e.Time)
	a.keep(s, t)
	return t
}

func (a *Application) taskStarted(e *event.TaskStarted) {
	s := a.Stage(e.Attempt.Stage, e.Attempt.StageAttempt)
	if s == nil {
		return
	}
	t := a.addTask(s, e)
	if s.running == nil {
		s.running = map[task.ID]*Task{}
	}
	s.running[t.ID] = t
	if s.CompletedTasks+len(s.running) >= s.Missing {
		s.waitFor(e.Time, 0)
	}
	a.tallies(s, t, func(tally *Tally) { tally.ActiveTasks++ })
}

func (a *Application) taskEnded(e *event.TaskEnded) {
	s := a.Stage(e.Attempt.Stage, e.Attempt.StageAttempt)
	if s == nil {
		return
	}
	t, wasActive := s.running[e.Attempt.ID]
	if !wasActive { // its start was lost, but its end tells as much
		t = a.addTask(s, &event.TaskStarted{
			At: event.At{Time: e.Launched}, Attempt: e.Attempt, Index: e.Index,
			Executor: e.Executor, Host: e.Host, Locality: e.Locality,
		})
	}
	delete(s.running, t.ID)
	a.tallies(s, t, func(tally *Tally) { tally.end(e, wasActive) })
	t.Ended, t.Ending, t.jobs = e.Time, e.Ending, nil
	if isHandedBack(e) {
		a.takeBack(s, t)
		return
	}
	if t.State() != Lost { // which has no report, and keeps what it had done when it was last heard of
		t.Metrics = e.Metrics
	}
	t.Reason = cut(e.Reason)
	if e.Failure != nil {
		t.Stack = cut(e.Failure.Stack)
	}
	if t.State() == Failed || t.State() == Lost {
		a.keepFailure(s, t)
	}
}
