// Package csv reads and saves structs as CSV. Package format says how fields and columns match.
//
// A file is read as people save it. Its header is the first row that names the most columns, so titles above
// it are passed over. Its separator is a comma, a semicolon, a tab or a bar, whichever gives that header.
// Byte order marks, any line ending and empty rows make no difference, and files may be compressed as for
// TextFile. A quoted field may have line breaks; to find those, a file that is cut into splits is read twice.
//
// An empty cell is null in a pointer or a [flint.Optional], empty in a string, and bad in any other field. A time or a
// date may be spelt in any usual way that cannot be misread, and is in UTC unless it has a zone.
package csv

import (
	"context"
	"fmt"
	"unicode"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/internal/tabular"
	"github.com/flint/flint/internal/files/csvio"
	"github.com/flint/flint/internal/files/table"
)

// Read makes an RDD of the rows of the files that path names, as for [flint.Context.TextFile].
// A bad row fails the job with a [format.BadRow]. It takes this package's options, [format.Where] and [flint.Partitions].
func Read[T any](sc *flint.Context, path string, opts ...flint.Option) flint.RDD[T] {
	return tabular.Read[T](describe[T]("csv.Read", sc, []string{path}, opts))
}

// ReadKeepingBad is [Read] with the bad rows set aside. Each of the two RDDs reads the files.
func ReadKeepingBad[T any](sc *flint.Context, path string, opts ...flint.Option) (flint.RDD[T], flint.RDD[format.BadRow]) {
	return tabular.ReadKeepingBad[T](describe[T]("csv.ReadKeepingBad", sc, []string{path}, opts))
}

// ReadFiles is [Read] for several paths, in the given order.
func ReadFiles[T any](sc *flint.Context, paths []string, opts ...flint.Option) flint.RDD[T] {
	return tabular.Read[T](describe[T]("csv.ReadFiles", sc, paths, opts))
}

// ReadFilesKeepingBad is [ReadKeepingBad] for several paths, in the given order.
func ReadFilesKeepingBad[T any](sc *flint.Context, paths []string, opts ...flint.Option) (flint.RDD[T], flint.RDD[format.BadRow]) {
	return tabular.ReadKeepingBad[T](describe[T]("csv.ReadFilesKeepingBad", sc, paths, opts))
}

// Save is [flint.RDD.SaveAsTextFile] for files part-NNNNN.csv, each with a header. Values are written as they are,
// so a spreadsheet may take one that starts with = for a formula, unless you pass [ForSpreadsheets].
// It takes this package's options, those of SaveAsTextFile, [format.FolderColumns] and [format.ReplaceFolders].
func Save[T any](ctx context.Context, rows flint.RDD[T], path string, opts ...flint.Option) error {
	var f csvio.Format
	target := tabular.Target{Name: "csv.Save", Path: path}
	err := target.Apply(opts, &f.Dialect, &f.SaveOptions)
	target.Format, target.Ending = f, ".csv"
	return tabular.Save(ctx, rows, target, err)
}

// Separator sets what stands between cells.
func Separator(r rune) flint.Option {
	return flint.NewOption("Separator", func(o *csvio.Dialect) error {
		if r == '"' || r == ' ' || r == '\n' || r == '\r' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return fmt.Errorf("%q cannot separate cells", r)
		}
		o.Separator = string(r)
		return nil
	})
}

// NoHeader is for files whose columns have no names, and are the struct's in its order. The separator is then a comma unless it is set.
func NoHeader() flint.Option {
	return option("NoHeader", func(o *csvio.Dialect) { o.NoHeader = true })
}

// Null sets a text that stands for null where it has no quotes, such as NA or \N.
func Null(text string) flint.Option {
	return option("Null", func(o *csvio.Dialect) { o.Null = text })
}

// TimeLayout sets how times are spelt, as for [time.Parse].
func TimeLayout(layout string) flint.Option {
	return option("TimeLayout", func(o *csvio.Dialect) { o.TimeLayout = layout })
}

// DecimalComma is for numbers such as 1.234,5.
func DecimalComma() flint.Option {
	return option("DecimalComma", func(o *csvio.Dialect) { o.DecimalComma = true })
}

// BackslashEscapes is for files in which a quoted field has \" for a quote, as Spark writes by default, and not "".
func BackslashEscapes() flint.Option {
	return option("BackslashEscapes", func(o *csvio.Dialect) { o.BackslashEscapes = true })
}

// NoQuotes is for files in which a quote is text like any other, as in most files with tabs.
// A save then fails on a value that needs quotes.
func NoQuotes() flint.Option {
	return option("NoQuotes", func(o *csvio.Dialect) { o.NoQuotes = true })
}

// Thousands has a read take numbers whose digits are grouped, such as 1,200.50 or 1 200.50.
func Thousands() flint.Option {
	return option("Thousands", func(o *csvio.ReadOptions) { o.Thousands = true })
}

// Encoding has a read take files that are not UTF-8. The name is one that browsers know, such as "windows-1252".
func Encoding(name string) flint.Option {
	return flint.NewOption("Encoding", func(o *csvio.ReadOptions) error {
		o.Encoding = name
		_, err := csvio.FindEncoding(name)
		return err
	})
}

// ForSpreadsheets has [Save] put an apostrophe before each string that a spreadsheet would take for a formula.
func ForSpreadsheets() flint.Option {
	return option("ForSpreadsheets", func(o *csvio.SaveOptions) { o.ForSpreadsheets = true })
}

// option declares one whose arguments cannot be wrong.
func option[C any](name string, set func(*C)) flint.Option {
	return flint.NewOption(name, func(config *C) error {
		set(config)
		return nil
	})
}

func describe[T any](name string, sc *flint.Context, paths []string, opts []flint.Option) tabular.Table {
	var f csvio.Format
	t := tabular.Table{Name: name, Context: sc, Paths: paths}
	t.Err = flint.ApplyOptions(opts, &t.Options, &t.Where, &f.Dialect, &f.ReadOptions)
	t.Format = f
	t.Survey = func(ctx context.Context, splits []*table.Split) error {
		return survey(ctx, sc, surveySource{name: name, reader: surveyor[T]{f}}, splits)
	}
	return t
}
