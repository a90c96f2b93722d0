package driver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/sched"
)

// reports turns what a backend reports into the loop's inputs.
type reports struct{ *loop }

func (r reports) ExecutorAdded(added task.Executor) {
	r.post(func(now time.Time) { r.control.ExecutorAdded(now, added) })
}

func (r reports) ExecutorLost(loss sched.Loss) {
	r.post(func(now time.Time) { r.control.ExecutorLost(now, loss) })
}

func (r reports) Heard(from string, ended ...executor.Report) {
	r.post(func(now time.Time) {
		r.control.Heartbeat(now, from)
		for _, report := range ended {
			r.ledgers.noteValue(report.Attempt, report.Outcome.Value)
			r.control.TaskEnded(now, report.Attempt, report.Outcome)
		}
	})
}

// Progressed goes straight to the listeners, since the schedulers have no use for it.
func (r reports) Progressed(attempts []task.Progress) {
	r.post(func(now time.Time) {
		for _, progress := range attempts {
			r.bus.Publish(event.TaskProgressed{At: event.At{Time: now}, Progress: progress})
		}
	})
}

func (r reports) Abort(cause error) {
	if wasKilled(cause) { // any other cause counts only if it fails a job
		r.judge.kill(verdictOf(cause))
	}
	r.post(func(now time.Time) { r.abort(now, cause) })
}

func (r reports) For(asker string) executor.Driver { return answers{r.loop, asker} }

// answers serves the questions of one executor's tasks.
type answers struct {
	*loop
	asker string
}

// ask runs a question on the loop and waits for its answer.
func ask[T any](ctx context.Context, l *loop, question func(now time.Time) T) (answer T, err error) {
	reply := make(chan T, 1)
	if !l.post(func(now time.Time) { reply <- question(now) }) {
		return answer, ErrClosed
	}
	select {
	case answer = <-reply:
		return answer, nil
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
}

func (a answers) MapOutputs(ctx context.Context, shuffle int) (task.MapOutputs, error) {
	return ask(ctx, a.loop, func(time.Time) task.MapOutputs { return a.control.MapOutputs(shuffle) })
}

func (a answers) CanCommit(ctx context.Context, attempt task.ID) (bool, error) {
	return ask(ctx, a.loop, func(now time.Time) bool { return a.control.CanCommit(now, attempt) })
}

// UpdateBlocks need not wait: whatever the task reports next queues behind it.
func (a answers) UpdateBlocks(_ context.Context, added []task.HeldBlock, dropped []task.Block) error {
	added, dropped = slices.Clone(added), slices.Clone(dropped)
	if !a.post(func(now time.Time) { a.control.UpdateBlocks(now, a.asker, added, dropped) }) {
		return ErrClosed
	}
	return nil
}

func (a answers) AccumulateBlock(ctx context.Context, attempt task.ID, block task.Block, updates []byte) (bool, error) {
	return ask(ctx, a.loop, func(now time.Time) bool { return a.control.AccumulateBlock(now, attempt, block, updates) })
}

func (a answers) BlockHolders(ctx context.Context, block task.Block) ([]task.Executor, error) {
	return ask(ctx, a.loop, func(time.Time) []task.Executor { return slices.Clone(a.control.BlockHolders(block)) })
}

func (a answers) Executors(ctx context.Context) ([]task.Executor, error) {
	return ask(ctx, a.loop, func(time.Time) []task.Executor { return slices.Clone(a.control.Executors()) })
}

func (a answers) Broadcast(_ context.Context, id int64) ([]byte, error) {
	value, ok := a.options.Broadcast(id)
	if !ok {
		return nil, fmt.Errorf("broadcast variable %d was destroyed, or belongs to another context", id)
	}
	return value, nil
}
