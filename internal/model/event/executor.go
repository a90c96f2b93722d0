package event

import (
	"time"

	"github.com/flint/flint/internal/model/task"
)

// ExecutorAdded reports an executor that is ready for tasks.
type ExecutorAdded struct {
	At
	Executor task.Executor
}

// ExecutorRemoved reports an executor that was lost or given up on.
type ExecutorRemoved struct {
	At
	Executor string
	Reason   string
}

// The reasons of executors that the driver itself ended. Any other means that the executor was lost.
// Event logs hold these texts, so they must not change.
const (
	Idle        = "it was idle" // dynamic allocation gave it back
	Unneeded    = "it is no longer needed"
	Barred      = "it is excluded for the application"
	IgnoredKill = "after it was killed" // ends the reason, which names a task that would not stop
)

// Excluded reports that an executor or a host is barred for a stage attempt or the application.
type Excluded struct {
	At
	Executor, Host      string // Executor is empty if the whole host is barred
	Stage, StageAttempt int    // if Until is zero
	Failures            int    // failed tasks for an executor, barred executors for a host
	// Until is when a bar for the whole application ends. It is zero for a stage attempt's.
	Until time.Time
}

// Unexcluded reports that a bar for the whole application has expired.
type Unexcluded struct {
	At
	Executor, Host string // Executor is empty if the whole host was barred
}
