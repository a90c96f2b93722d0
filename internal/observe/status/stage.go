package status

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// keptFailures is how many of a stage's failed tasks keep their texts.
const keptFailures = 100

// Stage is one attempt at a stage.
type Stage struct {
	*event.Stage
	Attempt, Job   int
	Pool           string
	State          State
	Failure        string
	Started, Ended time.Time
	FirstLaunch    time.Time
	Missing        int  // the tasks that this attempt had to run
	Slots          int  // the most that the application had meanwhile
	Shared         bool // another stage ran at the same time
	Tally

	// Attempts has those of its tasks that are kept, in the order of their launches.
	Attempts []*Task
	Waiting  event.WaitReason // why its pending tasks wait now
	Waited   map[event.WaitReason]time.Duration

	Paused    int       // tasks that pause before a retry
	NextRetry time.Time // when the first of those pauses ends

	waitingSince time.Time
	running      map[task.ID]*Task
	jobs         []*Job // that need it and have not ended
}

// Task is one attempt at a task.
type Task struct {
	task.Attempt
	Index           int
	Executor        *Executor
	Locality        event.Locality
	Launched, Ended time.Time
	Ending          task.Ending
	Reason, Stack   string
	Metrics         task.Metrics
}

// Succeeded is false for one that is still running.
func (t *Task) Succeeded() bool { return !t.Ended.IsZero() && t.Ending == task.Succeeded }

// Rows returns how many it has read.
func (t *Task) Rows() int64 { return t.Metrics.InputRecords + t.Metrics.ShuffleReadRecords }

// Stage returns an attempt that is kept, or nil.
func (a *Application) Stage(id, attempt int) *Stage { return a.stages[[2]int{id, attempt}] }

const latest = -1

// LatestAttempt returns that of a stage, or nil.
func (a *Application) LatestAttempt(id int) *Stage { return a.Stage(id, latest) }

func (a *Application) addStage(info *event.Stage, attempt int) *Stage {
	s := &Stage{Stage: info, Attempt: attempt, Job: -1, State: Pending, Missing: info.Tasks}
	if earlier := a.LatestAttempt(info.ID); earlier != nil {
		s.Job, s.jobs, earlier.jobs = earlier.Job, earlier.jobs, nil
	}
	a.Stages, a.stages[[2]int{info.ID, attempt}], a.stages[[2]int{info.ID, latest}] = append(a.Stages, s), s, s
	return s
}

func (a *Application) forgetStage(s *Stage) {
	if delete(a.stages, [2]int{s.ID, s.Attempt}); a.LatestAttempt(s.ID) == s {
		delete(a.stages, [2]int{s.ID, latest})
	}
	a.keptTasks -= len(s.Attempts)
	a.active = slices.DeleteFunc(a.active, func(other *Stage) bool { return other == s })
}

func (a *Application) stageSubmitted(e event.StageSubmitted) {
	s := a.Stage(e.Stage.ID, e.Attempt)
	if s == nil {
		s = a.addStage(e.Stage, e.Attempt)
	}
	s.Started, s.Missing, s.Pool, s.Slots, s.Shared = e.Time, e.Tasks, e.Pool, a.Slots(), len(a.active) > 0
	if len(a.active) == 1 { // any more know already
		a.active[0].Shared = true
	}
	a.active = append(a.active, s)
	s.become(Active)
}

func (s *Stage) become(state State) {
	for _, j := range s.jobs {
		if j.Stages[state]++; s.State == Active && j.Stages[Active] > 0 {
			j.Stages[Active]--
		}
	}
	s.State = state
}

func (a *Application) stageCompleted(e event.StageCompleted) {
	s := a.Stage(e.Stage.ID, e.Attempt)
	if s == nil {
		return
	}
	s.waitFor(e.Time, 0)
	s.Paused, s.NextRetry = 0, time.Time{}
	s.Ended, s.Failure = e.Time, cut(e.Failure)
	a.active = slices.DeleteFunc(a.active, func(other *Stage) bool { return other == s })
	if e.Failure != "" {
		s.become(Failed)
	} else if s.become(Complete); a.OnStageEnd != nil {
		a.OnStageEnd(s)
	}
}

func (s *Stage) waitFor(now time.Time, reason event.WaitReason) {
	if s.Waiting != 0 {
		if s.Waited == nil {
			s.Waited = map[event.WaitReason]time.Duration{}
		}
		s.Waited[s.Waiting] += now.Sub(s.waitingSince)
	}
	s.Waiting, s.waitingSince = reason, now
}

func (a *Application) tallies(s *Stage, x *Executor, visit func(*Tally)) {
	visit(&a.Tally)
	visit(&s.Tally)
	visit(&x.Tally)
	for _, j := range s.jobs {
		visit(&j.Tally)
	}
}

func (a *Application) taskStarted(e *event.TaskStarted) {
	s := a.Stage(e.Attempt.Stage, e.Attempt.StageAttempt)
	if s == nil {
		return
	}
	t := &Task{Attempt: e.Attempt, Index: e.Index, Executor: a.executorOn(e.Executor, e.Host), Locality: e.Locality, Launched: e.Time}
	if s.running == nil {
		s.running, s.FirstLaunch = map[task.ID]*Task{}, e.Time
	}
	if s.running[t.ID] = t; s.CompletedTasks+len(s.running) >= s.Missing {
		s.waitFor(e.Time, 0)
	}
	a.tallies(s, t.Executor, func(tally *Tally) { tally.ActiveTasks++ })
	a.keep(s, t)
}

// keep makes room by dropping the tasks of the oldest stages. A stage above the limit keeps its first.
func (a *Application) keep(s *Stage, t *Task) {
	if len(s.Attempts) >= a.limits.Tasks {
		return
	}
	for i := 0; a.keptTasks >= a.limits.Tasks && i < len(a.Stages); i++ {
		if old := a.Stages[i]; old != s {
			a.keptTasks, old.Attempts = a.keptTasks-len(old.Attempts), nil
		}
	}
	s.Attempts, a.keptTasks = append(s.Attempts, t), a.keptTasks+1
}

func (a *Application) taskEnded(e *event.TaskEnded) {
	s := a.Stage(e.Attempt.Stage, e.Attempt.StageAttempt)
	if s == nil {
		return
	}
	t := s.running[e.Attempt.ID]
	a.tallies(s, a.executorOn(e.Executor, e.Host), func(tally *Tally) { tally.end(e, t != nil) })
	if t == nil {
		return
	}
	delete(s.running, t.ID)
	if t.Ended, t.Ending, t.Metrics = e.Time, e.Ending, e.Metrics; s.FailedTasks+s.KilledTasks <= keptFailures {
		if t.Reason = cut(e.Reason); e.Failure != nil {
			t.Stack = cut(e.Failure.Stack)
		}
	}
}
