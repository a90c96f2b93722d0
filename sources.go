package flint

import (
	"errors"
	"slices"

	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/textfile"
)

// Parallelize makes an RDD from a copy of records, cut into [Context.DefaultParallelism] even slices
// that keep their order. It takes the option [Partitions].
func Parallelize[T any](sc *Context, records []T, opts ...Option) RDD[T] {
	o, mistake := readOptions(opts, countOption)
	var batches [][]byte
	if sc != nil && mistake == nil {
		batches = make([][]byte, o.partitions(sc.DefaultParallelism()))
	}
	for i := 0; i < len(batches) && mistake == nil; i++ {
		batches[i], mistake = encodeBatch(records[i*len(records)/len(batches) : (i+1)*len(records)/len(batches)])
	}
	return declare(declaration[T]{name: "Parallelize", sc: sc, op: parallelizeOp[T]{}, mistake: mistake, plan: func(p *planner) error {
		p.rdd.Partitions, p.rdd.Split = len(batches), func(partition int) []byte { return batches[partition] }
		return nil
	}})
}

type parallelizeOp[T any] struct{}

func (parallelizeOp[T]) Compute(s engine.Step, yield func(T) bool) error {
	return walkBatch(s.Split(), func(record T) bool { return !s.Task.Stopped() && yield(record) })
}

// TextFile makes an RDD of the lines of a file, of a folder's files, or of the files that a glob
// matches, in name order. A comma is part of the name; [Context.TextFiles] takes several paths.
//
// LF, CRLF and CR end a line, and are not part of it. A leading byte order mark is dropped. Files
// whose names start with "_" or "." are left out of a folder or glob. Large files are cut into byte
// ranges, and [Partitions] sets the least number of those. A file ending in .gz, .zst or .bz2 is
// decompressed, as one partition.
//
// The files are listed by the first action, which reports a missing path.
func (sc *Context) TextFile(path string, opts ...Option) RDD[string] {
	return sc.textFiles("TextFile", []string{path}, opts)
}

// TextFiles is [Context.TextFile] for several paths, in the given order.
func (sc *Context) TextFiles(paths []string, opts ...Option) RDD[string] {
	return sc.textFiles("TextFiles", slices.Clone(paths), opts)
}

func (sc *Context) textFiles(name string, paths []string, opts []Option) RDD[string] {
	o, mistake := readOptions(opts, countOption)
	return declare(declaration[string]{name: name, sc: sc, op: textFileOp{}, mistake: mistake, plan: func(p *planner) error {
		splits, err := textfile.Plan(paths, o.partitions(0), sc.DefaultParallelism(), sc.settings)
		if err != nil {
			return err
		}
		return planSplits(p, splits)
	}})
}

// planSplits gives the RDD a partition for each split, which its task gets from splitOf.
func planSplits[S any](p *planner, splits []S) (err error) {
	batches := make([][]byte, len(splits))
	for i := 0; i < len(splits) && err == nil; i++ {
		batches[i], err = encodeBatch(splits[i : i+1])
	}
	p.rdd.Partitions, p.rdd.Split = len(batches), func(partition int) []byte { return batches[partition] }
	return err
}

func splitOf[S any](s engine.Step) (split S, err error) {
	err = walkBatch(s.Split(), func(only S) bool {
		split = only
		return false
	})
	return split, err
}

type textFileOp struct{}

func (textFileOp) Compute(s engine.Step, yield func(string) bool) error {
	split, err := splitOf[textfile.Split](s)
	if err != nil {
		return err
	}
	t := s.Task
	records, bytes, err := textfile.Read(t.Context, split, t.Settings(), func(line string) bool { return !t.Stopped() && yield(line) })
	t.Metrics.InputRecords += records
	t.Metrics.InputBytes += bytes
	if errors.Is(err, textfile.ErrBadInput) {
		return Permanent(err)
	}
	return err
}
