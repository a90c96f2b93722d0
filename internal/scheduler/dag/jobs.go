package dag

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/flint/flint/internal/model/event"
)

type job struct {
	Job
	id       int
	stages   []*stage // parents first
	plansAll bool     // its plan goes back to the sources
	results
}

func (j *job) final() *stage { return j.stages[len(j.stages)-1] }

func compareJobs(a, b *job) int { return cmp.Compare(a.id, b.id) }

func jobError(kind ErrorKind, message string) *JobError {
	return &JobError{Kind: kind, Message: message, Stage: -1, Partition: -1}
}

// Submit starts a job and returns its id.
func (d *Scheduler) Submit(request Job) int {
	j := &job{Job: request, id: d.nextJob}
	d.nextJob++
	d.jobs[j.id] = j
	err := j.check()
	started := event.JobStarted{At: d.log.At(), Job: j.id, Name: j.Name, Site: j.Site, Pool: j.Pool, Group: j.Group}
	started.Description = j.Description
	if err == nil && (j.Shuffle != nil || len(j.Partitions) > 0) {
		started.Stages = d.plan(j)
	}
	d.log.Emit(started)
	if err == nil {
		err = j.checkContinuity()
	}
	if err != nil {
		d.endJob(j, err)
	} else {
		d.start(j)
	}
	return j.id
}

// start runs a job that has been planned, or ends it if there is nothing to do.
func (d *Scheduler) start(j *job) {
	if len(j.stages) == 0 || j.Shuffle != nil && j.final().shuffle.missing == 0 {
		d.endJob(j, nil)
	} else {
		d.submit(j.final())
	}
}

// check validates a job and prepares for its results.
func (j *job) check() *JobError {
	if j.RDD == nil {
		return jobError(Invalid, "the job has no RDD")
	}
	if j.Shuffle != nil {
		return nil
	}
	j.results = newResults(j.Partitions)
	for i, p := range j.Partitions {
		if p < 0 || p >= j.RDD.Partitions {
			return jobError(Invalid, fmt.Sprintf("partition %d does not exist: %s has %d", p, j.RDD.Name, j.RDD.Partitions))
		}
		if j.indexOf(p) != i {
			return jobError(Invalid, fmt.Sprintf("partition %d is asked for twice", p))
		}
	}
	return nil
}

// endJob gives a job its last word, and drops the stages that no other job needs.
func (d *Scheduler) endJob(j *job, err *JobError) {
	delete(d.jobs, j.id)
	end := JobEnd{Job: j.id, Err: err, Generation: d.generation}
	if len(j.stages) == 0 {
		end.Generation = cmp.Or(j.Continues, d.generation) // it has checked no shuffle
	}
	ended, reason := event.JobEnded{At: d.log.At(), Job: j.id}, event.JobHasEnded(j.id)
	if err != nil {
		ended.Err, ended.Cancelled = err, err.Kind == Cancelled
	} else if j.Shuffle != nil {
		end.MapOutputs = d.MapOutputs(j.Shuffle.ID)
	}
	d.leaveStages(j, reason)
	for _, st := range j.stages {
		if err == nil && st.state != running && st.ranForJobs <= j.id {
			d.log.Emit(event.StageSkipped{At: d.log.At(), Stage: st.info, Job: j.id})
		}
	}
	d.log.Emit(ended)
	d.decisions.Ended = append(d.decisions.Ended, end)
}

// leaveStages takes a job off its stages, and drops those that no other job needs.
func (d *Scheduler) leaveStages(j *job, reason string) {
	for _, st := range slices.Backward(j.stages) {
		st.jobs = slices.DeleteFunc(st.jobs, func(other *job) bool { return other == j })
		if len(st.jobs) == 0 {
			d.drop(st, reason)
		}
	}
}

// End ends a running job for the driver's own reason. kind is Cancelled or DriverFailed.
func (d *Scheduler) End(id int, kind ErrorKind, cause error) {
	j := d.jobs[id]
	if j == nil {
		return
	}
	err := jobError(kind, fmt.Sprintf("job %d failed", id))
	if kind == Cancelled {
		err.Message = fmt.Sprintf("job %d was cancelled", id)
	}
	if err.Cause = cause; cause != nil {
		err.Message += ": " + cause.Error()
	}
	d.endJob(j, err)
}

// CancelWhere cancels the running jobs that match.
func (d *Scheduler) CancelWhere(matches func(Job) bool, cause error) {
	for _, id := range slices.Sorted(maps.Keys(d.jobs)) {
		if matches(d.jobs[id].Job) {
			d.End(id, Cancelled, cause)
		}
	}
}
