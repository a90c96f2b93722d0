package faulttest

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

const (
	cluster = "local-cluster[2,1,256]"
	// quickHeartbeats is how soon a stopped executor is caught.
	quickHeartbeats = "spark.network.timeout=1500ms"
)

func TestMain(m *testing.M) {
	flint.Init()
	if os.Getenv(victimBoard) != "" {
		runVictim()
	}
	goleak.VerifyTestMain(m)
}

func onBothBackends(t *testing.T, test func(t *testing.T, master string)) {
	t.Run("local", func(t *testing.T) { test(t, "local[2]") })
	t.Run("cluster", func(t *testing.T) { test(t, cluster) })
}

// app is an application that must leave no file.
type app struct {
	*flint.Context
	scratch string
	board   board
}

// start takes settings in the form key=value. Failed tasks are retried within milliseconds.
func start(t testing.TB, master string, settings ...string) app {
	t.Helper()
	return startWithDefaultPauses(t, master, append([]string{"flint.task.retryWait=1ms"}, settings...)...)
}

func startWithDefaultPauses(t testing.TB, master string, settings ...string) app {
	t.Helper()
	a := app{scratch: proctest.LocalDir(t), board: board(t.TempDir())}
	conf := flint.NewConf().SetMaster(master).Set("spark.local.dir", a.scratch)
	if !testing.Verbose() {
		conf.Set("spark.log.level", "ERROR")
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		conf.Set(key, value)
	}
	var err error
	if a.Context, err = flint.NewContext(t.Context(), conf); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Close(); err != nil {
			t.Error(err)
		}
		wantFiles(t, a.scratch)
	})
	return a
}

// numbers returns the RDD of 0 to n-1.
func (a app) numbers(n, partitions int) flint.RDD[int] {
	return flint.Parallelize(a.Context, upTo(n), flint.Partitions(partitions))
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// board is a folder of notes, by which a test and its tasks agree on a moment across processes.
type board string

// post reports whether the note is new.
func (b board) post(note ...any) bool {
	file, err := os.OpenFile(filepath.Join(string(b), fmt.Sprint(note...)), os.O_CREATE|os.O_EXCL, 0o600)
	file.Close()
	return err == nil
}

// count returns how many notes start with prefix.
func (b board) count(prefix string) int {
	notes, _ := os.ReadDir(string(b))
	return len(slices.DeleteFunc(notes, func(note os.DirEntry) bool { return !strings.HasPrefix(note.Name(), prefix) }))
}

// await waits for n notes that start with prefix, or for the end of ctx.
func (b board) await(ctx context.Context, n int, prefix string) {
	for b.count(prefix) < n && ctx.Err() == nil {
		time.Sleep(2 * time.Millisecond)
	}
}

// strike sends a signal to the process that calls it first. The call does not return there.
func (b board) strike(signal syscall.Signal) {
	if b.post("struck") {
		_ = syscall.Kill(os.Getpid(), signal)
		select {}
	}
}

func (b board) wantStruck(t testing.TB) {
	t.Helper()
	if b.count("struck") == 0 {
		t.Error("the fault never happened")
	}
}

// midway calls hook in each task of r once some of its rows have gone on.
func midway[T any](r flint.RDD[T], hook func(*flint.TaskContext)) flint.RDD[T] {
	return flint.MapPartitions(r, func(tc *flint.TaskContext, in iter.Seq[T], yield func(T) bool) error {
		rows := slices.Collect(in)
		for i, row := range rows {
			if i == len(rows)/2 {
				hook(tc)
			}
			if !yield(row) {
				break
			}
		}
		return nil
	})
}

func collect[T any](t testing.TB, r flint.RDD[T]) []T {
	t.Helper()
	rows, err := r.Collect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// wantEachOnce checks for the numbers 0 to n-1, in any order.
func wantEachOnce(t testing.TB, got []int, n int) {
	t.Helper()
	if got = slices.Sorted(slices.Values(got)); !slices.Equal(got, upTo(n)) {
		t.Errorf("got %d rows, %d of them distinct; want 0 to %d once each", len(got), len(slices.Compact(got)), n-1)
	}
}

func wantFiles(t testing.TB, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s has %q (%v), want %q", dir, got, err, want)
	}
}

// wantSaved checks that out has four parts with 0 to n-1 once each, and that nothing lies beside it.
func wantSaved(t *testing.T, out string, n int) {
	t.Helper()
	parts := []string{"part-00000", "part-00001", "part-00002", "part-00003"}
	wantFiles(t, filepath.Dir(out), filepath.Base(out))
	wantFiles(t, out, append([]string{"_SUCCESS"}, parts...)...)
	var got []int
	for _, part := range parts {
		text, _ := os.ReadFile(filepath.Join(out, part))
		for line := range strings.Lines(string(text)) {
			number, err := strconv.Atoi(strings.TrimSuffix(line, "\n"))
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, number)
		}
	}
	wantEachOnce(t, got, n)
}

func add(a, b int) int { return a + b }
