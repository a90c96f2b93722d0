package flint_test

import (
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/flint/flint"
)

// These tests hold edge cases whose results were recorded from Spark 4.1.2. Where a comment
// says that Spark differs, docs/differences.md gives the reason.

type (
	named   = flint.Pair[int, string]
	tallied = flint.Pair[string, int]
)

var negativeZero = math.Copysign(0, -1)

func TestSourcesAreCutAsInSpark(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		ten := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
		cut := func(xs []int, n int) result {
			return byPartition(flint.Parallelize(a.Context, xs, flint.Partitions(n)))
		}
		cut(ten, 3).is(t, "[[1 2 3] [4 5 6] [7 8 9 10]]")
		cut(ten, 4).is(t, "[[1 2] [3 4 5] [6 7] [8 9 10]]")
		cut(ten[:3], 5).is(t, "[[] [1] [] [2] [3]]")
		cut(nil, 3).is(t, "[[] [] []]")
		cut(ten, 0).fails(t, "Parallelize at operators_test.go", "number of partitions is 0")
		cut(ten, -1).fails(t, "number of partitions is -1")

		byPartition(a.Range(0, 10, 3, flint.Partitions(3))).is(t, "[[0] [3] [6 9]]")
		byPartition(a.Range(10, 0, -4, flint.Partitions(2))).is(t, "[[10] [6 2]]")
		byPartition(a.Range(5, 0, 1, flint.Partitions(2))).is(t, "[[] []]")
		rows(a.Range(math.MinInt64, math.MaxInt64, math.MaxInt64)).is(t, "[-9223372036854775808 -1 9223372036854775806]")
		rows(a.Range(0, 5, 0)).fails(t, "step is 0")
	})
}

func TestActionsOnNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		for _, r := range []flint.RDD[int]{parts[int](a, nil, nil, nil), flint.Empty[int](a.Context)} {
			for _, failed := range []result{got(r.Reduce(ctx, add)), got(r.First(ctx)), got(r.Max(ctx)), got(r.TreeReduce(ctx, add, 2))} {
				failed.fails(t, flint.ErrEmpty.Error())
			}
			for _, none := range []result{got(r.Take(ctx, 2)), got(r.Top(ctx, 2)), rows(r), got(r.TakeSample(ctx, true, 2, 1)), rows(flint.SortBy(r, same))} {
				none.is(t, "[]")
			}
			got(r.Count(ctx)).is(t, "0")
			got(r.IsEmpty(ctx)).is(t, "true")
			got(flint.Distinct(r).Count(ctx)).is(t, "0")
		}
		none := flint.Empty[int](a.Context)
		got(none.NumPartitions(ctx)).is(t, "0")
		got(none.Fold(ctx, constant(7), add)).is(t, "7")
		got(flint.TreeAggregate(ctx, none, constant(7), add, add, 2)).is(t, "7")
	})
}

func TestZeroValuesAndTheOrderOfMerging(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		r := parts(a, []int{1}, []int{2}, []int{3, 4})
		got(r.Fold(ctx, constant(100), add)).is(t, "410")
		got(flint.Aggregate(ctx, r, constant(100), add, add)).is(t, "410")

		nine := flint.Map(a.nums(9, 9), func(i int) int { return i + 1 })
		got(flint.TreeAggregate(ctx, nine, constant(0), add, add, 2)).is(t, "45")
		got(flint.Aggregate(ctx, nine, constant(100), add, add)).is(t, "1045")
		got(flint.TreeAggregate(ctx, nine, constant(100), add, add, 2)).is(t, "1045") // Spark differs
		got(flint.TreeAggregate(ctx, nine, constant(0), add, add, 0)).fails(t, "depth is 0")

		letters := flint.Map(a.nums(26, 26), func(i int) string { return string(rune('a' + i)) })
		concat := func(a, b string) string { return a + b }
		got(letters.Reduce(ctx, concat)).is(t, "abcdefghijklmnopqrstuvwxyz") // Spark differs
		got(letters.TreeReduce(ctx, concat, 3)).is(t, "abcdefghijklmnopqrstuvwxyz")

		kv := parts(a, []tallied{{"x", 1}, {"x", 2}}, []tallied{{"x", 3}, {"y", 4}})
		anyOrder(flint.FoldByKey(kv, constant(100), add)).is(t, "[{x 206} {y 104}]")
		anyOrder(flint.AggregateByKey(kv, constant(100), add, add)).is(t, "[{x 206} {y 104}]")
		anyOrder(flint.CombineByKey(kv, func(v int) int { return v * 100 }, add, func(c, d int) int { return c + d + 10000 })).is(t, "[{x 10402} {y 400}]")
	})
}

