// Package status folds the event stream into the state of an application, within a bounded amount of memory.
// It makes do with any part of the stream, since events can be lost and logs can be cut off.
package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// Limits is how much is kept of what has ended.
type Limits struct{ Jobs, Stages, Tasks, DeadExecutors int }

// Application is not safe for use by several goroutines.
type Application struct {
	event.ApplicationStarted
	Ended  time.Time
	Latest time.Time // of any event
	Lost   int       // events

	Outcome event.Outcome // Unknown until it has ended
	Reason  string        // for the outcome

	Jobs      []*Job // each list has the oldest first
	Stages    []*Stage
	Executors []*Executor
	Cached    map[int]*CachedRDD
	Warnings  []string

	// These count what is no longer kept too.
	Tally
	JobsEnded        map[State]int
	ExecutorsRemoved map[State]int

	// Forgotten counts what the limits have dropped from the lists.
	Forgotten struct{ Jobs, Stages, Executors, Warnings int }

	limits    Limits
	jobs      map[int]*Job
	stages    map[[2]int]*Stage
	executors map[string]*Executor
	active    []*Stage
	keptTasks int

	failureBytes int // what the stages' Failures take
}

// Tally counts task attempts, and sums their metrics.
type Tally struct {
	ActiveTasks, CompletedTasks, FailedTasks, KilledTasks int

	LostTasks  int // those of FailedTasks whose executor was lost
	HandedBack int // launches that never ran, which are in none of the other counts

	// TaskTime is from launches to ends. A short task may spend most of that in its executor's queue, so the time
	// for which slots were busy is Metrics.RunTime.
	TaskTime time.Duration
	Metrics  task.Metrics
}

func (t *Tally) end(e *event.TaskEnded, wasActive bool) {
	if wasActive {
		t.ActiveTasks--
	}
	if isHandedBack(e) {
		t.HandedBack++
		return
	}
	switch stateAfter(e.Ending) {
	case Succeeded:
		t.CompletedTasks++
	case Killed:
		t.KilledTasks++
	case Lost:
		t.LostTasks++
		t.FailedTasks++
	default:
		t.FailedTasks++
	}
	t.TaskTime += e.Time.Sub(e.Launched)
	t.Metrics.Add(&e.Metrics)
}

// New returns an application of which nothing is known.
func New(limits Limits) *Application {
	return &Application{
		limits: limits, Cached: map[int]*CachedRDD{}, JobsEnded: map[State]int{}, ExecutorsRemoved: map[State]int{},
		jobs: map[int]*Job{}, stages: map[[2]int]*Stage{}, executors: map[string]*Executor{},
	}
}

// Apply takes the next event.
func (a *Application) Apply(e event.Event) {
	if e.When().After(a.Latest) {
		a.Latest = e.When()
	}
	switch e := e.(type) {
	case event.TaskStarted:
		a.taskStarted(&e)
	case event.TaskEnded:
		a.taskEnded(&e)
	case event.TaskProgressed:
		a.taskProgressed(e)
	case event.ApplicationStarted:
		a.ApplicationStarted = e
	case event.ApplicationEnded:
		a.Ended, a.Outcome, a.Reason = e.Time, e.Outcome, cut(e.Reason)
	case event.JobReplanned:
		if j := a.jobs[e.Job]; j != nil {
			a.addJobStages(j, e.Stages)
		}
	case event.JobStarted:
		a.jobStarted(e)
	case event.JobEnded:
		a.jobEnded(e)
	case event.StageSubmitted:
		a.stageSubmitted(e)
	case event.StageCompleted:
		a.stageCompleted(e)
	case event.TaskResubmitted:
		if s := a.Stage(e.Stage, e.StageAttempt); s != nil {
			s.resubmitted++
		}
	case event.TasksWaiting:
		if s := a.Stage(e.Stage, e.StageAttempt); s != nil {
			s.waitFor(e.Time, e.Reason)
			s.Paused, s.NextRetry = e.Paused, e.NextRetry
		}
	case event.Warning:
		a.warn(e.Message)
	default:
		a.applyToExecutors(e)
	}
}

func (a *Application) warn(message string) {
	const keptWarnings = 10
	if len(a.Warnings) == keptWarnings {
		a.Warnings = a.Warnings[1:]
		a.Forgotten.Warnings++
	}
	a.Warnings = append(a.Warnings, cut(message))
}

// Setting returns a key's value, if it was set.
func (a *Application) Setting(key string) string {
	if i := slices.IndexFunc(a.Settings, func(s event.Setting) bool { return s.Key == key }); i >= 0 {
		return a.Settings[i].Value
	}
	return ""
}

// cut bounds a text of the user's.
func cut(text string) string {
	const longest = 16 << 10
	if len(text) <= longest {
		return text
	}
	return text[:longest] + "…"
}

// trim drops a tenth more than it must, so that its cost is spread. What has ended goes first, and the oldest of that.
// The rest goes only at twice the limit, where its end must have been lost.
func trim[T any](list []T, limit int, ended func(T) bool, forget func(T)) []T {
	if len(list) <= limit {
		return list
	}
	excess, hopeless := len(list)-limit+limit/10, len(list) > 2*limit+1000
	return slices.DeleteFunc(list, func(item T) bool {
		if excess == 0 || !ended(item) && !hopeless {
			return false
		}
		excess--
		forget(item)
		return true
	})
}

// Elapsed returns the time from start to end, or to now if there is no end yet.
func Elapsed(start, end, now time.Time) time.Duration {
	if start.IsZero() {
		return 0
	}
	return max(0, cmp.Or(end, now).Sub(start))
}
