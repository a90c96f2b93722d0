package flint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
)

func TestMistakesAreReportedBeforeAnyTask(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		missing, taken := filepath.Join(t.TempDir(), "missing"), t.TempDir()
		absent := rows(flint.SortBy(a.TextFile(missing), same))
		absent.fails(t, "TextFile at errors_test.go", missing)
		exists := got(0, flint.SortBy(a.nums(9, 3), same).SaveAsTextFile(ctx, taken))
		exists.fails(t, "SaveAsTextFile at errors_test.go", taken)
		if !errors.Is(absent.err, fs.ErrNotExist) || !errors.Is(exists.err, fs.ErrExist) {
			t.Errorf("errors.Is misses the cause of %v or %v", absent.err, exists.err)
		}

		r, channel := a.nums(2, 1), make(chan int)
		rows(flint.Map(r, func(int) int { return len(channel) })).fails(t, "Map at errors_test.go", "chan int")
		rows(flint.Map(r, func(int) int { return int(must(r.Count(ctx))) })).fails(t, "Map at errors_test.go", "RDD")
		got(0, r.Foreach(ctx, func(int) { channel <- 1 })).fails(t, "Foreach at errors_test.go", "chan int")
		held := flint.NewBroadcast(a.Context, channel)
		rows(flint.Map(r, func(int) int { return len(held.Value()) })).fails(t, "NewBroadcast at errors_test.go", "chan int")
		rows(flint.GroupBy(r, same, flint.Descending())).fails(t, "does not take the option Descending")
		rows(r.Union(flint.RDD[int]{})).fails(t, "zero value")
		rows(r.Union(flint.Empty[int](sc))).fails(t, "different contexts")
		got(r.Checkpoint(ctx)).fails(t, "spark.checkpoint.dir")
		a.ran(t, "")
	})
	got(flint.NewContext(ctx, flint.NewConf().SetMaster("local(2)"))).fails(t, "local(2)", "local[N]")
}

func explode(i int) int { return 1 / (i - 3) }

func TestAPanicFailsOnlyItsJob(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		out, heard := filepath.Join(t.TempDir(), "out"), make(chan error, 2)
		a.AddListener(flint.Listener{JobEnded: func(job flint.JobEvent) { heard <- job.Err }})
		err := flint.Repartition(flint.Map(a.nums(9, 3), explode).Filter(func(int) bool { return true }), 2).SaveAsTextFile(ctx, out)
		got(0, err).fails(t, "divide by zero", "flint_test.explode", "Map at errors_test.go", "failed 4 times")
		if failed, ok := errors.AsType[*flint.TaskError](err); !ok || failed.Partition != 1 || failed.Attempts != 4 || !strings.HasPrefix(failed.Site, "Map at") {
			t.Errorf("got %#v", failed)
		}
		if failed, ok := errors.AsType[*flint.TaskError](<-heard); !ok || failed.Partition != 1 {
			t.Errorf("the listener heard of %#v", failed)
		}
		got(os.ReadDir(filepath.Dir(out))).is(t, "[]")
		got(a.nums(9, 3).Count(ctx)).is(t, "9")
	})
}

func TestRetries(t *testing.T) {
	failTwice := func(mark func(error) error) func(*flint.TaskContext, iter.Seq[int], func(int) bool) error {
		return func(tc *flint.TaskContext, _ iter.Seq[int], yield func(int) bool) error {
			if yield(tc.Attempt()); tc.Attempt() < 2 {
				return mark(fmt.Errorf("reading: %w", io.ErrUnexpectedEOF))
			}
			return nil
		}
	}
	if err := flint.RetryAfter(nil, time.Hour); err != nil {
		t.Errorf("RetryAfter made %v of no error", err)
	}
	hopeless := func(err error) error { return flint.RetryAfter(flint.Permanent(err), time.Hour) }
	everywhere(t, func(t *testing.T, a app) {
		rows(flint.MapPartitions(a.nums(2, 2), failTwice(same))).is(t, "[2 2]")
		rows(flint.MapPartitions(a.nums(2, 2), failTwice(hopeless))).fails(t, "failed once")
		failed := rows(flint.MapPartitions(a.nums(2, 2), failTwice(flint.Permanent)))
		if failed.fails(t, "failed once", "reading: unexpected EOF"); !errors.Is(failed.err, io.ErrUnexpectedEOF) {
			t.Errorf("%v lost its cause", failed.err)
		}
	})
	rows(flint.MapPartitions(start(t, "local[2,2]").nums(2, 2), failTwice(same))).fails(t, "failed 2 times")
}

func TestAnotherStepsPanicCannotBeSwallowed(t *testing.T) {
	swallow := func(f func(int) int) func(*flint.TaskContext, iter.Seq[int], func(int) bool) error {
		return func(_ *flint.TaskContext, in iter.Seq[int], yield func(int) bool) error {
			defer func() { _ = recover() }()
			for x := range in {
				yield(f(x))
			}
			return nil
		}
	}
	everywhere(t, func(t *testing.T, a app) {
		rows(flint.MapPartitions(flint.Map(a.nums(9, 1), explode), swallow(same))).fails(t, "divide by zero", "flint_test.explode")
		rows(flint.Map(flint.MapPartitions(a.nums(9, 1), swallow(same)), explode)).fails(t, "divide by zero")
		rows(flint.MapPartitions(a.nums(9, 1), swallow(explode))).is(t, "[0 0 -1]")
	})
}

func TestResultsBeyondTheLimit(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		kilobytes := func(n, partitions int) flint.RDD[string] {
			return flint.Map(a.nums(n, partitions), func(int) string { return strings.Repeat("x", 1024) })
		}
		rows(kilobytes(2000, 1)).fails(t, "spark.driver.maxResultSize")
		rows(kilobytes(2000, 20)).fails(t, "spark.driver.maxResultSize")
		streamed := 0
		for row, err := range kilobytes(2000, 20).Stream(ctx) {
			streamed += len(must(row, err))
		}
		got(streamed, nil).is(t, "2048000")
	}, "spark.driver.maxResultSize=1m")
}

func TestCancellingAndClosing(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		if _, err := a.Range(0, 1<<62, 1).Count(cancelled); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		r := a.nums(1, 1)
		must(0, a.Close())
		if _, err := r.Count(ctx); !errors.Is(err, flint.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCapturesAreSnapshotsThatNoAttemptShares(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		offset, seen := 10, map[int]bool{}
		r := flint.Map(a.nums(4, 2), func(i int) int {
			seen[i] = true
			return offset + len(seen)
		})
		offset = 1000
		rows(r).is(t, "[11 12 11 12]")
		rows(r).is(t, "[11 12 11 12]")
		got(len(seen), nil).is(t, "0")
	})
}
