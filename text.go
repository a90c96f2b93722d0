package flint

import (
	"errors"
	"slices"

	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/textfile"
)

// TextFile makes an RDD of the lines of a file, of a folder's files, or of the files that a glob
// matches, in name order. A comma is part of the name; [Context.TextFiles] takes several paths.
//
// LF, CRLF and CR end a line, and are not part of it. A leading byte order mark is dropped. Files
// whose names start with "_" or "." are left out of a folder or glob. Large files are cut into byte
// ranges, many small ones share a partition, and [Partitions] sets the least number of partitions.
// A file ending in .gz, .zst or .bz2 is decompressed, and never cut.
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
		for _, split := range splits {
			p.rdd.InputBytes += split.End - split.Start
		}
		return planSplits(p, textfile.Pack(splits, o.partitions(0), sc.DefaultParallelism(), sc.settings))
	}})
}

type textFileOp struct{}

func (textFileOp) Compute(s engine.Step, yield func(string) bool) error {
	splits, err := splitOf[[]textfile.Split](s)
	t, more := s.Task, true
	for i := 0; i < len(splits) && more && err == nil; i++ {
		var records, bytes int64
		records, bytes, err = textfile.Read(t.Context, splits[i], t.Settings(), func(line string) bool {
			more = !t.Stopped() && yield(line)
			return more
		})
		t.Metrics.InputRecords += records
		t.Metrics.InputBytes += bytes
	}
	return permanentIfBadInput(err)
}

func permanentIfBadInput(err error) error {
	if errors.Is(err, textfile.ErrBadInput) {
		return Permanent(err)
	}
	return err
}

// WholeTextFiles makes an RDD with a pair for each file: its path, and all of its text with the line
// endings as they are. path is as in [Context.TextFile]. Small files share a partition; [Partitions]
// sets how many to aim for. A file may be as long as flint.input.maxLineLength.
func (sc *Context) WholeTextFiles(path string, opts ...Option) RDD[Pair[string, string]] {
	o, mistake := readOptions(opts, countOption)
	plan := func(p *planner) error {
		groups, err := textfile.PlanWhole(path, o.partitions(0), sc.DefaultParallelism(), sc.settings)
		if err != nil {
			return err
		}
		for _, file := range slices.Concat(groups...) {
			p.rdd.InputBytes += file.Size
		}
		return planSplits(p, groups)
	}
	return declare(declaration[Pair[string, string]]{name: "WholeTextFiles", sc: sc, op: wholeFilesOp{}, mistake: mistake, plan: plan})
}

type wholeFilesOp struct{}

func (wholeFilesOp) Compute(s engine.Step, yield func(Pair[string, string]) bool) error {
	files, err := splitOf[[]textfile.Split](s)
	for _, file := range files {
		text, err := textfile.ReadWhole(file, s.Task.Settings())
		if err != nil {
			return permanentIfBadInput(err)
		}
		s.Task.Metrics.InputRecords++
		s.Task.Metrics.InputBytes += file.Size
		if s.Task.Stopped() || !yield(KV(file.Path, text)) {
			break
		}
	}
	return err
}
