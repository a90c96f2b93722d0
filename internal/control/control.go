// Package control joins the stage scheduler (dag) and the task scheduler (sched) into the one pure
// state machine that the driver's loop and the simulator drive.
//
// The caller gives it inputs, each with the time, and after one or many of them calls Ready and
// carries out what it returns. It calls Tick when the time that Deadline gives has come. Inputs about
// jobs, attempts and executors that are unknown or have ended are ignored, so late and doubled
// messages are harmless. A Control is for one goroutine.
package control

import (
	"time"

	"github.com/flint/flint/internal/dag"
	"github.com/flint/flint/internal/event"
	"github.com/flint/flint/internal/sched"
	"github.com/flint/flint/internal/task"
)

// Config holds every scheduler setting. Start from DefaultConfig.
type Config struct {
	Stages dag.Config
	Tasks  sched.Config
}

// DefaultConfig returns every setting's default.
func DefaultConfig() Config {
	return Config{Stages: dag.DefaultConfig(), Tasks: sched.DefaultConfig()}
}

// Ready is the work that the inputs since the last Ready have caused. Carry it out in the order
// of its fields, and keep that order in the messages to each executor.
//
// Its slices are valid until the next call of Ready; their elements may be kept. Inputs may be
// given while it is being carried out, and call for another Ready.
type Ready struct {
	// GiveUp lists executors to end: silent, wedged or excluded ones. They already count as lost.
	GiveUp []sched.Loss
	Kills  []sched.Kill
	// StaleRDDs lists RDDs whose cached blocks came from map outputs that a rerun replaced. Every
	// executor must drop them, and must store no block for an attempt that it was told to kill.
	StaleRDDs []int
	Launches  []Launch

	Updates []dag.Update
	Results []dag.Result
	Ended   []dag.JobEnd
	// DroppedStages lists launched stages that will have no more launches, so their code may go.
	// Killed attempts of them may still be running.
	DroppedStages []int

	Events []event.Event
}

// Launch is an attempt to start.
type Launch struct {
	Executor string
	Attempt  task.Attempt
	Stage    *dag.Stage
}

// Control is the schedulers' state.
type Control struct{}

// New returns schedulers with no executor and no job.
func New(config Config) *Control { return &Control{} }

// Submit starts a job and returns its id, counting from 0. Its end comes in a Ready, even if it is invalid.
func (c *Control) Submit(now time.Time, job dag.Job) int { return 0 }

// CancelJob ends a job with a Cancelled error that wraps cause. Stages that other jobs need go on.
func (c *Control) CancelJob(now time.Time, job int, cause error) {}

// CancelGroup cancels the running jobs of a group.
func (c *Control) CancelGroup(now time.Time, group string, cause error) {}

// CancelAll cancels every running job.
func (c *Control) CancelAll(now time.Time, cause error) {}

// FailJob ends a job with a DriverFailed error that wraps cause. If the job's end was in the same
// Ready as the result that the driver could not handle, the driver must fail the action itself.
func (c *Control) FailJob(now time.Time, job int, cause error) {}

// ExecutorAdded offers an executor's cores. It counts as a heartbeat.
func (c *Control) ExecutorAdded(now time.Time, executor task.Executor) {}

// ExecutorLost ends an executor's attempts and forgets what it held. It may be called again for an
// executor whose files had survived, once they are gone too.
func (c *Control) ExecutorLost(now time.Time, loss sched.Loss) {}

// Heartbeat notes that an executor is alive. It returns false for one that counts as lost, which should exit.
func (c *Control) Heartbeat(now time.Time, executor string) bool { return false }

// TaskStarted notes that an attempt is running, so that a crash of its executor counts against it.
func (c *Control) TaskStarted(now time.Time, attempt task.ID) {}

// TaskEnded frees an attempt's slot and acts on its outcome. A launch that the driver cannot
// send is reported here too, as a failure.
func (c *Control) TaskEnded(now time.Time, attempt task.ID, outcome task.Outcome) {}

// CanCommit answers an attempt that asks for the right to commit its partition. One running
// attempt holds that right at a time. It passes on if the holder ends without its result being
// delivered, or the result is withdrawn, so a later holder's commit must replace an earlier one's.
func (c *Control) CanCommit(now time.Time, attempt task.ID) bool { return false }

// MapOutputs returns a shuffle's statuses as they are now, or nil for an unknown shuffle.
// The slice never changes, so it may go to another goroutine.
func (c *Control) MapOutputs(shuffle int) task.MapOutputs { return nil }

// UpdateBlocks notes the cached blocks that an executor has gained and dropped.
func (c *Control) UpdateBlocks(now time.Time, executor string, added, dropped []task.Block) {}

// BlockHolders returns the live executors that have a cached block.
func (c *Control) BlockHolders(block task.Block) []task.Executor { return nil }

// Executors returns the live executors, oldest first.
func (c *Control) Executors() []task.Executor { return nil }

// Forget drops what is known of shuffles that nothing can use any more, and of RDDs' cached blocks.
// A shuffle that a running job needs is forgotten when that job ends.
func (c *Control) Forget(now time.Time, release task.Release) {}

// Tick acts on the deadlines that have passed.
func (c *Control) Tick(now time.Time) {}

// Deadline returns when Tick is next needed, or false if it is not. Ask after each Ready.
func (c *Control) Deadline() (time.Time, bool) { return time.Time{}, false }

// Ready fills the free slots and returns all that there is to do.
func (c *Control) Ready() Ready { return Ready{} }