func TestAMutableZeroIsNeverShared(t *testing.T) {
	type tally = map[string]int
	zero := func() tally { return tally{} }
	count := func(m tally, s string) tally { m[s]++; return m }
	merge := func(m, n tally) tally {
		for s, c := range n {
			m[s] += c
		}
		return m
	}
	everywhere(t, func(t *testing.T, a app) {
		r := parts(a, []string{"a", "b"}, []string{"a", "c"})
		for range 2 {
			got(flint.Aggregate(ctx, r, zero, count, merge)).is(t, "map[a:2 b:1 c:1]")
			anyOrder(flint.AggregateByKey(flint.KeyBy(r, same), zero, count, merge)).is(t, "[{a map[a:2]} {b map[b:1]} {c map[c:1]}]")
		}
	})
}

func TestZips(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		byPartition(flint.Zip(parts(a, []int{1}, []int{2, 3}), parts(a, []string{"x"}, []string{"y", "z"}))).is(t, "[[{1 x}] [{2 y} {3 z}]]")
		four, five := parts(a, []int{1, 2}, []int{3, 4}), parts(a, []int{1, 2}, []int{3, 4, 5})
		rows(flint.Zip(four, a.nums(4, 3))).fails(t, "2 and 3 partitions", "ZipWithIndex")
		rows(flint.Zip(four, five)).fails(t, "partition 1 of the first RDD ends after 2")
		rows(flint.Zip(five, four)).fails(t, "partition 1 of the second RDD ends after 2")
		got(flint.Zip(four, five).Take(ctx, 1)).is(t, "[{1 1}]")

		letters := parts(a, []string{"a"}, []string{"b", "c"}, []string{"d", "e"})
		rows(flint.ZipWithIndex(letters)).is(t, "[{a 0} {b 1} {c 2} {d 3} {e 4}]")
		rows(flint.ZipWithUniqueID(letters)).is(t, "[{a 0} {b 1} {c 4} {d 2} {e 5}]")
		anyOrder(flint.Repartition(flint.ZipWithIndex(letters), 10)).is(t, "[{a 0} {b 1} {c 2} {d 3} {e 4}]")

		byPartition(flint.Cartesian(parts(a, []int{1}, []int{2, 3}), parts(a, []string{"x"}, []string{"y", "z"}))).
			is(t, "[[{1 x}] [{1 y} {1 z}] [{2 x} {3 x}] [{2 y} {2 z} {3 y} {3 z}]]")
	})
}

func TestJoinsAndSets(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		left, right := parts(a, []named{{1, "a"}}, []named{{1, "b"}, {2, "c"}}), parts(a, []named{{1, "x"}}, []named{{1, "y"}, {3, "z"}})
		anyOrder(flint.Join(left, right)).is(t, "[{1 {a x}} {1 {a y}} {1 {b x}} {1 {b y}}]")
		anyOrder(flint.LeftOuterJoin(left, right)).is(t, "[{1 {a {x true}}} {1 {a {y true}}} {1 {b {x true}}} {1 {b {y true}}} {2 {c { false}}}]")
		anyOrder(flint.RightOuterJoin(left, right)).is(t, "[{1 {{a true} x}} {1 {{a true} y}} {1 {{b true} x}} {1 {{b true} y}} {3 {{ false} z}}]")
		anyOrder(flint.FullOuterJoin(left, right)).is(t, "[{1 {{a true} {x true}}} {1 {{a true} {y true}}} {1 {{b true} {x true}}} {1 {{b true} {y true}}} "+
			"{2 {{c true} { false}}} {3 {{ false} {z true}}}]")
		anyOrder(flint.CoGroup(left, right)).is(t, "[{1 {[a b] [x y]}} {2 {[c] []}} {3 {[] [z]}}]")
		anyOrder(flint.SubtractByKey(left, right)).is(t, "[{2 c}]")

		anyOrder(flint.Subtract(parts(a, []int{1, 1, 2}, []int{2, 2, 3}), parts(a, []int{2}, []int{4, 4}))).is(t, "[1 1 3]")
		anyOrder(flint.Intersection(parts(a, []int{1, 1}, []int{2, 2, 3}), parts(a, []int{1}, []int{1}, []int{2, 4}))).is(t, "[1 2]")
		r := parts(a, []int{1}, []int{2, 3})
		byPartition(r.Union(parts(a, nil, []int{3}))).is(t, "[[1] [2 3] [] [3]]")
		rows(r.Union(r)).is(t, "[1 2 3 1 2 3]")
	})
}

func TestOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		r := parts(a, []int{5, 1}, []int{5, 3}, []int{1, 9})
		got(r.Top(ctx, 3)).is(t, "[9 5 5]")
		got(r.TakeOrdered(ctx, 3)).is(t, "[1 1 3]")
		got(r.Top(ctx, 0)).is(t, "[]")
		got(r.TakeOrdered(ctx, 99)).is(t, "[1 1 3 5 5 9]")
		got(r.Top(ctx, -1)).fails(t, "must not be negative")

		floats := parts(a, []float64{1, math.NaN()}, []float64{negativeZero, math.Inf(1), 0})
		got(floats.TakeOrdered(ctx, 5)).is(t, "[-0 0 1 +Inf NaN]")
		got(floats.Top(ctx, 2)).is(t, "[NaN +Inf]")
		got(floats.Max(ctx)).is(t, "NaN")
		got(floats.Min(ctx)).is(t, "-0")

		texts := parts(a, []string{"b", "B", "", "é"}, []string{"z", "～", "😀", "10", "9"})
		rows(flint.SortBy(texts, same)).is(t, "[ 10 9 B b z é ～ 😀]") // Spark differs

		keys := func(partitions ...[]int) flint.RDD[ints] { return flint.KeyBy(parts(a, partitions...), same) }
		byPartition(flint.Keys(flint.SortByKey(keys([]int{2, 1, 2, 2}, []int{3, 2, 2, 1}), flint.Partitions(3)))).is(t, "[[1 1 2 2 2 2 2] [3] []]")
		six := keys([]int{5, 1, 4}, []int{2, 3, 6})
		rows(flint.Keys(flint.FilterByRange(flint.SortByKey(six, flint.Partitions(3)), 2, 4))).is(t, "[2 3 4]")
		rows(flint.Keys(flint.FilterByRange(flint.SortByKey(six, flint.Partitions(3), flint.Descending()), 2, 4))).is(t, "[4 3 2]")
		rows(flint.Keys(flint.FilterByRange(six, 2, 4))).is(t, "[4 2 3]")
		rows(flint.FilterByRange(six, 4, 2)).is(t, "[]")
	})
}

func TestSortsOfFewRowsReportTheirRealPartitions(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		for _, keys := range [][]int{{}, {3, 1, 2}, make([]int, 100)} {
			for descending, order := range map[bool]flint.Option{false: {}, true: flint.Descending()} {
				r := flint.KeyBy(flint.Parallelize(a.Context, keys, flint.Partitions(8)), same)
				want := slices.Sorted(slices.Values(keys))
				if descending {
					slices.Reverse(want)
				}
				for _, sorted := range []flint.RDD[ints]{
					flint.SortByKey(r, flint.Partitions(10), order),
					flint.SortByKeyFunc(r, func(a, b int) int { return a - b }, flint.Partitions(10), order),
				} {
					all := must(flint.Glom(flint.Keys(sorted)).Collect(ctx))
					if n := must(sorted.NumPartitions(ctx)); n != len(all) || !slices.Equal(slices.Concat(all...), want) {
						t.Errorf("%v became %v in %d partitions", keys, all, n)
					}
				}
			}
		}
	})
}

