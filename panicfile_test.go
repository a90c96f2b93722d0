package flint_test

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

func refuseBadLine(line string) string {
	if strings.Contains(line, "BAD") {
		panic("a bad line")
	}
	return line
}

func passLines(_ *flint.TaskContext, in iter.Seq[string], yield func(string) bool) error {
	in(yield)
	return nil
}

// One task reads all the files, and they are so short that one batch could hold them all.
func TestAPanicNamesTheFileOfItsRow(t *testing.T) {
	type lines = flint.RDD[string]
	before := map[string]func(lines) lines{
		"nothing":  func(r lines) lines { return r },
		"two maps": func(r lines) lines { return flint.Map(flint.Map(r, strings.ToUpper), strings.TrimSpace) },
		"a filter": func(r lines) lines {
			return flint.Map(r.Filter(func(s string) bool { return s != "" }), strings.ToUpper)
		},
		"a sequence":  func(r lines) lines { return flint.FlatMapSeq(r, strings.FieldsSeq) },
		"a partition": func(r lines) lines { return flint.Map(flint.MapPartitions(r, passLines), strings.ToUpper) },
		"a union": func(r lines) lines {
			return flint.Map(r.Union(r.Filter(func(string) bool { return false })), strings.ToUpper)
		},
		"pairs' values": func(r lines) lines {
			return flint.Values(flint.MapValues(flint.KeyBy(r, strings.ToLower), strings.ToUpper))
		},
	}
	everywhere(t, func(t *testing.T, a app) {
		for _, badFile := range []int{0, 2, 4} {
			dir := t.TempDir()
			path := func(i int) string { return filepath.Join(dir, fmt.Sprint(i, ".txt")) }
			for i := range 5 {
				proctest.Must(t, os.WriteFile(path(i), []byte("a\nb\n"), 0o600))
			}
			proctest.Must(t, os.WriteFile(path(badFile), []byte("a\nBAD\n"), 0o600))
			text := a.TextFile(dir, flint.Partitions(1)).Coalesce(1)
			says := func(name string, err error, suffix string) {
				t.Helper()
				if failure, ok := errors.AsType[*flint.TaskError](err); !ok || failure.Message != "panic: a bad line"+suffix {
					t.Errorf("file %d after %s: got %v, want the suffix %q", badFile, name, err, suffix)
				}
			}
			named := " (while reading " + path(badFile) + ")"
			for name, steps := range before {
				_, err := flint.Map(steps(text), refuseBadLine).Count(ctx)
				says(name, err, named)
			}
			says("Foreach", text.Foreach(ctx, func(line string) { refuseBadLine(line) }), named)
			_, err := flint.MapValues(a.WholeTextFiles(dir).Coalesce(1), refuseBadLine).Count(ctx)
			says("whole files", err, named)

			// These steps do not keep in step with the source, and no name is better than a wrong one.
			for name, unknown := range map[string]lines{
				"rows of no file":  flint.Map(flint.Parallelize(a.Context, []string{"BAD"}).Union(a.TextFile(path(1))).Coalesce(1), strings.ToUpper),
				"a shuffle":        flint.Repartition(text, 1),
				"a sort":           flint.SortWithinPartitions(text, strings.ToLower),
				"a shared reading": flint.Keys(flint.Zip(text, text)),
				"concurrent calls": flint.MapConcurrent(text, 4, func(_ *flint.TaskContext, line string) (string, error) {
					return line, nil
				}),
				"a pipe": text.Pipe([]string{"cat"}),
			} {
				_, err := flint.Map(unknown, refuseBadLine).Count(ctx)
				says(name, err, "")
			}
		}
	})
}
