package status

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// Stage is one attempt at a stage.
type Stage struct {
	*event.Stage
	Attempt, Job   int
	Pool           string
	State          State
	Failure        string
	Started, Ended time.Time
	FirstLaunch    time.Time
	Missing        int         // the tasks that this attempt had to run
	Slots          int         // the most that the application had meanwhile
	Shared         bool        // another stage ran at the same time
	Expected       bool        // it has run or will, for all that is known; a pending stage that is not will be skipped
	Output         task.Spread // of the shuffle that it has written
	Tally

	// Attempts has those of its tasks that are kept, in the order of their launches.
	Attempts []*Task
	// Dropped counts the others. See keep for which those are.
	Dropped int
	// Failures has those of its failed tasks that keep their texts, in the order of their ends.
	Failures []*Task

	Waiting event.WaitReason // why its pending tasks wait now
	Waited  map[event.WaitReason]time.Duration

	Paused    int       // tasks that pause before a retry
	NextRetry time.Time // when the first of those pauses ends

	waitingSince time.Time
	running      map[task.ID]*Task
	jobs         []*Job // that need it and have not ended; tasks share the slice, so it is never changed in place
	resubmitted  int    // successes whose output was lost
	overflow     int    // how many of Attempts, at their end, came when there was no more room
}

// Progress counts the tasks of this attempt.
func (s *Stage) Progress() Progress {
	if s.State == Complete {
		return Progress{s.Missing, s.Missing} // an earlier attempt's task may have done some
	}
	return Progress{max(0, min(s.CompletedTasks-s.resubmitted, s.Missing)), s.Missing}
}

// A Forecast is what the sizes of a shuffle foretell of a partition.
type Forecast struct {
	Partition int
	Share     float64 // of the shuffle's bytes
	Rows      int64   // that share of its rows
}

// LargestInput foretells the partition of a stage that has far more to read than the others. It is the zero value if
// there is none, or if the stage's partitions are not those of a shuffle.
func (a *Application) LargestInput(s *Stage) (largest Forecast) {
	for _, id := range s.Parents {
		parent := a.LatestAttempt(id)
		if parent == nil || len(s.Choices) > 0 {
			continue
		}
		out := parent.Output
		if out.Reducers != s.Tasks || out.LargestBytes <= 3*out.UsualBytes || out.Total <= 0 {
			continue
		}
		share := float64(out.LargestBytes) / float64(out.Total)
		if rows := int64(share * float64(parent.Metrics.ShuffleWriteRecords)); rows > largest.Rows {
			largest = Forecast{Partition: out.Largest, Share: share, Rows: rows}
		}
	}
	return largest
}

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
	a.dropTasks(s)
	a.dropFailures(s)
	a.Forgotten.Stages++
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
	if !s.Expected {
		s.Expected = true
		for _, j := range s.jobs {
			a.expectStages(j)
		}
	}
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
	s.Ended, s.Failure, s.Output = e.Time, cut(e.Failure), e.Output
	a.active = slices.DeleteFunc(a.active, func(other *Stage) bool { return other == s })
	if e.Failure != "" {
		s.become(Failed)
	} else {
		s.become(Complete)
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
