package console

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flint/flint/internal/scheduler/dag"
)

// holdFailures is how long the warning of a failed task waits to see whether the job fails too.
// It is well beyond the default pauses before a task's retries.
const holdFailures = 15 * time.Second

// failures sees to it that a failure is printed once. If it ends the job, the action returns it and the program
// prints it, so the log must not. Its warning therefore waits until the stage has succeeded, or the job has gone on
// for so long that the user should know why.
type failures struct {
	logger *slog.Logger

	mu      sync.Mutex
	held    []*heldFailure
	reasons map[int][]string // that have been held, for each stage that is running
}

type heldFailure struct {
	stage, partition int
	reason           string
	attrs            []slog.Attr
	timer            *time.Timer
}

// hold takes a failure's warning, and reports false if the stage has had one for the same reason.
func (f *failures) hold(stage, partition int, reason string, attrs []slog.Attr) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if slices.Contains(f.reasons[stage], reason) {
		return false
	}
	f.reasons[stage] = append(f.reasons[stage], reason)
	held := &heldFailure{stage: stage, partition: partition, reason: reason, attrs: attrs}
	held.timer = time.AfterFunc(holdFailures, func() { f.release(func(h *heldFailure) bool { return h == held }, true) })
	f.held = append(f.held, held)
	return true
}

func (f *failures) release(chosen func(*heldFailure) bool, warn bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.held = slices.DeleteFunc(f.held, func(h *heldFailure) bool {
		if !chosen(h) {
			return false
		}
		h.timer.Stop()
		if warn {
			f.logger.LogAttrs(context.Background(), slog.LevelWarn, "task failed", h.attrs...)
		}
		return true
	})
}

// endStage prints or drops what a stage has held.
func (f *failures) endStage(stage int, warn bool) {
	f.release(func(h *heldFailure) bool { return h.stage == stage }, warn)
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.reasons, stage)
}

// jobFailed drops the warnings of the stage that has failed a job. It prints those of the failed task that the error
// does not give, since the task's first failure may be the cause of its last.
func (f *failures) jobFailed(err error) {
	if job, ok := errors.AsType[*dag.JobError](err); ok {
		f.release(func(h *heldFailure) bool {
			return h.stage == job.Stage && h.partition == job.Partition && !strings.Contains(job.Message, h.reason)
		}, true)
		f.endStage(job.Stage, false)
	}
}

// endApplication prints what is left, which no action has returned.
func (f *failures) endApplication() { f.release(func(*heldFailure) bool { return true }, true) }
