// Package parquet reads and saves structs as Parquet. Package format says how fields and columns match.
//
// Fields may be booleans, numbers, strings, bytes, times, dates, durations, decimals, types with UnmarshalText and
// MarshalText, and optionals, pointers, slices, maps and structs of those. A number converts to any field that holds it
// exactly, and a DECIMAL also to the nearest float. A column whose annotation Flint does not know is refused,
// unless its field has the option raw.
//
// A time is saved as an instant, to the microsecond, or with the tag `parquet:"day,date"` as a date. A decimal.Decimal
// is saved as DECIMAL(38,18), as in Spark, unless it has a tag such as `parquet:"price,decimal(10:2)"`. That tag also
// makes a DECIMAL of a string, a number or a type with MarshalText. The option uuid saves 16 bytes as a UUID.
//
// Only the struct's columns are read, and a file is shared among tasks by its row groups.
package parquet

import (
	"context"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/internal/tabular"
	"github.com/flint/flint/internal/files/parquetio"
)

// Read makes an RDD of the rows of the files that path names, as for [flint.Context.TextFile]. A value that
// does not fit its field fails the job with a [format.BadRow]. It takes [format.Where] and [flint.Partitions].
func Read[T any](sc *flint.Context, path string, opts ...flint.Option) flint.RDD[T] {
	return tabular.Read[T](table("parquet.Read", sc, []string{path}, opts))
}

// ReadKeepingBad is [Read] with the bad rows set aside. Each of the two RDDs reads the files.
func ReadKeepingBad[T any](sc *flint.Context, path string, opts ...flint.Option) (flint.RDD[T], flint.RDD[format.BadRow]) {
	return tabular.ReadKeepingBad[T](table("parquet.ReadKeepingBad", sc, []string{path}, opts))
}

// ReadFiles is [Read] for several paths, in the given order.
func ReadFiles[T any](sc *flint.Context, paths []string, opts ...flint.Option) flint.RDD[T] {
	return tabular.Read[T](table("parquet.ReadFiles", sc, paths, opts))
}

// ReadFilesKeepingBad is [ReadKeepingBad] for several paths, in the given order.
func ReadFilesKeepingBad[T any](sc *flint.Context, paths []string, opts ...flint.Option) (flint.RDD[T], flint.RDD[format.BadRow]) {
	return tabular.ReadKeepingBad[T](table("parquet.ReadFilesKeepingBad", sc, paths, opts))
}

// Save is [flint.RDD.SaveAsTextFile] for files part-NNNNN.parquet, whose pages are compressed by Snappy.
// It takes the options of that method, [format.FolderColumns] and [format.ReplaceFolders].
func Save[T any](ctx context.Context, rows flint.RDD[T], path string, opts ...flint.Option) error {
	target := tabular.Target{Name: "parquet.Save", Path: path}
	err := target.Apply(opts)
	target.Format, target.Ending = parquetio.Format{Compression: target.Options.Compression}, ".parquet"
	target.Options.Compression = "" // it is the pages', not the file's
	return tabular.Save(ctx, rows, target, err)
}

func table(name string, sc *flint.Context, paths []string, opts []flint.Option) tabular.Table {
	t := tabular.Table{Name: name, Context: sc, Paths: paths}
	t.Format = parquetio.Format{}
	t.Err = flint.ApplyOptions(opts, &t.Options, &t.Where)
	return t
}
