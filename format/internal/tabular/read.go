// Package tabular makes RDDs and saves of the tables in package table. It is the formats' only generic code.
package tabular

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
	"github.com/flint/flint/format"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/task"
)

// Table describes what to read.
type Table struct {
	table.Query
	Name    string
	Context *flint.Context
	Paths   []string
	Options connector.ReadOptions
	Err     error // in the options
	// Survey, if set, fills in what each split needs to know of those before it.
	Survey func(ctx context.Context, splits []*table.Split) error
}

// Read returns the rows, of which a bad one fails the job.
func Read[T any](t Table) flint.RDD[T] {
	return flint.Read(t.Context, source[T]{newListing(t, reflect.TypeFor[T]()), reader[T]{good: goodRows{t.Query, false}}})
}

// ReadKeepingBad returns the good rows and the bad. Both have the same listing, and so see the same files.
func ReadKeepingBad[T any](t Table) (flint.RDD[T], flint.RDD[format.BadRow]) {
	shared := newListing(t, reflect.TypeFor[T]())
	good := flint.Read(t.Context, source[T]{shared, reader[T]{good: goodRows{t.Query, true}}})
	return good, flint.Read(t.Context, source[format.BadRow]{shared, badRows[T]{t.Query}})
}

// listing is a table's splits, once they have been listed.
type listing struct {
	table Table
	row   reflect.Type

	mu      sync.Mutex
	listed  bool
	splits  []connector.Split[[]table.Split]
	origins []connector.Origin
}

//go:noinline
func newListing(t Table, row reflect.Type) *listing {
	t.Paths = slices.Clone(t.Paths)
	return &listing{table: t, row: row}
}

func (l *listing) Name() string { return l.table.Name }

func (l *listing) get(ctx context.Context, job connector.ReadJob) (_ []connector.Split[[]table.Split], err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.listed {
		l.splits, err = l.list(ctx, job)
		l.listed = err == nil
	}
	return l.splits, err
}

func (l *listing) list(ctx context.Context, job connector.ReadJob) ([]connector.Split[[]table.Split], error) {
	t := l.table
	if t.Err != nil {
		return nil, t.Err
	}
	in := textfile.Input{Paths: t.Paths, MinPartitions: t.Options.Partitions, Parallelism: job.Parallelism}
	files := vfs.For(ctx, job.Settings)
	tasks, err := t.Plan(files, in, l.row)
	if err != nil {
		return nil, err
	}
	l.origins = t.Origins(files, t.Paths, l.row, tasks)
	if t.Survey == nil {
		return tasks, nil
	}
	var all []*table.Split
	for _, run := range tasks {
		for i := range run.Value {
			all = append(all, &run.Value[i])
		}
	}
	return tasks, t.Survey(ctx, all)
}

// source is a connector.Source.
type source[R any] struct {
	*listing
	reader connector.Reader[R, []table.Split]
}

func (s source[R]) Plan(ctx context.Context, job connector.ReadJob) (connector.ReadPlan[R, []table.Split], error) {
	splits, err := s.get(ctx, job)
	if err != nil {
		return connector.ReadPlan[R, []table.Split]{}, err
	}
	return connector.ReadPlan[R, []table.Split]{
		Splits: splits, Reader: s.reader, Repeatability: connector.SameOrder, Origins: s.origins,
	}, nil
}

// reader is an engine.BatchReader.
type reader[T any] struct {
	connector.Reader[T, []table.Split] // nil, since the engine calls ReadBatches in its place
	good                               goodRows
}

func (r reader[T]) ReadBatches(s engine.Step, splits []table.Split, yield engine.Yield) error {
	return r.good.read(s, splits, yield)
}

type goodRows struct {
	query   table.Query
	keepBad bool
}

//go:noinline
func (r goodRows) read(s engine.Step, splits []table.Split, yield engine.Yield) error {
	out := table.Output{
		Metrics: s.Task.Metrics,
		Good:    yield,
		Bad: func(bad table.BadRow) error {
			if r.keepBad {
				return nil
			}
			return connector.Permanent(fmt.Errorf("%w; to set such rows aside, use ReadKeepingBad", format.BadRow(bad)))
		},
	}
	return s.ReadFiles(func(ctx context.Context) error {
		return r.query.Read(vfs.Files{Context: ctx, Settings: s.Task.Settings()}, splits, s.Type().Reflect, out)
	})
}

type badRows[T any] struct{ query table.Query }

func (r badRows[T]) Read(ctx context.Context, t *connector.Task, splits []table.Split, yield func(format.BadRow) bool) error {
	return readBad(vfs.For(ctx, t.Settings), r.query, reflect.TypeFor[T](), splits, yield)
}

//go:noinline
func readBad(files vfs.Files, q table.Query, row reflect.Type, splits []table.Split, yield func(format.BadRow) bool) error {
	return task.IgnoreStop(q.Read(files, splits, row, table.Output{
		Metrics: new(task.Metrics),
		Good:    func(batch.Batch) error { return files.Context.Err() },
		Bad:     func(bad table.BadRow) error { return engine.StopUnless(yield(format.BadRow(bad))) },
	}))
}
