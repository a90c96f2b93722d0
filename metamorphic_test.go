package flint_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/flint/flint"
)

var pipelines = flag.Int("pipelines", 12, "random pipelines for each set-up")

// twin is an RDD, and the rows that a sequential model gives for it.
type twin struct {
	rdd  flint.RDD[ints]
	rows []ints
}

func comparePairs(a, b ints) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
}

func grouped(rows []ints) map[int][]int {
	groups := map[int][]int{}
	for _, p := range rows {
		groups[p.Key] = append(groups[p.Key], p.Value)
	}
	return groups
}

func sum(values iter.Seq[int]) (total int) {
	for v := range values {
		total += v
	}
	return total
}

func summed(rows []ints) (sums []ints) {
	for key, values := range grouped(rows) {
		sums = append(sums, flint.KV(key, sum(slices.Values(values))))
	}
	return sums
}

// outerJoined gives 3 × left + right, where a missing side is 0.
func outerJoined(left, right []ints) (rows []ints) {
	lefts, rights := grouped(left), grouped(right)
	for _, p := range left {
		for _, w := range rights[p.Key] {
			rows = append(rows, flint.KV(p.Key, 3*p.Value+w))
		}
		if rights[p.Key] == nil {
			rows = append(rows, flint.KV(p.Key, 3*p.Value))
		}
	}
	return append(rows, slices.DeleteFunc(slices.Clone(right), func(p ints) bool { return lefts[p.Key] != nil })...)
}

// randomStep applies one operator to x, and perhaps to y.
func randomStep(r *rand.Rand, x, y twin) twin {
	n := 1 + r.IntN(6)
	into := []flint.Option{{}, flint.Partitions(n), flint.Partitioner(n, func(k int) int { return k % n })}[r.IntN(3)]
	switch r.IntN(13) {
	case 0:
		keys := 1 + r.IntN(3000)
		rekey := func(p ints) ints { return flint.KV((p.Key*7+p.Value&0xffff)%keys, p.Value) }
		rows := make([]ints, len(x.rows))
		for i, p := range x.rows {
			rows[i] = rekey(p)
		}
		return twin{flint.Map(x.rdd, rekey), rows}
	case 1:
		return twin{x.rdd.Filter(func(p ints) bool { return p.Value%5 != 0 }), slices.DeleteFunc(slices.Clone(x.rows), func(p ints) bool { return p.Value%5 == 0 })}
	case 2:
		return twin{flint.ReduceByKey(x.rdd, add, into), summed(x.rows)}
	case 3:
		return twin{flint.MapValues(flint.GroupByKey(x.rdd, into), func(g flint.Group[int]) int { return sum(g.All()) }), summed(x.rows)}
	case 4:
		type sides = flint.Joined[flint.Optional[int], flint.Optional[int]]
		joined := flint.FullOuterJoin(x.rdd, flint.ReduceByKey(y.rdd, add), into)
		return twin{flint.MapValues(joined, func(j sides) int { return 3*j.Left.Value + j.Right.Value }), outerJoined(x.rows, summed(y.rows))}
	case 5:
		sums := grouped(summed(y.rows))
		rows := slices.DeleteFunc(outerJoined(x.rows, nil), func(p ints) bool { return sums[p.Key] == nil })
		for i, p := range rows {
			rows[i].Value += sums[p.Key][0]
		}
		joined := flint.Join(flint.Map(flint.ReduceByKey(y.rdd, add), same), x.rdd, into)
		return twin{flint.MapValues(joined, func(j flint.Joined[int, int]) int { return j.Left + 3*j.Right }), rows}
	case 6:
		others := grouped(y.rows)
		return twin{flint.SubtractByKey(x.rdd, y.rdd, into).Union(y.rdd), append(slices.DeleteFunc(slices.Clone(x.rows), func(p ints) bool { return others[p.Key] != nil }), y.rows...)}
	case 7:
		return twin{flint.Distinct(x.rdd), slices.Compact(slices.SortedFunc(slices.Values(x.rows), comparePairs))}
	case 8:
		return twin{flint.SortByKey(x.rdd, flint.Partitions(n)), x.rows}
	case 9:
		return twin{flint.Repartition(x.rdd, n), x.rows}
	case 10:
		return twin{flint.PartitionBy(x.rdd.Coalesce(n), into), x.rows}
	case 11:
		levels := []flint.StorageLevel{flint.MemoryOnly, flint.MemoryAndDiskSer, flint.MemoryAndDisk2, flint.DiskOnly}
		return twin{x.rdd.Persist(levels[r.IntN(len(levels))]), x.rows}
	default:
		return twin{x.rdd.Union(y.rdd), slices.Concat(x.rows, y.rows)}
	}
}

