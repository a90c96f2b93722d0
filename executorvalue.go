package flint

import (
	"context"
	"errors"

	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/plan"
	"github.com/flint/flint/internal/ship"
)

// ExecutorValue is a value that each executor makes for itself and shares among its tasks, such as a client,
// a pool of connections or a model. It is a small handle for funcs to capture, in place of a value that cannot travel.
type ExecutorValue[T any] struct{ ref *ship.Ref }

// NewExecutorValue declares a value that open makes on each executor, when the first task there starts a func
// that has captured the handle. Other tasks wait for that call. Under a local master, the driver is the one executor.
// open and close travel as any func does, and may capture other executor values.
//
// If open returns an error or panics, the attempt fails and the next task calls open again. An error that is
// [Permanent] fails the job at once. ctx ends early if the task that called open is killed or fails during the call.
// Otherwise it lasts until the value has been closed, so the value may keep it.
//
// close may be nil. It is called once for each value that was made: when the application ends, or earlier
// if the program can no longer reach the handle nor an RDD that uses it. Its error is logged. It should take well
// under a second, after which an executor process may be killed. An executor that is lost, or that dynamic allocation
// removes, may close nothing, so do not rely on close to write results.
//
// The value's memory does not count against the executor's budget.
func NewExecutorValue[T any](sc *Context, open func(ctx context.Context) (T, error), close func(T) error) ExecutorValue[T] {
	var argErr error
	if open == nil {
		argErr = errors.New("the func that makes the value is nil")
	}
	return ExecutorValue[T]{newExecutorValue(sc, valueFuncs[T]{open, close}, argErr)}
}

func newExecutorValue(sc *Context, funcs engine.Opener, argErr error) *ship.Ref {
	const name = "NewExecutorValue"
	recipe := engine.ResourceRecipe{Opener: funcs, Site: plan.Called(name).Site}
	return plan.NewVariable(name, sc.application(), notInTask{}, recipe, argErr)
}

// Value returns the executor's value. Its tasks all use it at once, so it must be safe for concurrent use.
// Value works on any goroutine of a task, and panics on the driver.
func (v ExecutorValue[T]) Value() T {
	checkInTask(v.ref)
	return *plan.LocalOf[*T](v.ref)
}

// notInTask is what an executor value's handle stands for on the driver.
type notInTask struct{}

func checkInTask(ref *ship.Ref) {
	if ref == nil || ref.Local == (notInTask{}) {
		panic(engine.Abort{Err: engine.Permanentf("an executor value can be used only in a task, by a func that captured it: " +
			"make it with NewExecutorValue, and keep it in a local variable and not in a package-level one")})
	}
}

// valueFuncs is what executors get of an executor value.
type valueFuncs[T any] struct {
	open  func(context.Context) (T, error)
	close func(T) error
}

func (f valueFuncs[T]) Open(ctx context.Context) (pointer any, err error) {
	value, err := f.open(ctx)
	return &value, err
}

func (f valueFuncs[T]) Close(pointer any) error {
	value, _ := pointer.(*T)
	if f.close == nil {
		return nil
	}
	return f.close(*value)
}
