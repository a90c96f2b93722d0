package flint

import (
	"context"
	"log/slog"
	"sync"

	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/ship"
)

// TaskContext tells a func, such as that of [MapPartitions], about the task attempt that runs it.
type TaskContext struct {
	_    ship.DriverOnly
	step engine.Step
	ctx  context.Context

	makeLogger sync.Once
	logger     *slog.Logger
}

// Partition returns the index of the partition that the func was given. After a Union
// that is its index in the func's own RDD, not in the stage.
func (tc *TaskContext) Partition() int { return tc.step.Partition }

// Attempt returns how many attempts at this task came before this one, in this attempt of the stage.
func (tc *TaskContext) Attempt() int { return tc.step.Task.Number }

// TaskID returns a number that no other attempt in the application has.
func (tc *TaskContext) TaskID() int64 { return int64(tc.step.Task.ID) }

// Stage returns the stage's id.
func (tc *TaskContext) Stage() int { return tc.step.Task.Stage }

// StageAttempt returns how often the stage was submitted before.
func (tc *TaskContext) StageAttempt() int { return tc.step.Task.StageAttempt }

// Executor returns the id of the executor that runs the attempt.
func (tc *TaskContext) Executor() string { return tc.step.Task.Executor().ID }

// Context returns a context that ends when the attempt is killed, fails or ends.
// Pass it to anything that may block.
func (tc *TaskContext) Context() context.Context { return tc.ctx }

// Logger returns [slog.Default] with the attributes stage, partition, attempt and executor. Unless the program
// sets another default before [NewContext], it writes to the executor's standard error.
// The setting spark.log.level is for Flint's own messages, and does not apply to it.
// Unlike in Flint's own log, passwords are not hidden.
func (tc *TaskContext) Logger() *slog.Logger {
	tc.makeLogger.Do(func() {
		tc.logger = slog.With("stage", tc.Stage(), "partition", tc.Partition(), "attempt", tc.Attempt(), "executor", tc.Executor())
	})
	return tc.logger
}
