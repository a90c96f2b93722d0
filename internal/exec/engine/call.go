package engine

import (
	"cmp"
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/model/task"
)

// Call is one run of a user's func over a whole partition. The func may start goroutines, range over its inputs
// on any of them, and yield from several at once. So the steps before it each run on a strand of their own,
// the steps after it run under a lock, and no panic of theirs is let out onto a goroutine that would die of it.
type Call struct {
	step  Step
	owner int64 // the goroutine that runs the func

	yielding sync.Mutex
	out      *batch.Builder // nil if the func has no yield; guarded by yielding
	refusal  error          // the first error from the steps after it; guarded by yielding
	returned atomic.Bool    // set under yielding
}

var (
	errWalkedTwice = &task.PermanentError{Err: errors.New("a partition's records can be ranged over only once: " +
		"use iter.Pull to read them in steps, or slices.Collect to keep them")}
	errLateYield = &task.PermanentError{Err: errors.New("yield was called after the func had returned, so rows would be lost: " +
		"wait for the goroutines that the func started before it returns")}
	errGoexit = errors.New("the task called runtime.Goexit, as t.Fatal does")
)

// Call runs a func of the user's, which gets its input from Input, and has the Call as its loops.Output.
// yield is nil in a sink.
func (s Step) Call(yield Yield, run func(*Call) error) error {
	c := &Call{step: s, owner: goid.Get()}
	if yield == nil {
		return c.run(run)
	}
	c.out = s.UserRecords(yield)
	if err := c.run(run); err != nil {
		return err
	}
	return c.out.Flush()
}

func (c *Call) run(run func(*Call) error) (err error) {
	s := c.step
	defer func() {
		recovered := recover()
		s.Task.recordPanic(recovered, s.node)
		// This waits for a goroutine that is still in the steps after this one.
		c.yielding.Lock()
		c.returned.Store(true)
		err = cmp.Or(err, c.refusal)
		c.yielding.Unlock()
		if recovered != nil {
			panic(recovered)
		}
	}()
	return run(c)
}

// Input returns the same partition of a dependency, for a func that may stop at any record.
func (c *Call) Input(dep int) loops.Input { return c.InputFrom(c.step.Parent(dep).Lazily()) }

// InputFrom returns a parent's partition, as a sequence for the func. If computing it fails, the loop
// over it does not end as if it were complete: it is unwound, where that can be done.
func (c *Call) InputFrom(parent Step) loops.Input {
	return loops.Input{Batches: c.batches(parent), Stopped: &c.step.Task.stopped}
}

func (c *Call) batches(parent Step) iter.Seq[batch.Batch] {
	var walked atomic.Bool
	return func(yield func(batch.Batch) bool) {
		if walked.Swap(true) {
			c.step.Fail(errWalkedTwice)
			c.unwind()
			return
		}
		if c.returned.Load() {
			return
		}
		parent := parent.fork()
		parent.gatherers, parent.lastInStep = &gatherer{flush: c.flushGathered}, c.step.lastInStep
		if goid.Get() != c.owner { // the later steps must run only on the goroutines that yield
			parent.gatherers, parent.lastInStep = nil, c.step.node
		}
		strand, node := parent.Task, c.step.node
		inLoop, ended := false, false
		defer func() {
			strand.join()
			// A panic in the body of the loop is the func's own, and goes on as in any loop.
			if !inLoop && !ended {
				strand.recordExit(recover())
				c.unwind()
			}
		}()
		err := parent.Read(func(b batch.Batch) error {
			strand.active, inLoop = node, true
			more := !c.returned.Load() && yield(b)
			inLoop = false
			return StopUnless(more)
		})
		ended = true
		if task.IgnoreStop(err) != nil {
			c.unwind()
		}
	}
}

// Lock implements loops.Output. Once a later step has refused a record, or the task has been stopped,
// nothing more gets through.
func (c *Call) Lock() *batch.Builder {
	c.yielding.Lock()
	switch {
	case c.returned.Load() && c.refusal == nil:
		c.refusal = errLateYield
		c.step.Fail(errLateYield)
	case c.step.Task.Stopped():
		c.refusal = cmp.Or(c.refusal, task.ErrStop)
	}
	if c.refusal != nil {
		c.yielding.Unlock()
		return nil
	}
	return c.out
}

// Unlock implements loops.Output.
func (c *Call) Unlock(full bool) bool {
	if full {
		return c.flushAndUnlock(nil)
	}
	c.yielding.Unlock()
	return true
}

// flushGathered passes on what the func has yielded. If that is refused, the func learns it from its next yield.
func (c *Call) flushGathered() error {
	// A goroutine that holds the lock is in the later steps, and may be waiting there for this one.
	if c.out != nil && c.yielding.TryLock() {
		if c.refusal != nil || c.returned.Load() {
			c.yielding.Unlock()
		} else {
			c.flushAndUnlock(c.step.gatherers)
		}
	}
	return nil
}

// flushAndUnlock fails the attempt for a panic in a later step even if the func recovers from it, or rows would be lost.
func (c *Call) flushAndUnlock(later *gatherer) bool {
	ended := false
	defer func() {
		if ended {
			c.yielding.Unlock()
			return
		}
		c.step.Task.recordExit(recover())
		c.refusal = task.ErrStop
		c.yielding.Unlock()
		c.unwind()
	}()
	c.refusal = c.out.Flush()
	if c.refusal == nil {
		c.refusal = later.flushAll()
	}
	ended = true
	return c.refusal == nil
}

// unwind leaves the func of an attempt that has been stopped, so that it does not take part of its input for the
// whole. On a goroutine that the func started, a panic would end the process. There unwind returns, and only the
// task's Context tells of the failure.
func (c *Call) unwind() {
	if goid.Get() == c.owner || runsFor(c.owner) {
		panic(Abort{c.step.Task.Err()})
	}
}
