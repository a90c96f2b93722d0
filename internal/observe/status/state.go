package status

// State is that of a job, a stage, a task or an executor. Those of jobs and stages have Spark's names.
type State string

// The states.
const (
	Running   State = "RUNNING"   // a job or a task
	Succeeded State = "SUCCEEDED" // a job or a task
	Failed    State = "FAILED"    // a job, a stage or a task
	Cancelled State = "CANCELLED" // a job, or a stage that its job's end cut short; Spark counts both as failed

	Pending  State = "PENDING"
	Active   State = "ACTIVE"
	Complete State = "COMPLETE"
	Skipped  State = "SKIPPED" // a stage whose output was there already

	Killed State = "KILLED" // a task or an executor that the driver ended
	Lost   State = "LOST"   // an executor that went away unasked, or a task that was on one

	Alive   State = "ALIVE"
	Removed State = "REMOVED" // an executor that was no longer needed
	Ended   State = "ENDED"   // an executor that lasted as long as its application

	Unknown State = "UNKNOWN" // whatever was going on when the events stopped
)