func TestPartitioning(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		r := a.pairs(3, 3, 2)
		for _, bad := range []result{
			rows(flint.Repartition(r, 0)), rows(r.Coalesce(0)), rows(flint.ReduceByKey(r, add, flint.Partitions(-1))),
			rows(flint.ReduceByKey(r, add, flint.Partitions(0))), rows(flint.SortByKey(r, flint.Partitions(0))), // Spark differs
		} {
			bad.fails(t, "operators_test.go", "number of partitions")
		}
		for _, offset := range []int{0, -1} {
			tooFar := flint.Partitioner(2, func(k int) int { return k + offset })
			rows(flint.PartitionBy(r, tooFar)).fails(t, "partitioner", "operators_test.go")
			rows(flint.ReduceByKey(r, add, tooFar)).fails(t, "partitioner")
		}
		rows(flint.PartitionBy(r, flint.Partitioner(2, func(string) int { return 0 }))).fails(t, "partitioner", "int")

		seven := flint.Map(a.nums(7, 7), func(i int) int { return i + 1 })
		byPartition(seven.Coalesce(3)).is(t, "[[1 2] [3 4] [5 6 7]]")
		byPartition(seven.Coalesce(2)).is(t, "[[1 2 3] [4 5 6 7]]")
		sizes := func(r flint.RDD[int]) result {
			return anyOrder(flint.Map(flint.Glom(flint.Repartition(r, 4)), func(p []int) int { return len(p) }))
		}
		sizes(a.nums(10, 1)).is(t, "[2 2 3 3]")
		sizes(a.nums(8, 8)).is(t, "[2 2 2 2]")

		rekeyed := flint.MapPartitionsPreserving(flint.PartitionBy(a.pairs(4, 4, 1), flint.Partitioner(2, func(k int) int { return k % 2 })),
			func(_ *flint.TaskContext, in iter.Seq[ints], yield func(ints) bool) error {
				for p := range in {
					yield(flint.KV(0, p.Value))
				}
				return nil
			})
		rows(flint.ReduceByKey(rekeyed, add)).fails(t, "that key belongs in partition 0") // Spark differs

		rows(flint.MapPartitionsWithIndex(parts(a, nil, []int{7}, nil, []int{8}), func(i int, in iter.Seq[int], yield func(ints) bool) error {
			yield(flint.KV(i, len(slices.Collect(in))))
			return nil
		})).is(t, "[{0 0} {1 1} {2 0} {3 1}]")
	})
}

func TestActionsByKey(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		r := parts(a, []tallied{{"x", 1}, {"y", 2}}, []tallied{{"x", 3}, {"x", 2}})
		got(flint.Lookup(ctx, r, "x")).is(t, "[1 3 2]")
		got(flint.Lookup(ctx, r, "none")).is(t, "[]")
		got(flint.Lookup(ctx, flint.PartitionBy(r, flint.Partitions(3)), "x")).is(t, "[1 3 2]")
		got(flint.Lookup(ctx, flint.SortByKey(r), "x")).is(t, "[1 3 2]")
		got(flint.CollectAsMap(ctx, r)).fails(t, "the key x has several values") // Spark differs
		got(flint.CountByKey(ctx, r)).is(t, "map[x:3 y:1]")
		got(flint.CountByValue(ctx, flint.Values(r))).is(t, "map[1:1 2:2 3:1]")
		got(flint.CollectAsMap(ctx, flint.ReduceByKey(r, add))).is(t, "map[x:6 y:2]")
	})
}

