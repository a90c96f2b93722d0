package sched

import "github.com/flint/flint/internal/task"

// Kill orders an attempt to stop. It keeps its slot until its end is reported.
type Kill struct {
	Executor string
	Attempt  task.ID
	Reason   string
}

// Loss says how an executor went away.
type Loss struct {
	Executor string
	Reason   string
	// TasksAtFault counts a failure against each task that had started there. It is true for a
	// crash, and false for a lost worker or an executor that the driver itself ended.
	TasksAtFault bool
	// FilesSurvive says that something else still serves its shuffle files.
	FilesSurvive bool
}
