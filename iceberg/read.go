package iceberg

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/scan"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/files/vfs"
)

// Read makes an RDD of a table's rows, without those that have been deleted. The RDD takes the snapshot that is
// current at its first action, and keeps it whatever is committed later.
//
// T may have fewer fields than the table has columns. It goes by the columns' present names, and finds them in older
// files by their ids. A column that was added later is null in those files.
//
// It takes [AtSnapshot], [AsOf], [AppendedAfter], [flint.Partitions] and format.Where, by which it skips files without
// opening them.
func Read[T any](t Table, opts ...flint.Option) flint.RDD[T] {
	return flint.Read(t.sc, source[T]{t.listing(reflect.TypeFor[T](), opts)})
}

// AtSnapshot has [Read] give the table as it was at a snapshot. T may have the names that the columns had then,
// or those that they have now.
func AtSnapshot(id int64) flint.Option {
	return selection("AtSnapshot", func(s *scan.Selection) { s.Snapshot = &id })
}

// AsOf is [AtSnapshot] for the snapshot that was current at a time.
func AsOf(t time.Time) flint.Option {
	return selection("AsOf", func(s *scan.Selection) { s.AsOf = &t })
}

// AppendedAfter has [Read] give only the rows that were appended after a snapshot, up to the current one or to that of
// [AtSnapshot]. An id of 0 stands for the empty table. As in Spark, what other commits have replaced, deleted or
// compacted plays no part. A [ReplacePartitions] that found no rows to remove counts as an append.
func AppendedAfter(id int64) flint.Option {
	return selection("AppendedAfter", func(s *scan.Selection) { s.After = &id })
}

func selection(name string, set func(*scan.Selection)) flint.Option {
	return flint.NewOption(name, func(s *scan.Selection) error {
		set(s)
		return nil
	})
}

// listing is the part of a source that does not depend on the type of its rows.
type listing struct {
	at      catalog.Address
	request scan.Request
	err     error // in the options
}

//go:noinline
func (t Table) listing(row reflect.Type, opts []flint.Option) *listing {
	l := &listing{at: t.at, request: scan.Request{Row: row}}
	l.err = flint.ApplyOptions(opts, &l.request.Selection, &l.request.Where, &l.request.Options)
	return l
}

func (*listing) Name() string { return "iceberg.Read" }

func (l *listing) plan(ctx context.Context, job connector.ReadJob) (p scan.Plan, err error) {
	if l.err != nil {
		return p, l.err
	}
	files := vfs.For(ctx, job.Settings)
	_, current, err := catalog.Load(files, l.at)
	if err == nil {
		p, err = l.request.Plan(files, current, job.Parallelism)
	}
	if err != nil {
		err = fmt.Errorf("the table %q: %w", l.at.Name, err)
	}
	return p, err
}

type source[T any] struct{ *listing }

func (s source[T]) Plan(ctx context.Context, job connector.ReadJob) (connector.ReadPlan[T, []scan.Split], error) {
	p, err := s.plan(ctx, job)
	return connector.ReadPlan[T, []scan.Split]{
		Splits: p.Splits, Reader: reader[T]{scan: p.Reader}, Repeatability: connector.SameOrder, Origins: []connector.Origin{p.Origin},
	}, err
}

// reader is an engine.BatchReader, as the formats' are.
type reader[T any] struct {
	connector.Reader[T, []scan.Split] // nil, since the engine calls ReadBatches in its place
	scan                              scan.Reader
}

func (r reader[T]) ReadBatches(s engine.Step, splits []scan.Split, yield engine.Yield) error {
	return s.ReadFiles(func(ctx context.Context) error {
		return r.scan.Read(vfs.Files{Context: ctx, Settings: s.Task.Settings()}, splits, s.Type().Reflect, s.Task.Metrics, yield)
	})
}
