package faulttest

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

// callsThatMeet returns 0 to n-1 by concurrent calls that use an executor value. The call for one number runs hook.
func callsThatMeet(a app, n int, hook func(*flint.TaskContext)) flint.RDD[int] {
	b := a.board
	process := flint.NewExecutorValue(a.Context, func(context.Context) (int, error) {
		if !b.post("made in ", os.Getpid()) {
			b.post("made twice")
		}
		return os.Getpid(), nil
	}, nil)
	return flint.MapConcurrent(a.numbers(n, 4), 8, func(tc *flint.TaskContext, i int) (int, error) {
		if i == n/3 {
			hook(tc)
		}
		return i + process.Value() - os.Getpid(), tc.Context().Err()
	})
}

func wantInOrder(t *testing.T, a app, got []int, n int) {
	t.Helper()
	if !slices.Equal(got, upTo(n)) || a.board.count("made twice") > 0 {
		t.Errorf("got %v, and a process made its value twice: %v", got, a.board.count("made twice") > 0)
	}
}

func TestACopyOvertakesAConcurrentCallThatHangs(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		a := start(t, master, "spark.speculation=true")
		b := a.board
		wantInOrder(t, a, collect(t, callsThatMeet(a, 400, func(tc *flint.TaskContext) {
			if b.post("straggles") {
				<-tc.Context().Done()
				b.post("killed")
			}
		})), 400)
		b.await(t.Context(), 1, "killed")
	})
}

func TestAnExecutorIsLostWithCallsInFlight(t *testing.T) {
	t.Parallel()
	a := start(t, cluster)
	b := a.board
	wantInOrder(t, a, collect(t, callsThatMeet(a, 400, func(*flint.TaskContext) { b.strike(syscall.SIGKILL) })), 400)
	b.wantStruck(t)
}

// A rerun of the first shuffle keeps other rows. If the even ones stayed those of the first run, and the odd ones
// were those of the second, some keys would be lost and others doubled.
func TestTwoBranchesAgreeOnTheRowsThatWereChosenFromAVaryingOrder(t *testing.T) {
	t.Parallel()
	const keys = 200
	keyOf := func(i int) int { return i / 10 }
	for name, choose := range map[string]func(flint.RDD[int]) flint.RDD[int]{
		"DistinctBy": func(r flint.RDD[int]) flint.RDD[int] { return flint.DistinctBy(r, keyOf) },
		"TopByKey": func(r flint.RDD[int]) flint.RDD[int] {
			tied := flint.TopByKey(flint.KeyBy(r, keyOf), 1, func(_, _ int) int { return 0 })
			return flint.FlatMap(flint.Values(tied), identity)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t, "local[2]", "flint.stage.resubmitDelay=1ms")
			chosen := choose(inMapOrder(a.numbers(10*keys, 2)))
			keysOf := func(remainder int) flint.RDD[int] {
				return flint.Distinct(flint.Map(chosen.Filter(func(i int) bool { return i%2 == remainder }), keyOf))
			}
			collect(t, chosen)
			firstShuffle := mapOutputFiles(t, a)
			even := keysOf(0)
			collect(t, even)
			for _, path := range firstShuffle {
				proctest.Must(t, os.Remove(path))
			}
			wantEachOnce(t, collect(t, even.Union(keysOf(1))), keys)
		})
	}
}

func mapOutputFiles(t *testing.T, a app) (paths []string) {
	t.Helper()
	proctest.Must(t, filepath.WalkDir(a.scratch, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(entry.Name(), "map_") {
			paths = append(paths, path)
		}
		return err
	}))
	if len(paths) == 0 {
		t.Fatal("the shuffle has no files to lose")
	}
	return paths
}