func TestStatistics(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		got(flint.Stats(ctx, parts(a, []float64{2, 4}, []float64{4, 4, 5}, []float64{5, 7, 9}))).is(t, "{8 40 5 2 9 4 2 4.571428571428571 2.138089935299395}")
		got(flint.Stats(ctx, parts[float64](a, nil, nil))).is(t, "{0 0 NaN NaN NaN NaN NaN NaN NaN}") // Spark differs
		got(flint.Stats(ctx, parts(a, nil, []float64{3}))).is(t, "{1 3 3 3 3 0 0 NaN NaN}")

		histogram := func(buckets int) result {
			edges, counts, err := flint.Histogram(ctx, parts(a, []float64{0, 1, 2.5}, []float64{5, 7.5, 10}), buckets)
			return got(flint.KV(edges, counts), err)
		}
		histogram(4).is(t, "{[0 2.5 5 7.5 10] [2 1 1 2]}")
		histogram(1).is(t, "{[0 10] [6]}")
		histogram(0).fails(t, "number of buckets")
		r := parts(a, []float64{-1, 0, 1}, []float64{5, 10, 11, math.NaN()})
		got(flint.HistogramOfEdges(ctx, r, []float64{0, 1, 5, 10})).is(t, "[1 1 2]")
		got(flint.HistogramOfEdges(ctx, r, []float64{1})).fails(t, "two edges")
		got(flint.HistogramOfEdges(ctx, r, []float64{10, 0, 5})).fails(t, "greater than the one before") // Spark differs

		if n := must(flint.Keys(a.pairs(200_000, 50_000, 4)).CountApproxDistinct(ctx, 0.01)); n < 48_500 || n > 51_500 {
			t.Errorf("50,000 keys were counted as %d", n)
		}
	})
}

func TestSamples(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		r := parts(a, []int{1, 2}, []int{3, 4})
		rows(r.Sample(false, 0, 1)).is(t, "[]")
		rows(r.Sample(false, 1, 1)).is(t, "[1 2 3 4]")
		rows(r.Sample(false, 1.5, 1)).fails(t, "from 0 to 1")
		rows(r.Sample(false, -0.1, 1)).fails(t, "from 0 to 1")
		got(slices.Sorted(slices.Values(must(r.TakeSample(ctx, false, 9, 1)))), nil).is(t, "[1 2 3 4]")
		got(len(must(r.TakeSample(ctx, true, 9, 1))), nil).is(t, "9")
		got(r.TakeSample(ctx, false, -1, 1)).fails(t, "negative")

		near := func(r flint.RDD[ints], want float64) {
			t.Helper()
			if n := float64(must(r.Count(ctx))); math.Abs(n-want) > 5*math.Sqrt(want) {
				t.Errorf("got %v rows, want about %v", n, want)
			}
		}
		many := flint.ReduceByKey(a.pairs(40_000, 40_000, 4), add)
		near(many.Sample(false, 0.1, 7), 4000)
		near(many.Sample(true, 2.5, 7), 100_000)
		near(flint.SampleByKey(a.pairs(40_000, 2, 4), false, map[int]float64{0: 0.1, 1: 0.5}, 7), 12_000)
		rows(flint.SampleByKey(a.pairs(4, 2, 1), false, map[int]float64{0: 1}, 7)).fails(t, "the key 1 has no fraction")
		splits := many.RandomSplit([]float64{3, 1}, 7)
		near(splits[1], 10_000)
		both := splits[0].Union(splits[1])
		got(both.Count(ctx)).is(t, "40000")
		got(flint.Distinct(both).Count(ctx)).is(t, "40000")
	})
}

func TestPipe(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		r := parts(a, []string{"x"}, []string{"y"})
		rows(r.Pipe([]string{"sh", "-c", "cat; printf why >&2; exit 3"})).fails(t, "exit status 3", "why")
		rows(r.Pipe([]string{"grep", "x"})).fails(t, "exit status 1")
		rows(r.Pipe([]string{"no-such-command"})).fails(t, "no-such-command", "failed once")
		rows(r.Coalesce(1).Pipe([]string{"echo", "'u   v'; $HOME | `id`"})).is(t, "['u   v'; $HOME | `id`]")
		rows(parts(a, []string{"p\nq"}).Pipe([]string{"sh", "-c", "cat; echo $K"}, "K=v")).is(t, "[p q v]")

		// Neither pipe's buffer holds this much, and the commands do not read it all.
		got(a.nums(300_000, 2).Pipe([]string{"cat"}).Count(ctx)).is(t, "300000")
		rows(a.nums(300_000, 2).Pipe([]string{"head", "-n", "1"})).is(t, "[0 150000]")
		got(a.nums(1, 1).Pipe([]string{"yes"}).Take(ctx, 2)).is(t, "[y y]")
	})
}
