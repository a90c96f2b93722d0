package engine

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/flint/flint/internal/data/batch"
)

// ConcurrentFunc is a func of the user's that may run for several records at once.
type ConcurrentFunc struct {
	// Limit is the most calls that may be in flight.
	Limit int
	// Call sets the zero value at result. The record is its own.
	Call func(record, result batch.Ref) error
	// Interrupt tells the calls in flight that their results are not wanted.
	Interrupt func()
}

// windowPerCall times the limit is how many records may have been started and not yet passed on. With no room
// beyond the calls in flight, one slow call would keep all others from starting.
const windowPerCall = 4

// window is the calls whose results have not been passed on yet. Only the calls themselves run on other goroutines:
// the steps before and after it stay on the step's own.
type window struct {
	step    Step
	f       ConcurrentFunc
	records Snapshots
	out     *batch.Builder

	pending   []pendingCall // in the order of their records
	inFlight  chan struct{} // has an element for each call that is running
	running   sync.WaitGroup
	abandoned atomic.Bool // no more results are wanted, so a call's failure is of no account
}

type pendingCall struct {
	result    batch.Ref
	succeeded chan struct{} // is never closed for a call that fails, since that ends the task's context
}

// MapConcurrently passes on f's result for each record of the step before, in the order of the records.
// The first call that fails or panics fails the attempt. No call is running when it returns.
func (s Step) MapConcurrently(f ConcurrentFunc, yield Yield) error {
	parent := s.Parent(0).ReadAhead()
	w := &window{
		step: s, f: f, records: s.Snapshots(parent.Type()), out: s.UserRecords(yield),
		inFlight: make(chan struct{}, f.Limit),
	}
	defer w.abandon()
	if err := parent.EachRecord(w.add); err != nil {
		return err
	}
	for len(w.pending) > 0 {
		select {
		case <-w.pending[0].succeeded:
			if err := w.passOnOldest(); err != nil {
				return err
			}
		case <-s.Task.Context.Done():
			return context.Cause(s.Task.Context)
		}
	}
	return w.out.Flush()
}

// add starts the call for a record once there is room for it, and meanwhile passes on the results that are due.
func (w *window) add(record batch.Ref) error {
	for {
		// A nil channel is never ready, which leaves its case out of the select.
		var oldest, room chan struct{}
		if len(w.pending) > 0 {
			oldest = w.pending[0].succeeded
		}
		if len(w.pending) < windowPerCall*w.f.Limit && !isClosed(oldest) {
			room = w.inFlight
		}
		select {
		case <-oldest:
			if err := w.passOnOldest(); err != nil {
				return err
			}
		case room <- struct{}{}:
			return w.start(record)
		case <-w.step.Task.Context.Done():
			return context.Cause(w.step.Task.Context)
		}
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (w *window) start(record batch.Ref) error {
	// The room may be that of a call which has just failed.
	if err := context.Cause(w.step.Task.Context); err != nil {
		return err
	}
	own := w.records.typ.New()
	if err := w.records.Copy(own, record); err != nil { // its maker may reuse its memory
		return err
	}
	call := pendingCall{result: w.step.Type().New(), succeeded: make(chan struct{})}
	w.pending = append(w.pending, call)
	w.running.Go(func() {
		defer func() { <-w.inFlight }()
		w.run(own, call)
	})
	return nil
}

// run is the bottom of a call's stack. A panic that got past it would end the process.
func (w *window) run(record batch.Ref, call pendingCall) {
	var err error
	returned := false
	defer func() {
		recovered := recover()
		switch {
		case w.abandoned.Load():
		case recovered != nil:
			w.step.Task.recordPanic(recovered, w.step.node)
		case !returned:
			w.step.Task.record(&fault{err: errGoexit, node: w.step.node, stack: panicStack()})
		case err != nil:
			w.step.Fail(err)
		default:
			close(call.succeeded)
		}
	}()
	err = w.f.Call(record, call.result)
	returned = true
}

func (w *window) passOnOldest() error {
	result := w.pending[0].result
	w.pending[0] = pendingCall{}
	w.pending = w.pending[1:]
	t := w.step.Type()
	t.Set(w.out.Next(), result)
	// Results that refer to more than strings leave the builder one by one, and need not be measured.
	if t.Codec == nil || t.Codec.Flat() || t.LongestFromUser() == 1 {
		return w.out.Add(0)
	}
	return w.out.Add(t.Codec.Size(result))
}

// abandon ends the calls that are still in flight, as after a failure or when a later step has had enough.
func (w *window) abandon() {
	w.abandoned.Store(true)
	w.f.Interrupt()
	w.running.Wait()
}
