package tabular

import (
	"context"
	"errors"
	"iter"
	"reflect"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/table"
)

// Target describes what to save.
type Target struct {
	table.Target
	Name, Path string
	mode       output.Mode
	size       output.Size
}

// Apply applies the options that all saves take, and those of the format's own structs.
func (t *Target) Apply(opts []flint.Option, own ...any) error {
	return flint.ApplyOptions(opts, append(own, &t.Options, &t.Folders, &t.mode, &t.size)...)
}

// Save writes a file for each partition, or for each of its folders. optionsErr is a mistake in the options.
func Save[T any](ctx context.Context, rows flint.RDD[T], t Target, optionsErr error) error {
	save := t.save(reflect.TypeFor[T](), optionsErr)
	if t.mode.ReplaceInput {
		rows = flint.CoalesceToSize(rows, t.size.For(t.mode))
	}
	// Sorting by folder lets one file be open at a time, however many there are.
	if save.Err == nil && len(t.Folders.Names) > 0 {
		rows = flint.SortWithinPartitions(rows, flint.Bind(t.Target, folderKey[T]))
	}
	return flint.Write(ctx, rows, &output.Sink[T]{Save: save, Encoder: encoder[T]{t.Target}})
}

//go:noinline
func (t Target) save(row reflect.Type, optionsErr error) output.Save {
	save := output.Save{Action: t.Name, Path: t.Path, Overwrite: t.Options.Overwrite, Mode: t.mode, Size: t.size}
	folderer, _, err := t.Columns(row)
	if err == nil {
		save.Layout = folderer.Layout(t.Ending)
	}
	save.Err = errors.Join(optionsErr, err)
	return save
}

// folderKey returns a func that gives a row's folder. A row that has none fails when it is written.
func folderKey[T any](t table.Target) func(T) []byte {
	folderer, _, _ := t.Columns(reflect.TypeFor[T]()) // Save has tried it
	var row T
	var folder []byte
	return func(x T) []byte {
		row = x
		folder, _ = folderer.Append(folder[:0], batch.RefOf(&row))
		return folder
	}
}

type encoder[T any] struct{ target table.Target }

func (e encoder[T]) Encode(attempt *output.Attempt, rows iter.Seq[T]) error {
	return e.target.Write(attempt, reflect.TypeFor[T](), table.Fill(rows))
}
