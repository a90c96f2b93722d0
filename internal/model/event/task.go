package event

import (
	"time"

	"github.com/flint/flint/internal/model/task"
)

// TaskStarted reports that an attempt was given to an executor.
type TaskStarted struct {
	At
	Attempt        task.Attempt
	Index          int // the task's position in its stage attempt
	Executor, Host string
	Locality       Locality
}

// TaskEnded reports an attempt's end. Each TaskStarted gets exactly one.
type TaskEnded struct {
	At
	Attempt        task.Attempt
	Index          int
	Executor, Host string
	Locality       Locality
	Launched       time.Time

	Ending     task.Ending        // Killed also for a success that came after the kill was ordered
	Reason     string             // why it did not succeed
	Failure    *task.Failure      // set if Failed
	Fetch      *task.FetchFailure // set if FetchFailed
	Counted    bool               // against spark.task.maxFailures
	RetryAt    time.Time          // the end of the pause before its retry; zero if there is no pause
	ResultSize int
	Metrics    task.Metrics
}

// TaskProgressed reports what a running attempt has read and written so far. It comes about once a second while
// the counts change, and may come after the attempt's TaskEnded.
type TaskProgressed struct {
	At
	task.Progress
}

// TaskResubmitted reports that a map task that had succeeded runs again in the same stage
// attempt, because its output was lost.
type TaskResubmitted struct {
	At
	Stage, StageAttempt, Partition int
}

// TasksWaiting reports why a stage attempt's pending tasks are not running.
// It is emitted when the reason changes, and when a pause before a retry begins or ends.
type TasksWaiting struct {
	At
	Stage, StageAttempt int
	Pending             int
	Reason              WaitReason // zero if none waits any more

	Paused    int       // those of Pending that pause before a retry, whatever Reason the others have
	NextRetry time.Time // when the first of those pauses ends
}

// WaitReason is why tasks are not running.
type WaitReason uint8

// The reasons for which tasks wait.
const (
	NoFreeSlot   WaitReason = iota + 1
	ForLocality             // slots are free, but not near the data
	ForExclusion            // slots are free, but only where the tasks are barred
	ForPoolShare            // slots go to work that the scheduling order puts first
	ForCommit               // another attempt holds the right to commit
	ForRetry                // they have failed, and pause before their retries
)

func (r WaitReason) String() string {
	return [...]string{"not waiting", "no free slot", "locality", "exclusion", "pool share", "commit", "retry"}[r]
}

// Locality is how near a task runs to its data, best first.
type Locality uint8

// The locality levels.
const (
	ProcessLocal Locality = iota
	NodeLocal
	NoPreference
	RackLocal
	Anywhere
)

// String returns Spark's name for the level.
func (l Locality) String() string {
	return [...]string{"PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL", "ANY"}[l]
}
