package driver

import (
	"context"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/flint/flint/internal/model/event"
)

// signalLag is how long a signal is given to reach another part of the process.
const signalLag = 100 * time.Millisecond

var signalNames = map[syscall.Signal]string{syscall.SIGINT: "SIGINT", syscall.SIGTERM: "SIGTERM"}

// signals is shared by the process's drivers, because a signal must be raised again only once.
var signals = signalWatcher{drivers: map[*Driver]struct{}{}}

// signalWatcher cleans up before SIGINT or SIGTERM ends the process.
type signalWatcher struct {
	// mu is held while a signal is handled. Actions and Close pass through it before they return,
	// so that the program does not exit in the middle of the clean-up, nor with another status.
	mu       sync.Mutex
	drivers  map[*Driver]struct{}
	incoming chan os.Signal // nil while nothing is watched for
}

func (w *signalWatcher) watch(d *Driver) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drivers[d] = struct{}{}
	if w.incoming != nil {
		return
	}
	incoming := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if !signal.Ignored(sig) { // as in a shell's background job
			signal.Notify(incoming, sig)
		}
	}
	w.incoming = incoming
	go func() {
		if sig, ok := <-incoming; ok {
			w.handle(sig.(syscall.Signal))
		}
	}()
}

func (w *signalWatcher) forget(d *Driver) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.drivers, d)
	if len(w.drivers) == 0 {
		w.stopListening()
	}
}

func (w *signalWatcher) stopListening() {
	if w.incoming != nil {
		signal.Stop(w.incoming)
		close(w.incoming)
		w.incoming = nil
	}
}

func (w *signalWatcher) waitForHandler() {
	w.mu.Lock()
	defer w.mu.Unlock()
}

func (w *signalWatcher) handle(sig syscall.Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopListening() // so a second signal acts at once, and the janitor's guards clean up
	drivers := slices.Collect(maps.Keys(w.drivers))
	if caughtByProgram(drivers, sig) {
		return
	}
	var stopping sync.WaitGroup
	for _, d := range drivers {
		d.judge.settle(verdict{event.Killed, "its driver received " + signalNames[sig]})
		stopping.Go(func() { _ = d.stop(ErrInterrupted) }) // Close reports the error
	}
	stopping.Wait()
	_ = syscall.Kill(os.Getpid(), sig) // a process may always signal itself
	time.Sleep(signalLag)              // only a program that catches the signal gets past this
}

// caughtByProgram reports whether signal.NotifyContext turned sig into the end of a context that
// a driver was given. Such a program ends in its own way, and may run more jobs first.
// Go offers no way to ask whether anybody else listens for a signal.
func caughtByProgram(drivers []*Driver, sig os.Signal) bool {
	for deadline := time.Now().Add(signalLag); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		mayStillEnd := false
		for _, d := range drivers {
			for _, ctx := range d.contexts.all() {
				cause := context.Cause(ctx)
				if cause != nil && cause.Error() == sig.String()+" signal received" {
					return true
				}
				mayStillEnd = mayStillEnd || cause == nil && ctx.Done() != nil
			}
		}
		if !mayStillEnd {
			break
		}
	}
	return false
}

// programContexts holds the contexts through which a program may be catching signals.
type programContexts struct {
	start     context.Context
	latestJob atomic.Pointer[context.Context]
}

func (c *programContexts) note(ctx context.Context) {
	if ctx.Done() != nil {
		c.latestJob.Store(&ctx)
	}
}

func (c *programContexts) all() []context.Context {
	if latest := c.latestJob.Load(); latest != nil {
		return []context.Context{c.start, *latest}
	}
	return []context.Context{c.start}
}
