package flint

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
)

// TextFile makes an RDD of the lines of a file, of a folder's files, or of the files that a glob
// matches, in name order. A comma is part of the name; [Context.TextFiles] takes several paths.
// A path is local, or a URL that starts with file:///, or with a scheme such as hdfs:// or s3:// if the
// program imports the package that registers it, such as those under storage.
//
// LF, CRLF and CR end a line, or else a [Delimiter], and are not part of it. A leading byte order mark is dropped.
// Files whose names start with "_" or "." are left out of a folder or glob. Large files are cut into byte
// ranges, many small ones share a partition, and [Partitions] sets the least number of partitions.
// A file ending in .gz, .zst or .bz2 is decompressed, and never cut.
//
// The files are listed by the first action, which reports a missing path. What is appended to a file after
// that is not read, and a job fails if it finds that a file has been replaced, rewritten or removed.
func (sc *Context) TextFile(path string, opts ...Option) RDD[string] {
	return sc.textFiles("TextFile", []string{path}, opts)
}

// TextFiles is [Context.TextFile] for several paths, in the given order.
func (sc *Context) TextFiles(paths []string, opts ...Option) RDD[string] {
	return sc.textFiles("TextFiles", paths, opts)
}

// TextFilesWithPath is [Context.TextFiles] with each line under the full path of its file.
func (sc *Context) TextFilesWithPath(paths []string, opts ...Option) RDD[Pair[string, string]] {
	return Read(sc, newTextSource("TextFilesWithPath", paths, opts, func(delimiter string) fileReader[Pair[string, string]] {
		return pathLineReader{lineReader{delimiter}}
	}))
}

func (sc *Context) textFiles(name string, paths []string, opts []Option) RDD[string] {
	return Read(sc, newTextSource(name, paths, opts, func(delimiter string) fileReader[string] { return lineReader{delimiter} }))
}

// Delimiter has [Context.TextFile] end records at the given text, and not at line endings.
// A file is read by one task if the delimiter can overlap itself, as "||" can.
func Delimiter(text string) Option {
	return NewOption("Delimiter", func(o *textOptions) error {
		if text == "" {
			return errors.New("the delimiter is empty")
		}
		o.delimiter = text
		return nil
	})
}

type textOptions struct{ delimiter string }

func newTextSource[T any](name string, paths []string, opts []Option, reader func(delimiter string) fileReader[T]) fileSource[T] {
	var count connector.ReadOptions
	var o textOptions
	err := ApplyOptions(opts, &count, &o)
	paths = slices.Clone(paths)
	return fileSource[T]{name, err, func(files vfs.Files, parallelism int) ([][]textfile.Split, fileReader[T], error) {
		delimiter := cmp.Or(o.delimiter, conf.RecordDelimiter.Get(files.Settings))
		splits, err := textfile.Plan(
			files,
			textfile.Input{Paths: paths, MinPartitions: count.Partitions, Parallelism: parallelism, Delimiter: delimiter},
		)
		return textfile.Pack(splits, count.Partitions, parallelism, files.Settings), reader(delimiter), err
	}}
}

// fileReader reads a run of files' splits.
type fileReader[T any] = connector.Reader[T, []textfile.Split]

// fileSource is a source whose tasks each read a run of files' splits.
type fileSource[T any] struct {
	name       string
	optionsErr error
	list       func(files vfs.Files, parallelism int) (runs [][]textfile.Split, _ fileReader[T], _ error)
}

func (s fileSource[T]) Name() string { return s.name }

func (s fileSource[T]) Plan(
	ctx context.Context,
	job connector.ReadJob,
) (planned connector.ReadPlan[T, []textfile.Split], err error) {
	if s.optionsErr != nil {
		return planned, s.optionsErr
	}
	runs, reader, err := s.list(vfs.For(ctx, job.Settings), job.Parallelism)
	for _, run := range runs {
		planned.Splits = append(planned.Splits, textfile.Describe(run, run))
	}
	planned.Reader, planned.Repeatability = reader, connector.SameOrder
	return planned, err
}

type lineReader struct{ delimiter string }

func (r lineReader) Read(
	ctx context.Context,
	task *connector.Task,
	splits []textfile.Split,
	yield func(string) bool,
) (err error) {
	files, more := vfs.For(ctx, task.Settings), true
	emit := func(line string) bool {
		task.Bytes += int64(len(line)) + 1 // an estimate for the task's progress, until the split's end
		more = yield(line)
		return more
	}
	for _, split := range splits {
		if err := startFile(ctx, split); err != nil {
			return err
		}
		var bytes int64
		before := task.Bytes
		if r.delimiter == "" {
			_, bytes, err = textfile.Read(files, split, emit)
		} else {
			_, bytes, err = textfile.ReadDelimited(files, split, r.delimiter, emit)
		}
		task.Bytes = before + bytes
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func (r lineReader) thin(
	ctx context.Context,
	task *connector.Task,
	splits []textfile.Split,
	thinning *engine.Thinning,
) ([]textfile.Split, error) {
	total := lengthOf(splits)
	if r.delimiter != "" || total == 0 {
		return splits, nil
	}
	var sample []textfile.Split
	for _, split := range splits {
		places := (int64(thinning.Places)*(split.End-split.Start) + total - 1) / total
		windows, err := textfile.Windows(vfs.For(ctx, task.Settings), split, int(max(places, 1)), uint64(task.Partition))
		if err != nil || windows[0].End-windows[0].Start == split.End-split.Start {
			return splits, err // one that is read whole would count for too much
		}
		sample = append(sample, windows...)
	}
	thinning.Share = float64(lengthOf(sample)) / float64(total)
	return sample, nil
}

func lengthOf(splits []textfile.Split) (bytes int64) {
	for _, split := range splits {
		bytes += split.End - split.Start
	}
	return bytes
}

type pathLineReader struct{ lines lineReader }

func (r pathLineReader) Read(
	ctx context.Context,
	task *connector.Task,
	splits []textfile.Split,
	yield func(Pair[string, string]) bool,
) error {
	more := true
	for i, split := range splits {
		err := r.lines.Read(ctx, task, splits[i:i+1], func(line string) bool {
			more = yield(KV(split.Path, line))
			return more
		})
		if err != nil || !more {
			return err
		}
	}
	return nil
}
