package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/flint/flint/internal/data/codec"
	"github.com/flint/flint/internal/data/frame"
	"github.com/flint/flint/internal/data/shuffle"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/ship"
)

var errCommitDenied = errors.New("another attempt has the right to commit this partition")

// Permanentf returns a new permanent error.
func Permanentf(format string, args ...any) error {
	return &task.PermanentError{Err: fmt.Errorf(format, args...)}
}

// Abort is the value of a panic that takes an error through user code, such as a loop
// over records, which has no other way to learn that its input has failed.
type Abort struct{ Err error }

func (a Abort) Error() string { return a.Err.Error() }
func (a Abort) Unwrap() error { return a.Err }

// fault is the first thing that went wrong in an attempt. It is kept on the task,
// so user code that wraps or swallows an error cannot disguise it.
type fault struct {
	err   error
	node  int
	stack string   // of a panic
	files []string // whose rows were under way at a panic
}

// Fail fails the attempt in the step's name.
func (s Step) Fail(err error) { s.Task.record(&fault{err: err, node: s.node}) }

func (t *Task) record(f *fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault == nil {
		if f.stack != "" {
			f.files = t.filesAt(f.node)
		}
		t.fault = f
		t.stop(f.err)
		t.stopped.Set()
	}
}

func (t *Task) catchPanic() { t.recordPanic(recover(), t.active) }

// recordExit fails the attempt for code on this strand that did not return: it panicked, or else ended its goroutine.
func (t *Task) recordExit(recovered any) {
	if recovered == nil {
		t.record(&fault{err: errGoexit, node: t.active, stack: panicStack()})
	}
	t.recordPanic(recovered, t.active)
}

func (t *Task) recordPanic(recovered any, node int) {
	switch p := recovered.(type) {
	case nil:
	case Abort:
		t.record(&fault{err: p.Err, node: node})
	case *codec.Error:
		t.record(&fault{err: p, node: node})
	case error:
		t.record(&fault{err: fmt.Errorf("panic: %w", p), node: node, stack: panicStack()})
	default:
		t.record(&fault{err: fmt.Errorf("panic: %v", p), node: node, stack: panicStack()})
	}
}

// ownFrames matches a run of the pipeline's frames that follows another frame.
var ownFrames = sync.OnceValue(func() *regexp.Regexp {
	api, _, _ := strings.Cut(reflect.TypeFor[Task]().PkgPath(), "/internal/")
	own := regexp.QuoteMeta(api) + `(/internal/exec/\w+|/internal/data/batch)?`
	return regexp.MustCompile(`(\n\t.*\n)(` + own + `\..*\n\t.*\n)+`)
})

// panicStack returns the stack from the panic down to where the task began, without the pipeline's own frames.
func panicStack() string {
	stack := string(debug.Stack())
	if _, below, ok := strings.Cut(stack, "\npanic("); ok {
		_, below, _ = strings.Cut(below, "\n\t")
		_, stack, _ = strings.Cut(below, "\n")
	}
	if end := strings.Index(stack, "/engine.(*Task).run("); end >= 0 {
		stack = stack[:strings.LastIndexByte(stack[:end], '\n')+1]
	}
	return ownFrames().ReplaceAllString(stack, "$1")
}

// conclude gives the outcome of an attempt that has returned. killed is the executor's context for it.
func (t *Task) conclude(killed context.Context) task.Outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outcome.Metrics.Add(&t.joined)
	outcome := task.Outcome{Metrics: t.outcome.Metrics}
	if t.reportsValue {
		outcome.Value = t.outcome.Value
	}
	switch {
	case killed.Err() != nil:
		// User code may have seen the kill and returned early, so even a success may be partial.
		outcome.Ending = task.Killed
	case t.fault == nil:
		return t.outcome
	case errors.Is(t.fault.err, errCommitDenied):
		outcome.Ending = task.CommitDenied
	default:
		if fetch, ok := errors.AsType[*shuffle.FetchError](t.fault.err); ok {
			outcome.Ending, outcome.Fetch = task.FetchFailed, &fetch.FetchFailure
		} else {
			outcome.Ending, outcome.Failure = task.Failed, t.fault.describe(t.stage)
		}
	}
	return outcome
}

func (f *fault) describe(s *stage) *task.Failure {
	_, marked := errors.AsType[*task.PermanentError](f.err)
	_, unencodable := errors.AsType[*codec.Error](f.err)
	failure := &task.Failure{
		Message:   fmt.Sprint(f.err), // fmt survives an Error method that panics
		Stack:     f.stack,
		Site:      s.nodes[f.node].label(),
		Permanent: marked || unencodable || errors.Is(f.err, frame.ErrRecordTooLarge),
		Cause:     packCauses(f.err),
	}
	if len(f.files) > 0 {
		failure.Message += " (while reading " + strings.Join(f.files, " and ") + ")"
	}
	if request, ok := errors.AsType[*task.RetryAfterError](f.err); ok {
		failure.RetryAfter = request.Pause
	}
	return failure
}

// maxCause bounds what a failure carries besides its text.
const maxCause = 64 << 10

// packCauses packs the outermost errors within err that can travel.
func packCauses(err error) []byte {
	var causes []error
	for queue := []error{err}; len(queue) > 0; queue = queue[1:] {
		if parcel, refusal := ship.PackErrors(queue[:1]); refusal == nil && len(parcel.Bytes()) <= maxCause {
			causes = append(causes, queue[0])
			continue
		}
		switch wrapper := queue[0].(type) { //nolint:errorlint // this is the walk itself
		case interface{ Unwrap() error }:
			queue = append(queue, wrapper.Unwrap())
		case interface{ Unwrap() []error }:
			queue = append(queue, wrapper.Unwrap()...)
		}
	}
	parcel, refusal := ship.PackErrors(causes)
	if refusal != nil {
		return nil
	}
	return parcel.Bytes()
}

// Cause returns what could travel of a task's error, or nil.
func Cause(f *task.Failure) error {
	parcel, err := ship.Load(f.Cause)
	if err != nil {
		return nil //nolint:nilerr // the failure's text says it all
	}
	causes, _ := ship.Open[[]error](parcel, nil)
	return errors.Join(causes...)
}
