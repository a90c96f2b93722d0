package iceberg

import (
	"context"
	"iter"
	"reflect"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/write"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/vfs"
)

// Append adds rows to a table in one commit. Each field of T needs a column, and an optional column that has no field
// is null. Each task writes a file for each of the table's partitions that it has rows for. It takes [flint.PartSize].
//
// loadID names this load among all of the table's. To run it again, after a success or a crash at any point, leaves
// each row there once. If the id was used for other rows, Append fails with [flint.ErrLoadChanged] and adds nothing.
// That is not checked for a job that reads the table itself, since such a job sees what its first run added.
//
// If another writer commits first, the commit is made again after that one, with the same files.
func Append[T any](ctx context.Context, rows flint.RDD[T], t Table, loadID string, opts ...flint.Option) error {
	return writeLoad(ctx, rows, t, write.Request{Action: "iceberg.Append", ID: loadID}, opts)
}

// ReplacePartitions is [Append] that also removes, in the same commit, all earlier rows of the partitions to which it
// writes. In a table with no partitions, those are all its rows. With no rows to write, it removes none.
//
// It fails with [flint.ErrConflict], and changes nothing, if another writer changes one of those partitions while it
// runs. The job may read the table, to merge rows into it, and must then read all of each partition that it replaces.
func ReplacePartitions[T any](ctx context.Context, rows flint.RDD[T], t Table, loadID string, opts ...flint.Option) error {
	return writeLoad(ctx, rows, t, write.Request{Action: "iceberg.ReplacePartitions", ID: loadID, Replace: true}, opts)
}

func writeLoad[T any](ctx context.Context, rows flint.RDD[T], t Table, request write.Request, opts []flint.Option) error {
	request.Row = reflect.TypeFor[T]()
	load, err := t.newLoad(ctx, request, opts)
	if err != nil {
		return err
	}
	// Sorting by partition lets one file be open at a time, however many there are.
	if len(load.Partitions) > 0 && !load.Committed {
		rows = flint.SortWithinPartitions(rows, flint.Bind(load.Target, partitionKey[T]))
	}
	return flint.Write(ctx, rows, sink[T]{load})
}

func (t Table) newLoad(ctx context.Context, request write.Request, opts []flint.Option) (load *write.Load, err error) {
	request.Table = t.at
	err = t.act(ctx, request.Action, func(files vfs.Files) (err error) {
		if err = flint.ApplyOptions(opts, &request.Size); err == nil {
			load, err = write.NewLoad(files, request)
		}
		return err
	})
	return load, err
}

// partitionKey returns a func that gives a row's partition. A row that has none fails when it is written.
func partitionKey[T any](t write.Target) func(T) []byte {
	_, partitioner, _ := t.Bind(reflect.TypeFor[T]()) // the driver has tried it
	var row T
	var key []byte
	return func(x T) []byte {
		row = x
		key, _ = partitioner.Append(key[:0], batch.RefOf(&row))
		return key
	}
}

type sink[T any] struct{ *write.Load }

func (s sink[T]) Begin(_ context.Context, job connector.WriteJob) (connector.WritePlan[T, write.Result], error) {
	return connector.WritePlan[T, write.Result]{Writer: writer[T]{s.Target}}, s.Prepare(job)
}

type writer[T any] struct{ target write.Target }

func (w writer[T]) Write(ctx context.Context, task *connector.Task, rows iter.Seq[T]) (write.Result, error) {
	return w.target.Write(vfs.For(ctx, task.Settings), task, reflect.TypeFor[T](), table.Fill(rows))
}
