package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flint/flint/internal/base/mailbox"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/dag"
)

// Job is an action's request for work.
type Job struct {
	dag.Job
	Ledger *Ledger // if set, it records the attempts at the job's result tasks
	// OnResult, if set, gets each partition's result as it arrives, with its index in Partitions,
	// on the goroutine that called RunJob. An error fails the job.
	OnResult func(index int, value []byte) error
}

// Completion is what a job that succeeded leaves behind.
type Completion struct {
	Generation dag.Generation  // for the Continues of the action's next job
	MapOutputs task.MapOutputs // of a job that only wrote a shuffle
}

var errHandlerLeft = errors.New("the result handler did not return")

// RunJob runs a job to its end. Its error is a *dag.JobError. That wraps context.Cause(ctx) if ctx
// cancelled the job, OnResult's error, ErrClosed, ErrInterrupted or the reason why the application failed.
func (d *Driver) RunJob(ctx context.Context, job Job) (_ Completion, err error) {
	ended := d.judge.jobStarted()
	defer func() { ended(err) }()
	d.contexts.note(ctx)
	defer signals.waitForHandler()
	if ctx.Err() != nil {
		return Completion{}, driverError(dag.Cancelled, job.Name, context.Cause(ctx))
	}
	r := &run{loop: d.loop, job: job, id: -1, results: mailbox.New[dag.Result]()}
	if !d.loop.post(r.submit) {
		<-d.loop.stopped
		return Completion{}, driverError(dag.Cancelled, job.Name, d.loop.failure)
	}
	defer d.display.settle()
	defer d.backend.FlushOutput()
	if err := r.await(ctx); err != nil {
		return Completion{}, err
	}
	return Completion{Generation: r.end.Generation, MapOutputs: r.end.MapOutputs}, nil
}

// driverError is the error of a job that the schedulers never saw, or saw succeed.
func driverError(kind dag.ErrorKind, name string, cause error) *dag.JobError {
	verb := "failed"
	if kind == dag.Cancelled {
		verb = "was cancelled"
	}
	return &dag.JobError{Kind: kind, Message: fmt.Sprintf("%s %s: %v", name, verb, cause), Stage: -1, Partition: -1, Cause: cause}
}

// run is one call of RunJob.
type run struct {
	loop    *loop
	job     Job
	id      int // belongs to the loop; -1 unless the job was submitted
	results *mailbox.Box[dag.Result]
	end     dag.JobEnd // set before results is closed
	// unmerged is why some of the job's accumulator updates are missing. It belongs to the merger.
	unmerged error
}

func (r *run) submit(now time.Time) {
	job := r.job
	if r.loop.failure != nil {
		r.finish(dag.JobEnd{Err: driverError(dag.Cancelled, job.Name, r.loop.failure)})
		return
	}
	r.id = r.loop.control.Submit(now, job.Job)
	r.loop.jobs[r.id] = r
}

func (r *run) deliver(result dag.Result) { r.results.Put(result) }

// failMerge fails the job over updates that could not be merged, even if all its tasks have succeeded by now.
func (r *run) failMerge(cause error) {
	if r.unmerged == nil {
		r.unmerged = cause
		r.fail(cause)
	}
}

func (r *run) finish(end dag.JobEnd) {
	if end.Err == nil && r.unmerged != nil {
		end.Err = driverError(dag.DriverFailed, r.job.Name, r.unmerged)
	}
	r.end = end
	r.results.Close()
}

// await hands over results until the job has ended. It waits for the end even after a
// cancellation, so that no accumulator changes once the action has returned.
func (r *run) await(ctx context.Context) *dag.JobError {
	stopWatching := context.AfterFunc(ctx, func() {
		r.loop.post(func(now time.Time) { r.loop.control.CancelJob(now, r.id, context.Cause(ctx)) })
	})
	defer stopWatching()
	ended := false
	defer func() {
		if !ended {
			r.fail(errHandlerLeft)
		}
	}()

	var cutShort *dag.JobError // why a result was not handled
	for result := range r.results.All() {
		switch {
		case cutShort != nil || r.job.OnResult == nil:
		case ctx.Err() != nil:
			cutShort = driverError(dag.Cancelled, r.job.Name, context.Cause(ctx))
		default:
			if err := r.job.OnResult(result.Index, result.Value); err != nil {
				cutShort = driverError(dag.DriverFailed, r.job.Name, err)
				r.fail(err)
			}
		}
	}
	ended = true
	if cutShort != nil && (r.end.Err == nil || r.end.Err.Kind != cutShort.Kind) {
		return cutShort
	}
	return r.end.Err
}

func (r *run) fail(cause error) {
	r.loop.post(func(now time.Time) { r.loop.control.FailJob(now, r.id, cause) })
}
