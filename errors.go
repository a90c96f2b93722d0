package flint

import (
	"errors"
	"time"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/driver"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/scheduler/dag"
)

var (
	// ErrEmpty is wrapped by the error of an action that needs at least one record, such as Reduce.
	ErrEmpty = errors.New("the RDD is empty")
	// ErrClosed is wrapped by the error of an action whose [Context] has been closed.
	ErrClosed = driver.ErrClosed
	// ErrLoadChanged is wrapped by the error of a write to a folder or an Iceberg table whose load id was used
	// before for other records. Nothing was added.
	ErrLoadChanged = load.ErrChanged
	// ErrConflict is wrapped by the error of a write to a folder or an Iceberg table that would have undone another
	// writer's change. Nothing was changed, so the job can be built and run again.
	ErrConflict = load.ErrConflict
)

// Permanent marks an error that no retry can mend. A task that returns it fails its job at once.
// Permanent(nil) is nil.
func Permanent(err error) error { return connector.Permanent(err) }

// RetryAfter marks an error so that a task which returns it is not retried until pause has passed, as a service
// may ask with the header Retry-After. The task's slot is free meanwhile.
//
// The task waits for at least the usual pause (flint.task.retryWait), and a request for more than
// flint.task.maxRetryAfter is cut to that. The failure counts against spark.task.maxFailures as any other does,
// and an error that is also [Permanent] is not retried. RetryAfter(nil, pause) is nil.
func RetryAfter(err error, pause time.Duration) error { return connector.RetryAfter(err, pause) }

// TaskError is the error of a job that failed because one of its tasks did.
//
// The task's own error may come from another process. [errors.Is] finds the package-level sentinels
// that it wrapped, such as [io.EOF], and [errors.As] the errors that could travel.
type TaskError struct {
	Message string // the text of the task's error or panic
	Stack   string // of a panic
	Site    string // the operator that failed and the line that made it, as in "Map at main.go:31"

	Stage, Partition int
	Attempts         int // that failed

	summary string
	cause   error
}

// Error returns what failed and where, and then the stack of a panic.
func (e *TaskError) Error() string {
	if e.Stack == "" {
		return e.summary
	}
	return e.summary + "\n\n" + e.Stack
}

// Unwrap returns what could travel of the task's error, or nil.
func (e *TaskError) Unwrap() error { return e.cause }

// publicError turns the schedulers' account of a failed task into a TaskError.
func publicError(err error) error {
	job, ok := errors.AsType[*dag.JobError](err)
	if !ok || job.Failure == nil {
		return err
	}
	f := job.Failure
	return &TaskError{
		Message: f.Message, Stack: f.Stack, Site: f.Site,
		Stage: job.Stage, Partition: job.Partition, Attempts: job.Attempts,
		summary: job.Message, cause: engine.Cause(f),
	}
}
