package driver

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/model/event"
)

// errKilledOnPage is why a job was cancelled by the button on its page.
var errKilledOnPage = fmt.Errorf("%w on the web page", context.Canceled)

// verdict is how an application ended, or would have if it ended now.
type verdict struct {
	outcome event.Outcome
	reason  string
}

// verdictOf returns that of an application whose last action returned err.
func verdictOf(err error) verdict {
	reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "flint: "), "\n") // a stack may follow
	reason = conf.RedactText(reason)
	switch {
	case wasKilled(err), errors.Is(err, errKilledOnPage), errors.Is(err, ErrInterrupted), isSignal(err):
		return verdict{event.Killed, reason}
	case errors.Is(err, context.Canceled):
		// The program may have had enough, or may have met an error of its own.
		return verdict{event.Unknown, reason}
	}
	return verdict{event.Failed, reason}
}

// outcomeOf is verdictOf for a backend.
func outcomeOf(err error) (event.Outcome, string) {
	v := verdictOf(err)
	return v.outcome, v.reason
}

func wasKilled(err error) bool {
	_, killed := errors.AsType[backend.KilledError](err)
	return killed
}

// isSignal recognises the cause that signal.NotifyContext gives, which has no exported type.
func isSignal(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), " signal received")
}

// judge works out an application's outcome from those of its actions, because a driver never learns the program's
// exit status. An error stands until a job that started after it has succeeded: the program has then dealt with it.
type judge struct {
	killed atomic.Pointer[verdict]

	mu        sync.Mutex
	running   int // jobs
	errors    int // counts them, so that a job can tell whether one came while it ran
	standing  *verdict
	final     *verdict
	published verdict          // the outcome so far, as the log and the backend last heard it
	informed  backend.Informed // may be nil

	// log is told of the outcome so far, and closes its channel once that is stored.
	log    func(verdict) <-chan struct{}
	logged <-chan struct{} // of the last call of log, or nil
}

// jobStarted returns the func to call with the job's error.
func (j *judge) jobStarted() (ended func(error)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.running++
	errorsBefore := j.errors
	if j.standing != nil {
		j.changed(verdict{}) // the program has gone on, so that error would not explain a crash from here on
	}
	return func(err error) {
		j.jobEnded(errorsBefore, err)
		if err != nil {
			j.awaitLog()
		}
	}
}

func (j *judge) jobEnded(errorsBefore int, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.running--
	switch {
	case err != nil:
		j.noteLocked(verdictOf(err))
	case j.standing != nil && j.errors == errorsBefore:
		j.standing = nil // jobStarted has withdrawn it
	}
}

func (j *judge) note(v verdict) {
	defer j.awaitLog()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.noteLocked(v)
}

func (j *judge) noteLocked(v verdict) {
	j.errors++
	// A program often answers one job's failure by cancelling the others.
	if j.standing == nil || v.outcome != event.Unknown {
		j.standing = &v
	}
	j.changed(*j.standing)
}

// awaitLog waits, within reason, until an error is in the event log, because a program often exits as soon as
// an action has failed. It holds no lock meanwhile, so a slow store delays no other job.
func (j *judge) awaitLog() {
	j.mu.Lock()
	logged := j.logged
	j.mu.Unlock()
	if logged == nil {
		return
	}
	select {
	case <-logged:
	case <-time.After(patience):
	}
}

func (j *judge) changed(v verdict) {
	if v == j.published || j.final != nil {
		return
	}
	j.published = v
	j.logged = j.log(v)
	j.inform(v)
}

func (j *judge) inform(v verdict) {
	if j.informed != nil {
		j.informed.SetOutcome(v.outcome, v.reason)
	}
}

// reportTo has a backend told of the outcome, if it wants to be.
func (j *judge) reportTo(b backend.Backend) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.informed, _ = b.(backend.Informed)
}

// settle fixes the outcome. Only its first call counts.
func (j *judge) settle(v verdict) verdict {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.final == nil {
		if killed := j.killed.Load(); killed != nil {
			v = *killed
		}
		j.inform(v)
		j.final = &v
	}
	return *j.final
}

// kill overrules all else. It takes no lock, because the backend that calls it may hold the one that SetOutcome needs.
func (j *judge) kill(v verdict) { j.killed.CompareAndSwap(nil, &v) }

// byActions returns the verdict for a program that closes its context now.
func (j *judge) byActions() verdict {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.standing != nil:
		return *j.standing
	case j.running > 0:
		return verdict{event.Unknown, "the program closed its context with " + human.Plural(j.running, "job") + " running"}
	}
	return verdict{outcome: event.Succeeded}
}

// verdictAtClose must be called on the goroutine that called Close.
func (d *Driver) verdictAtClose() verdict {
	if isPanicking() {
		return verdict{event.Failed, "the program panicked"}
	}
	for _, ctx := range d.contexts.all() {
		if cause := context.Cause(ctx); isSignal(cause) {
			return verdict{event.Killed, "the program stopped: " + cause.Error()}
		}
	}
	return d.judge.byActions()
}

// isPanicking reports whether a panic is running the caller as a deferred call. Unlike recover, it leaves the panic be.
func isPanicking() bool {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Function == "runtime.gopanic" {
			return true
		}
	}
	return false
}

// NoteError counts an action's error towards the application's outcome, although it may have run no job.
func (d *Driver) NoteError(err error) {
	if err != nil {
		d.judge.note(verdictOf(err))
	}
}
