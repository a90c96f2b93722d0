// Package jsonl reads and saves structs as JSON Lines: an object on each line. Package format says how
// fields and columns match. Values are as in encoding/json, and a time or a date may also be spelt as in CSV.
//
// A key that is missing or null is bad at any depth, unless its field can be null or is tagged omitempty or omitzero.
// NaN, Infinity and -Infinity are read with or without quotes, and saved in quotes, as Spark does.
package jsonl

import (
	"context"
	"errors"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/internal/tabular"
	"github.com/flint/flint/internal/files/jsonio"
)

// Read makes an RDD of the rows of the files that path names, as for [flint.Context.TextFile].
// A bad row fails the job with a [format.BadRow]. It takes this package's options, [format.Where] and [flint.Partitions].
func Read[T any](sc *flint.Context, path string, opts ...flint.Option) flint.RDD[T] {
	return tabular.Read[T](table("jsonl.Read", sc, []string{path}, opts))
}

// ReadKeepingBad is [Read] with the bad rows set aside. Each of the two RDDs reads the files.
func ReadKeepingBad[T any](sc *flint.Context, path string, opts ...flint.Option) (flint.RDD[T], flint.RDD[format.BadRow]) {
	return tabular.ReadKeepingBad[T](table("jsonl.ReadKeepingBad", sc, []string{path}, opts))
}

// ReadFiles is [Read] for several paths, in the given order.
func ReadFiles[T any](sc *flint.Context, paths []string, opts ...flint.Option) flint.RDD[T] {
	return tabular.Read[T](table("jsonl.ReadFiles", sc, paths, opts))
}

// ReadFilesKeepingBad is [ReadKeepingBad] for several paths, in the given order.
func ReadFilesKeepingBad[T any](sc *flint.Context, paths []string, opts ...flint.Option) (flint.RDD[T], flint.RDD[format.BadRow]) {
	return tabular.ReadKeepingBad[T](table("jsonl.ReadFilesKeepingBad", sc, paths, opts))
}

// Save is [flint.RDD.SaveAsTextFile] for files part-NNNNN.json.
// It takes the options of that method, [format.FolderColumns] and [format.ReplaceFolders].
func Save[T any](ctx context.Context, rows flint.RDD[T], path string, opts ...flint.Option) error {
	target := tabular.Target{Name: "jsonl.Save", Path: path}
	target.Format, target.Ending = jsonio.Format{}, ".json"
	err := target.Apply(opts)
	return tabular.Save(ctx, rows, target, err)
}

// EpochTimes has a read take a number for a time or a date, as so many units since 1970. pandas writes milliseconds.
func EpochTimes(unit time.Duration) flint.Option {
	return flint.NewOption("EpochTimes", func(f *jsonio.Format) error {
		if unit <= 0 {
			return errors.New("EpochTimes needs a unit such as time.Second or time.Millisecond")
		}
		f.EpochUnit = unit
		return nil
	})
}

// QuotedNumbers has a read take a number in quotes, such as "12", for an integer or a float. A decimal needs no option.
func QuotedNumbers() flint.Option {
	return flint.NewOption("QuotedNumbers", func(f *jsonio.Format) error {
		f.QuotedNumbers = true
		return nil
	})
}

func table(name string, sc *flint.Context, paths []string, opts []flint.Option) tabular.Table {
	var f jsonio.Format
	t := tabular.Table{Name: name, Context: sc, Paths: paths}
	t.Err = flint.ApplyOptions(opts, &t.Options, &t.Where, &f)
	t.Format = f
	return t
}
