// Package format has what the packages csv, jsonl and parquet below it share.
//
// Each reads files into structs and saves structs as files. An exported field is a column, named as the
// field is or by its tag: `csv:"order_id"`, `json:"order_id"` or `parquet:"order_id"`. The tag "-" leaves
// a field out. Names match whatever their letter case, spaces and punctuation. A file may have more columns
// than the struct. These rules hold at every depth.
//
// A [flint.Optional], a pointer, a slice or a map can be null, and is null in a file that lacks its column.
// Money is a decimal.Decimal from Flint's package decimal, and a date is a civil.Date from cloud.google.com/go/civil.
// A field that the files lack is taken from a folder named key=value above them.
//
// The tag "flint" has options for all formats, with commas between them:
//
//	optional       every file may lack the column, and the field is then left zero
//	scale(2)       an int64 counts hundredths, so the column's 12.50 is the field's 1250
//	decimal(15:2)  Parquet's column is a DECIMAL with that precision and scale
//	path           a string is no column: a reader sets it to the full path of the row's file
package format

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/table"
)

// BadRow is a row that could not be read. Unless bad rows are kept, it is the job's error.
type BadRow struct {
	File   string
	Line   int64  // from 1; in Parquet the row's number; 0 if only Offset is known
	Offset int64  // of the row in the file's text
	Text   string // the whole row; empty in Parquet
	Column string // empty if the fault is in no one column
	Value  string
	Reason string
}

// Error says where the row is, and what is wrong with it.
func (b BadRow) Error() string {
	where := fmt.Sprintf("%s:%d", b.File, b.Line)
	if b.Line == 0 {
		where = fmt.Sprintf("%s, at byte %d", b.File, b.Offset)
	}
	if b.Column == "" {
		return fmt.Sprintf("%s: the row %.100q: %s", where, b.Text, b.Reason)
	}
	if b.Value == "" {
		return fmt.Sprintf("%s: column %s: %s", where, b.Column, b.Reason)
	}
	return fmt.Sprintf("%s: column %s is %.100q: %s", where, b.Column, b.Value, b.Reason)
}

// FolderColumns has a save put rows into folders named column=value, as Spark's partitionBy does,
// and leave those columns out of the files.
func FolderColumns(names ...string) flint.Option {
	names = slices.Clone(names)
	return flint.NewOption("FolderColumns", func(o *table.Folders) error {
		o.Names = names
		return nil
	})
}

// ReplaceFolders has a save with [FolderColumns] replace the folders to which it writes rows, and keep all the others.
// It is Spark's dynamic partition overwrite.
//
// The job may read from the same table. It must then read all the files that it replaces, or else it fails with
// [flint.ErrConflict] and changes nothing. Pass [flint.LoadID] to make such a job safe to run again.
func ReplaceFolders() flint.Option {
	return flint.NewOption("ReplaceFolders", func(m *output.Mode) error {
		m.ReplaceFolders = true
		return nil
	})
}

// Where has a reader give only the rows whose column compares so with a value. The operator is "=", "<", "<=", ">",
// ">=", or "in", which takes any number of values. Several conditions must all hold. A null or a NaN meets none.
//
// The rows are those that Filter would leave, but key=value folders that cannot match are not listed, and Parquet's row
// groups are skipped by their statistics. So a bad row among those goes unseen.
//
// The column must be a field of the struct itself. A value is converted to that field's type through its text,
// so a date may be "2026-03-05", and a field with scale(2) is compared with 12.5 and not with 1250.
func Where[V any](column, operator string, values ...V) flint.Option {
	return where(column, operator, reflect.TypeFor[V](), batch.Of(values))
}

//go:noinline
func where(column, operator string, t reflect.Type, values batch.Batch) flint.Option {
	condition, err := table.NewCondition(column, operator, columns.Plain(t), values)
	return flint.NewOption("Where", func(w *table.Where) error {
		w.Conditions = append(w.Conditions, condition)
		return err
	})
}
