package flint

import (
	"context"
	"slices"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
)

// WholeTextFiles makes an RDD with a pair for each file: its path, and all of its text with the line
// endings as they are. path is as in [Context.TextFile]. Small files share a partition; [Partitions]
// sets how many to aim for. A file may be as long as flint.input.maxLineLength.
//
// Files are decompressed and decoded as for TextFile. For their exact bytes, use [Context.BinaryFiles].
func (sc *Context) WholeTextFiles(path string, opts ...Option) RDD[Pair[string, string]] {
	return readWholeFiles(sc, "WholeTextFiles", []string{path}, opts, textfile.ReadWhole)
}

// WholeTextFilesFrom is [Context.WholeTextFiles] for several paths, in the given order.
func (sc *Context) WholeTextFilesFrom(paths []string, opts ...Option) RDD[Pair[string, string]] {
	return readWholeFiles(sc, "WholeTextFilesFrom", paths, opts, textfile.ReadWhole)
}

// BinaryFiles makes an RDD with a pair for each file: its path, and its exact bytes, which are the caller's to keep.
// Nothing is decoded or decompressed, whatever the file's name or first bytes. path is as in [Context.TextFile].
// Small files share a partition; [Partitions] sets how many to aim for.
// A file must fit in memory, and may be as long as flint.input.maxLineLength.
func (sc *Context) BinaryFiles(path string, opts ...Option) RDD[Pair[string, []byte]] {
	return readWholeFiles(sc, "BinaryFiles", []string{path}, opts, textfile.ReadBytes)
}

// BinaryFilesFrom is [Context.BinaryFiles] for several paths, in the given order.
func (sc *Context) BinaryFilesFrom(paths []string, opts ...Option) RDD[Pair[string, []byte]] {
	return readWholeFiles(sc, "BinaryFilesFrom", paths, opts, textfile.ReadBytes)
}

func readWholeFiles[V any](
	sc *Context,
	name string,
	paths []string,
	opts []Option,
	read wholeFileReader[V],
) RDD[Pair[string, V]] {
	var o connector.ReadOptions
	err := ApplyOptions(opts, &o)
	paths = slices.Clone(paths)
	list := func(files vfs.Files, parallelism int) ([][]textfile.Split, fileReader[Pair[string, V]], error) {
		runs, err := textfile.PlanWhole(
			files,
			textfile.Input{Paths: paths, MinPartitions: o.Partitions, Parallelism: parallelism},
		)
		return runs, read, err
	}
	return Read(sc, fileSource[Pair[string, V]]{name, err, list})
}

// wholeFileReader returns a file's content.
type wholeFileReader[V any] func(vfs.Files, textfile.Split) (V, error)

func (read wholeFileReader[V]) Read(
	ctx context.Context,
	task *connector.Task,
	files []textfile.Split,
	yield func(Pair[string, V]) bool,
) error {
	for _, file := range files {
		if err := startFile(ctx, file); err != nil {
			return err
		}
		content, err := read(vfs.For(ctx, task.Settings), file)
		task.Bytes += file.Size
		if err != nil || !yield(KV(file.Path, content)) {
			return err
		}
	}
	return nil
}
