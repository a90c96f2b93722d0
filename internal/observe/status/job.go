package status

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
)

// Job is one that was started.
type Job struct {
	ID                      int
	Name, Site, Pool, Group string
	Description             string
	State                   State
	Failure                 string
	Started, Ended          time.Time
	StageIDs                []int // parents first
	Tasks, SkippedTasks     int
	Stages                  map[State]int // how many attempts are in each
	Tally
}

// Job returns one that is kept, or nil.
func (a *Application) Job(id int) *Job { return a.jobs[id] }

func (a *Application) jobStarted(e event.JobStarted) {
	j := &Job{ID: e.Job, Name: e.Name, Site: e.Site, Pool: e.Pool, Group: e.Group, State: Running, Started: e.Time, Stages: map[State]int{}}
	j.Description = cut(e.Description)
	a.addJobStages(j, e.Stages)
	a.jobs[j.ID] = j
	a.Jobs = trim(append(a.Jobs, j), a.limits.Jobs, func(j *Job) bool { return j.State != Running }, func(j *Job) { delete(a.jobs, j.ID) })
}

// addJobStages gives a job those of the stages that it does not have yet.
func (a *Application) addJobStages(j *Job, stages []*event.Stage) {
	for _, info := range stages {
		s := a.LatestAttempt(info.ID)
		if s == nil {
			s = a.addStage(info, 0)
		}
		if slices.Contains(s.jobs, j) {
			continue
		}
		j.StageIDs = append(j.StageIDs, info.ID)
		j.Tasks += info.Tasks
		s.jobs = append(s.jobs, j)
		if s.Job < 0 {
			s.Job = j.ID
		}
	}
}

func (a *Application) jobEnded(e event.JobEnded) {
	state := Succeeded
	if e.Cancelled {
		state = Cancelled
	} else if e.Err != nil {
		state = Failed
	}
	a.JobsEnded[state]++
	j := a.jobs[e.Job]
	if j == nil {
		return
	}
	if j.State, j.Ended = state, e.Time; e.Err != nil {
		j.Failure = cut(e.Err.Error())
	}
	for _, id := range j.StageIDs {
		s := a.LatestAttempt(id)
		if s == nil {
			continue
		}
		if s.jobs = slices.DeleteFunc(s.jobs, func(other *Job) bool { return other == j }); s.State == Pending || !s.Ended.IsZero() && s.Ended.Before(j.Started) {
			j.Stages[Skipped]++
			j.SkippedTasks += s.Tasks
		}
		if s.State == Pending && len(s.jobs) == 0 {
			s.State = Skipped
		}
	}
	a.Stages = trim(a.Stages, a.limits.Stages, func(s *Stage) bool { return len(s.jobs) == 0 && s.State != Active }, a.forgetStage)
}