// withFault makes one task of r fail once, after some of its rows have gone on.
func withFault(r flint.RDD[ints], random *rand.Rand, a app, mark string) flint.RDD[ints] {
	kind, after, scratch, driver := random.IntN(3), random.IntN(200), a.scratch, os.Getpid()
	return flint.MapPartitionsPreserving(r, func(_ *flint.TaskContext, in iter.Seq[ints], yield func(ints) bool) error {
		left := after
		for p := range in {
			if !yield(p) {
				break
			}
			if left--; left != -1 || os.Mkdir(mark, 0o700) != nil {
				continue
			}
			switch {
			case kind == 0 && os.Getpid() != driver:
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			case kind == 1:
				for _, path := range (app{scratch: scratch}).files() {
					if filepath.Ext(path) == ".index" {
						os.Remove(path)
					}
				}
			default:
				return errors.New("an injected fault")
			}
		}
		return nil
	})
}

func TestRandomPipelinesAgreeWithASequentialModel(t *testing.T) {
	writers := [][]string{
		nil, {"spark.shuffle.sort.bypassMergeThreshold=0", "spark.io.compression.codec=zstd"},
		{"spark.shuffle.manager=hash"}, {"spark.shuffle.manager=hash", "spark.shuffle.consolidateFiles=true"},
	}
	for i, writer := range writers {
		for j, master := range []string{local, "local-cluster[2,1,256]"} {
			settings := append([]string{"flint.memory.limitHeap=false", "flint.stage.resubmitDelay=1ms", "flint.join.skew.threshold=1k",
				"flint.join.skew.factor=1", "spark.stage.maxConsecutiveAttempts=50", "spark.locality.wait=0"}, writer...)
			if (i+j)%2 == 0 {
				settings = append(settings, "spark.driver.memory=1m", "spark.memory.fraction=0.01")
			}
			t.Run(fmt.Sprint(master, writer), func(t *testing.T) {
				a := start(t, master, settings...)
				for seed := range *pipelines {
					tryPipeline(t, a, uint64(seed*8+i*2+j))
				}
			})
		}
	}
}

func tryPipeline(t *testing.T, a app, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	var made []twin
	for range 2 {
		rows, keys := make([]ints, r.IntN(4000)), 1+r.IntN(3000)
		for i := range rows {
			rows[i] = flint.KV(r.IntN(1+r.IntN(keys)), r.IntN(1000))
		}
		made = append(made, twin{flint.Parallelize(a.Context, rows, flint.Partitions(1+r.IntN(5))), rows})
	}
	for range 2 + r.IntN(6) {
		next := randomStep(r, made[len(made)-1], made[r.IntN(len(made))])
		if r.IntN(6) == 0 {
			next.rdd = withFault(next.rdd, r, a, filepath.Join(t.TempDir(), "struck"))
		}
		made = append(made, next)
	}
	for _, x := range []twin{made[len(made)-1], made[r.IntN(len(made))]} {
		rows, err := x.rdd.Collect(ctx)
		slices.SortFunc(rows, comparePairs)
		if err != nil || !slices.Equal(rows, slices.SortedFunc(slices.Values(x.rows), comparePairs)) {
			t.Errorf("seed %d: got %d rows and %v; want %d others\n%s", seed, len(rows), err, len(x.rows), got(x.rdd.DebugString(ctx)).text)
		}
	}
}
