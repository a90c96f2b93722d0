package scan

import (
	"fmt"
	"reflect"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/format"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/parquetio"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/task"
)

// Reader is what a task needs to read its splits. It travels to the executors.
type Reader struct {
	Schema table.Schema
	Where  table.Where
	Keys   map[int]columns.Stored // the columns of equality deletes, by id
}

func (r Reader) query() table.Query {
	return table.Query{Format: parquetio.Format{}, Where: r.Where, Schema: &r.Schema}
}

// Read passes on the rows of some splits, as structs of a type.
func (r Reader) Read(files vfs.Files, splits []Split, row reflect.Type, metrics *task.Metrics, yield func(batch.Batch) error) error {
	out := table.Output{Metrics: metrics, Good: yield, Bad: refuseBad}
	all := deletes{files: files, keys: r.Keys}
	for len(splits) > 0 {
		// Neighbours that have no deletes share one setting up of the reader.
		run := []table.Split{splits[0].Split}
		for len(run) < len(splits) && len(splits[0].Deletes) == 0 && len(splits[len(run)].Deletes) == 0 {
			run = append(run, splits[len(run)].Split)
		}
		deleted, err := all.positionsIn(splits[0])
		if err != nil {
			return err
		}
		if out.Deleted = nil; !deleted.IsEmpty() {
			out.Deleted = func(position int64) bool { return deleted.Contains(uint64(position)) }
		}
		if err := r.query().Read(files, run, row, out); err != nil {
			return err
		}
		splits = splits[len(run):]
	}
	return nil
}

func refuseBad(bad table.BadRow) error {
	return connector.Permanent(fmt.Errorf("%w", format.BadRow(bad)))
}
