package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/memory"
	"github.com/flint/flint/internal/data/spill"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/ship"
)

// Task is one strand of a running attempt: a run of steps that call one another, and so need no lock.
// An attempt has more than one where some of its steps may run on another goroutine.
type Task struct {
	_ ship.DriverOnly
	*attempt
	spill.Space

	// active is the node whose code runs now. In a pipeline every node is on the stack,
	// so nothing else tells whose panic it is.
	active int
	meter  meter
}

// attempt is what the strands of a task share.
type attempt struct {
	task.Attempt
	stage   *stage
	splits  map[place]splitCode
	outcome task.Outcome // belongs to the first strand
	// Thinning, if the sink sets it, lets the task's one source read only a part of its split.
	Thinning *Thinning
	// reportsValue says that the outcome's value goes to the driver however the attempt ends.
	reportsValue bool
	resources    holder // the executor values that its funcs captured

	stopped batch.Flag // Context has ended; cheap enough to read for each record
	stop    context.CancelCauseFunc

	mu     sync.Mutex
	fault  *fault       // the first
	joined task.Metrics // of the strands that have ended, but for the first
	files  []*openFile  // that its sources are reading

	counts, reported task.Counts // what its strands have done so far, and what the driver was last told
	countsRead       atomic.Bool // since a strand last changed counts
}

// Thinning is a sample of a split, which is enough for a sort to find its ranges.
type Thinning struct {
	// Places is in how many places the source must read, evenly spread.
	Places int
	// Share is how much of its split the source has read, from 0 to 1. One that cannot thin leaves it at 1.
	Share float64
}

// fork returns the step on a new strand, which must be joined.
func (s Step) fork() Step {
	s.Task = &Task{attempt: s.Task.attempt, Space: s.Task.Space, active: s.node}
	s.Task.Metrics = new(task.Metrics)
	return s.ReadAhead()
}

// join ends a strand.
func (t *Task) join() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.joined.Add(t.Metrics)
}

type taskKey struct{}

// InTask reports whether ctx is, or derives from, a task's Context.
func InTask(ctx context.Context) bool { return ctx.Value(taskKey{}) != nil }

func (s *stage) Run(ctx context.Context, launch task.Launch) task.Outcome {
	start, collected := time.Now(), memory.CollectorTime()
	t := &Task{attempt: &attempt{Attempt: launch.Attempt, stage: s}}
	t.resources.ofAttempt = true
	t.Space = spill.Space{
		Memory: s.engine.memory.StartTask(), Metrics: &t.outcome.Metrics,
		Compression: s.engine.spillCompression, Dir: s.engine.nextDir,
	}
	t.Context, t.stop = context.WithCancelCause(context.WithValue(ctx, taskKey{}, true))
	unwatch := context.AfterFunc(ctx, func() { t.stopped.Set() })
	func() {
		// These run after runtime.Goexit too.
		defer func() { t.Metrics.PeakMemory = t.Memory.End() }()
		defer s.engine.resources.letGo(&t.resources)
		defer t.stop(nil)
		defer unwatch()
		s.engine.running.add(t.attempt)
		defer s.engine.running.remove(t.attempt)
		t.run(launch.Input)
	}()
	t.Metrics.RunTime = time.Since(start)
	t.Metrics.GCTime = min(t.Metrics.RunTime, (memory.CollectorTime()-collected)/time.Duration(s.engine.env.Self.Cores))
	outcome := t.conclude(ctx)
	_ = s.engine.cache.Report(ctx) // the driver only steers by it, and the next task tries again
	return outcome
}

// run is the bottom of every task's stack.
//
//go:noinline
func (t *Task) run(input []byte) {
	defer t.catchPanic()
	sink := Step{Task: t, Partition: t.Partition}
	splits, err := decode[[]splitCode](input)
	if err != nil {
		sink.Fail(err)
		return
	}
	t.splits = make(map[place]splitCode, len(splits))
	for _, s := range splits {
		t.splits[place{s.Node, s.Partition}] = s
	}
	sink = sink.inNewScope()
	defer sink.scope.close()
	op, err := open[Sink](sink)
	if err == nil {
		err = op.Consume(sink)
	}
	if err != nil {
		sink.Fail(err)
		return
	}
	t.outcome.Accumulators = encodeUpdates(sink.scope.finish())
}

// Stopped reports whether the attempt has been killed or has failed. Whatever makes records checks it often.
func (t *Task) Stopped() bool { return t.stopped.IsSet() }

// StopFlag returns what Stopped reads, for the generic loops.
func (t *Task) StopFlag() *batch.Flag { return &t.stopped }

// Err returns why the attempt was stopped, or nil if it was not.
func (t *Task) Err() error {
	if !t.Stopped() {
		return nil
	}
	<-t.Context.Done() // a kill sets the flag and ends Context in either order
	return context.Cause(t.Context)
}

// Settings returns the application's settings.
func (t *Task) Settings() *conf.Settings { return t.stage.engine.env.Settings }

// Executor returns the executor that the task runs on.
func (t *Task) Executor() task.Executor { return t.stage.engine.env.Self }

// AskToCommit returns nil if this attempt, and no other, may commit its partition.
func (t *Task) AskToCommit() error {
	granted, err := t.stage.engine.env.Driver.CanCommit(t.Context, t.ID)
	if err == nil && !granted {
		return errCommitDenied
	}
	return err
}
