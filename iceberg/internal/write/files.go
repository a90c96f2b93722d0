// Package write has tasks write a table's data files, and has the driver commit them.
//
// Tasks write straight to their files' last place, since no reader sees a file until a snapshot lists it. All the
// files of one run lie in a folder of their own, so that those which are not committed can be found and removed.
package write

import (
	"fmt"
	"reflect"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/parquetio"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/vfs"
)

// Target is what tasks know of a write. It travels to the executors.
type Target struct {
	Schema     table.Schema
	Partitions []schema.PartitionField
	Spec       int // whose fields those are

	Folder      string // resolved
	Compression string
	FileBytes   int64
	Metrics     map[int]int // by column, how much of its bounds is kept
	Committed   bool        // the load is in the table already, so only its fingerprint is wanted
}

// Result is what an attempt tells the driver.
type Result struct {
	Files       []File
	Fingerprint load.Fingerprint
}

// File is a data file that an attempt has finished.
type File struct {
	Name        string // in the run's folder
	Spec        int
	Partition   string // its key
	Rows, Bytes int64
	Offsets     []int64
	Columns     []Column
}

// Bind returns the shape of rows of a type, and what gives each its partition.
func (t Target) Bind(row reflect.Type) (*columns.Shape, schema.Partitioner, error) {
	shape, err := t.Schema.Shape(row)
	if err == nil {
		err = parquetio.Format{}.Check(shape.Fields)
	}
	if err != nil {
		return nil, nil, err
	}
	partitioner, err := schema.NewPartitioner(t.Partitions, shape)
	return shape, partitioner, err
}

// Write writes a task's rows. Those of one of the table's partitions must come together.
func (t Target) Write(files vfs.Files, task *connector.Task, row reflect.Type, fill func(*batch.Builder) error) (Result, error) {
	shape, partitioner, err := t.Bind(row)
	if err != nil {
		return Result{}, err
	}
	a := &attempt{Target: t, files: files, task: task, row: shape}
	feed := output.Fingerprinted(table.FeedOf(shape.Type, fill), shape.Type, &a.Fingerprint)
	if t.Committed {
		err = feed(func(batch.Batch) error { return nil })
		return a.Result, err
	}
	var key output.Key
	if len(partitioner) > 0 {
		key = partitioner.Append
	}
	err = output.EachFile(feed, key, func(rows output.File) error { return a.write(t.Spec, rows.Key, rows) })
	return a.Result, err
}

type attempt struct {
	Target
	Result
	files vfs.Files
	task  *connector.Task
	row   *columns.Shape
}

func (a *attempt) write(spec int, partition string, rows output.File) error {
	// The order of the names is that of the rows, and a reader keeps it.
	name := fmt.Sprintf("%06d-%05d-%d.parquet", a.task.Partition, len(a.Files), a.task.ID)
	out, err := a.files.Create(vfs.Join(a.Folder, name))
	if err != nil {
		return err
	}
	var summary parquetio.Summary
	bytes, err := output.WritePart(out, "", a.FileBytes, func(part *output.Part) (err error) {
		summary, err = parquetio.Format{Compression: a.Compression}.WriteStored(part, a.row.Fields, rows.Feed(part))
		return err
	})
	if a.task.Bytes += bytes; err != nil {
		return err
	}
	file := File{Name: name, Spec: spec, Partition: partition, Rows: summary.Rows, Bytes: bytes, Offsets: summary.Offsets}
	for _, column := range summary.Columns {
		if kept := a.Metrics[column.Column.ID]; kept != noMetrics {
			file.Columns = append(file.Columns, metricsOf(column, kept))
		}
	}
	a.Files = append(a.Files, file)
	return nil
}
