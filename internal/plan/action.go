package plan

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/driver"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/scheduler/dag"
)

type (
	// PoolKey is the context key of the name of an action's pool.
	PoolKey struct{}
	// GroupKey is the context key of the name of an action's job group.
	GroupKey struct{}
	// DescriptionKey is the context key of the description of an action's jobs.
	DescriptionKey struct{}
)

// Action is one call of an action, which runs one job or several in a row.
type Action struct {
	Origin
	Context context.Context
	App     *App
	RDD     *lineage.RDD

	// Escapes says that a task's work leaves the driver's hands as soon as it is done,
	// so that it cannot be withdrawn if a rerun gives other rows.
	Escapes    bool
	generation dag.Generation // of the last job
	Ledger     *driver.Ledger // if set, it records the attempts

	choices []lineage.Choice // how RDD was adapted
}

// NewAction checks an action on n, with the errors in its own arguments. It touches no file and runs no job,
// so the caller is left to resolve its RDD.
func NewAction(ctx context.Context, name string, n *Node, argErrs ...error) (*Action, error) {
	a := &Action{Origin: Called(name), Context: ctx}
	switch {
	case n == nil:
		return nil, a.WithCallSite(errZeroRDD)
	case n.DeferredErr != nil:
		n.App.noteError(n.DeferredErr)
		return nil, n.DeferredErr
	case engine.InTask(ctx):
		return nil, a.WithCallSite(
			engine.Permanentf("an action works on the driver only, not inside a task: join the RDDs, or collect this one first"),
		)
	}
	a.App = n.App
	return a, a.WithCallSite(errors.Join(argErrs...))
}

// WithCallSite is Origin's, for an error that the action returns. The error counts towards the application's outcome.
func (a *Action) WithCallSite(err error) error {
	err = a.Origin.WithCallSite(err)
	a.App.noteError(err)
	return err
}

// ActionError is WithCallSite for an action on n that finds a fault outside its jobs, such as in their results.
func ActionError(name string, n *Node, err error) error {
	err = Called(name).WithCallSite(err)
	if n != nil {
		n.App.noteError(err)
	}
	return err
}

// RunAll feeds every partition into sink, and returns the tasks' results in partition order.
func (a *Action) RunAll(sink engine.Sink) ([][]byte, error) {
	return a.Run(sink, Span(0, a.RDD.Partitions))
}

// Run is RunAll for the given partitions. Its error lacks the call site.
func (a *Action) Run(sink engine.Sink, partitions []int) ([][]byte, error) {
	parcel, err := Pack(sink)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(parcel) // and with it the shared variables that the sink names
	results := make([][]byte, len(partitions))
	done, err := a.submit(driver.Job{
		Job: dag.Job{
			RDD: a.RDD, Partitions: partitions, Action: engine.SinkCode(a.Name, a.Site, parcel),
			Retractable: !a.Escapes, Continues: a.generation, Choices: a.choices,
		},
		Ledger: a.Ledger,
		OnResult: func(index int, value []byte) error {
			results[index] = value
			return nil
		},
	})
	a.generation = done.Generation
	return results, err
}

// submit runs a job in the action's name, pool and group.
func (a *Action) submit(job driver.Job) (driver.Completion, error) {
	job.Name, job.Site = a.Name, a.Site
	job.Pool, _ = a.Context.Value(PoolKey{}).(string)
	job.Group, _ = a.Context.Value(GroupKey{}).(string)
	job.Description, _ = a.Context.Value(DescriptionKey{}).(string)
	defer a.App.cleaner.sweepIfDue()
	defer runtime.KeepAlive(job.RDD)
	done, err := a.App.Driver.RunJob(a.Context, job)
	return done, a.App.publicError(err)
}

// Collect runs one job, whose tasks each return records of the given type, and joins these in partition order.
func (a *Action) Collect(t *batch.Type, sink engine.Sink, partitions []int) (batch.Batch, error) {
	results, err := a.Run(sink, partitions)
	if err != nil {
		return batch.Batch{}, err
	}
	records, err := engine.DecodeLists(t, results)
	if err != nil {
		return batch.Batch{}, fmt.Errorf("decoding the results: %w", err)
	}
	return records, nil
}

// Gather is Collect for a caller that knows the type.
func Gather[R any](a *Action, sink engine.Sink, partitions []int) ([]R, error) {
	records, err := a.Collect(engine.TypeFor[R](), sink, partitions)
	return batch.Slice[R](records), err
}

// Span returns the numbers from start up to end.
func Span(start, end int) []int {
	numbers := make([]int, end-start)
	for i := range numbers {
		numbers[i] = start + i
	}
	return numbers
}
