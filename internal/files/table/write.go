package table

import (
	"iter"
	"reflect"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/output"
)

// Folders is the columns by which a save puts rows into folders.
type Folders struct{ Names []string }

// Target is how a task writes its rows.
type Target struct {
	Format  Format
	Ending  string
	Options connector.SaveOptions
	Folders Folders
}

// Columns returns what gives a row of a type its folder, and the columns that are left for the files.
func (t Target) Columns(row reflect.Type) (*Folderer, []columns.Column, error) {
	shape, err := columns.ShapeOf(row, t.Format.Tag())
	if err != nil {
		return nil, nil, err
	}
	folderer, inFiles, err := NewFolderer(shape.Fields, t.Folders.Names)
	if err == nil {
		err = t.Format.Check(inFiles)
	}
	return folderer, inFiles, err
}

// Write writes the rows that fill puts into a builder, and flushes. Those of one folder must come together.
func (t Target) Write(attempt *output.Attempt, row reflect.Type, fill func(*batch.Builder) error) error {
	folderer, inFiles, err := t.Columns(row)
	if err != nil {
		return err
	}
	typ := batch.TypeOf(row)
	e := output.Encoding{Type: typ, Ending: t.Ending, Compression: t.Options.Compression}
	e.Fill = func(part *output.Part, feed Feed) error { return t.Format.Write(part, inFiles, feed) }
	if len(t.Folders.Names) > 0 {
		e.Folder = folderer.Append
	}
	return attempt.WriteRows(e, FeedOf(typ, fill))
}

// FeedOf returns the rows that fill puts into a builder.
func FeedOf(t *batch.Type, fill func(*batch.Builder) error) Feed {
	return func(add func(batch.Batch) error) error {
		builder := batch.NewBuilder(t, t.LongestFromUser(), new(batch.Flag), add)
		if err := fill(builder); err != nil {
			return err
		}
		return builder.Flush()
	}
}

// Fill returns a func that puts rows into a builder. It is the one generic loop of a save.
func Fill[T any](rows iter.Seq[T]) func(*batch.Builder) error {
	return func(builder *batch.Builder) (err error) {
		rows(func(row T) bool {
			if batch.Put(builder, row) {
				err = builder.Flush()
			}
			return err == nil
		})
		return err
	}
}
