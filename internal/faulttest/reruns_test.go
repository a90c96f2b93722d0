package faulttest

import (
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/flint/flint"
)

// afterOneResult kills an executor, with its shuffle files, once a result task has ended. Two slots
// and the order of partitions see to that: the third task starts only then.
func afterOneResult(b board) func(*flint.TaskContext) {
	return func(tc *flint.TaskContext) {
		if tc.Partition() >= 2 {
			b.strike(syscall.SIGKILL)
		}
	}
}

func TestRepartitionLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	a := start(t, cluster)
	twice := flint.Repartition(flint.Repartition(a.numbers(10_000, 8), 8), 5)
	wantEachOnce(t, collect(t, midway(twice, afterOneResult(a.board))), 10_000)
	a.board.wantStruck(t)
}

// shuffledAtRandom gives 0 to 999, spread differently whenever a map task is run again.
func shuffledAtRandom(a app) flint.RDD[int] {
	keyed := flint.Map(a.numbers(1000, 8), func(n int) flint.Pair[int, int] { return flint.KV(rand.IntN(4), n) })
	groups := flint.GroupByKey(keyed, flint.Partitions(4))
	numbers := flint.FlatMapSeq(groups, func(p flint.Pair[int, flint.Group[int]]) iter.Seq[int] { return p.Value.All() })
	return midway(flint.Repartition(numbers, 6), afterOneResult(a.board))
}

func TestARerunThatDiffersIsNeverMixedIn(t *testing.T) {
	t.Parallel()
	t.Run("Collect", func(t *testing.T) {
		a := start(t, cluster)
		wantEachOnce(t, collect(t, shuffledAtRandom(a)), 1000)
		a.board.wantStruck(t)
	})
	t.Run("SaveAsTextFile", func(t *testing.T) {
		a, out := start(t, cluster), filepath.Join(t.TempDir(), "out")
		keyed := flint.Map(a.numbers(1000, 8), func(n int) flint.Pair[int, int] { return flint.KV(rand.Int(), n) })
		numbers := flint.Values(flint.ReduceByKey(keyed, add, flint.Partitions(4)))
		if err := midway(numbers, afterOneResult(a.board)).SaveAsTextFile(t.Context(), out); err != nil {
			t.Fatal(err)
		}
		wantSaved(t, out, 1000)
		a.board.wantStruck(t)
	})
	t.Run("results that have left", func(t *testing.T) {
		a := start(t, cluster)
		err := shuffledAtRandom(a).ForeachPartition(t.Context(), func(_ *flint.TaskContext, in iter.Seq[int]) error {
			for range in {
			}
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "other rows") {
			t.Errorf("got %v", err)
		}
	})
}

func TestATaskAndItsCopyFinishTogether(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		a, out := start(t, master, "spark.speculation=true"), filepath.Join(t.TempDir(), "out")
		b := a.board
		numbers := midway(a.numbers(100, 4), func(tc *flint.TaskContext) {
			if tc.Partition() == 3 {
				b.post("attempt", tc.TaskID())
				b.await(tc.Context(), 2, "attempt")
			}
		})
		if err := numbers.SaveAsTextFile(t.Context(), out); err != nil {
			t.Fatal(err)
		}
		wantSaved(t, out, 100)
	})
}

func TestADamagedMapOutputIsRecomputed(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		a := start(t, master)
		b := a.board
		numbers := midway(a.numbers(10_000, 4), func(tc *flint.TaskContext) { b.post("map", tc.TaskID()) })
		counts := flint.ReduceByKey(flint.Map(numbers, func(n int) flint.Pair[int, int] { return flint.KV(n%10, 1) }), add)
		collect(t, counts)
		flipAByte(t, a.scratch)

		got := collect(t, counts)
		slices.SortFunc(got, func(x, y flint.Pair[int, int]) int { return x.Key - y.Key })
		var want []flint.Pair[int, int]
		for key := range 10 {
			want = append(want, flint.KV(key, 1000))
		}
		if !slices.Equal(got, want) || b.count("map") <= 4 {
			t.Errorf("got %v from %d map tasks", got, b.count("map"))
		}
	})
}

// flipAByte damages the middle of one map output under dir.
func flipAByte(t *testing.T, dir string) {
	victim := ""
	err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(path, ".data") {
			victim = path
		}
		return err
	})
	data, readErr := os.ReadFile(victim)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	data[len(data)/2] ^= 1
	if err := os.WriteFile(victim, data, 0o600); err != nil {
		t.Fatal(err)
	}
}
