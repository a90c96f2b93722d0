package status

import (
	"cmp"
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
	finalProgress Progress // since its stages may be forgotten before it is
}

// Progress is how many of the tasks that are needed have been done.
type Progress struct{ Done, Total int }

// Job returns one that is kept, or nil.
func (a *Application) Job(id int) *Job { return a.jobs[id] }

func (a *Application) jobStarted(e event.JobStarted) {
	j := &Job{ID: e.Job, Name: e.Name, Site: e.Site, Pool: e.Pool, Group: e.Group, State: Running, Started: e.Time, Stages: map[State]int{}}
	j.Description = cut(e.Description)
	a.addJobStages(j, e.Stages)
	a.jobs[j.ID] = j
	a.Jobs = trim(append(a.Jobs, j), a.limits.Jobs, func(j *Job) bool { return j.State != Running }, a.forgetJob)
}

func (a *Application) forgetJob(j *Job) {
	delete(a.jobs, j.ID)
	a.Forgotten.Jobs++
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
		s.jobs = append(slices.Clip(s.jobs), j)
		if s.State == Active {
			j.Stages[Active]++
		}
		if s.Job < 0 {
			s.Job = j.ID
		}
	}
	a.expectStages(j)
}

// StagesOf returns the latest attempts of those of a job's stages that are kept, parents first.
func (a *Application) StagesOf(j *Job) (stages []*Stage) {
	for _, id := range j.StageIDs {
		if s := a.LatestAttempt(id); s != nil {
			stages = append(stages, s)
		}
	}
	return stages
}

// Needs tells whether the job has run a stage or will, as opposed to using output that was there already.
func (j *Job) Needs(s *Stage) bool {
	return s.Expected && (s.Ended.IsZero() || !s.Ended.Before(j.Started))
}

// expectStages marks the stages that a job is going to run. No event names them, but the scheduler starts at once
// the first stages whose output is missing, so those and all that follow from them are the ones.
func (a *Application) expectStages(j *Job) {
	isNeeded := func(id int) bool {
		parent := a.LatestAttempt(id)
		return parent != nil && j.Needs(parent)
	}
	stages := a.StagesOf(j)
	for i, s := range stages {
		if i == len(stages)-1 || slices.ContainsFunc(s.Parents, isNeeded) {
			s.Expected = true
		}
	}
}

// Progress leaves out the stages that the job skips.
func (a *Application) Progress(j *Job) Progress {
	if j.State != Running {
		return j.finalProgress
	}
	return j.progressOver(a.StagesOf(j))
}

func (j *Job) progressOver(stages []*Stage) (p Progress) {
	for _, s := range stages {
		if j.Needs(s) {
			p.Total += s.Tasks
			p.Done += max(0, s.Tasks-s.Missing) + s.Progress().Done // a retry has only what earlier attempts left
		}
	}
	return p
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
	j.State, j.Ended = state, e.Time
	if e.Err != nil {
		j.Failure = cut(e.Err.Error())
	}
	stages := a.StagesOf(j)
	for _, s := range stages {
		j.leave(s)
	}
	j.finalProgress = j.progressOver(stages)
	isUnused := func(s *Stage) bool { return len(s.jobs) == 0 && s.State != Active }
	a.Stages = trim(a.Stages, a.limits.Stages, isUnused, a.forgetStage)
}

// leave takes a job that has ended off one of its stages, and settles the stage's state if no other job needs it.
func (j *Job) leave(s *Stage) {
	s.jobs = slices.DeleteFunc(slices.Clone(s.jobs), func(other *Job) bool { return other == j })
	if s.State == Active && j.Stages[Active] > 0 {
		j.Stages[Active]--
	}
	if s.State == Pending || !s.Ended.IsZero() && s.Ended.Before(j.Started) {
		j.Stages[Skipped]++
		j.SkippedTasks += s.Tasks
	}
	if len(s.jobs) > 0 {
		return
	}
	wasStopped := s.Failure == event.JobHasEnded(j.ID) || j.State == Cancelled && s.Failure == j.Failure
	switch {
	case s.State == Pending && (j.State == Succeeded || !s.Expected):
		s.State, s.Expected = Skipped, false
	case s.State == Pending, s.State == Failed && wasStopped:
		s.State, s.Failure = Cancelled, cmp.Or(j.Failure, event.JobHasEnded(j.ID))
	}
}
