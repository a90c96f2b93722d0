package flint_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
)

// entry has few different ranks, so that its position tells how ties were broken.
type entry struct {
	Rank     int
	Position []int
}

type entries = flint.Pair[string, entry]

func rankOf(e entry) int { return e.Rank }

func byRank(a, b entry) int { return cmp.Compare(a.Rank, b.Rank) }

// randomEntries returns pairs, whose maker reuses its memory, and their values by key. Each key is the start of others.
func randomEntries(a app, n, keys int) (flint.RDD[entries], map[string][]entry) {
	random := rand.New(rand.NewPCG(1, 2))
	all, byKey := make([]entries, n), map[string][]entry{}
	for i := range all {
		all[i] = flint.KV(strings.Repeat("\x80", random.IntN(keys)), entry{random.IntN(40) - 20, []int{i}})
		byKey[all[i].Key] = append(byKey[all[i].Key], all[i].Value)
	}
	var buffer []int
	return flint.MapValues(flint.Parallelize(a.Context, all, flint.Partitions(5)), func(e entry) entry {
		buffer = append(buffer[:0], e.Position...)
		return entry{e.Rank, buffer}
	}), byKey
}

func eachSorted(byKey map[string][]entry, compare func(a, b entry) int, most int) string {
	sorted := map[string][]entry{}
	for key, values := range byKey {
		sorted[key] = slices.SortedStableFunc(slices.Values(values), compare)[:min(most, len(values))]
	}
	return fmt.Sprint(sorted)
}

func TestSortedGroupsTopsAndDistinctAgreeWithAStableSort(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		const n = 2000
		pairs, byKey := randomEntries(a, n, 12)
		descending := func(a, b entry) int { return byRank(b, a) }
		three := flint.Partitions(3)
		for _, r := range []flint.RDD[entries]{pairs, flint.PartitionBy(pairs, three)} {
			got(flint.CollectAsMap(ctx, flint.GroupByKeySorted(r, rankOf, three))).is(t, eachSorted(byKey, byRank, n))
			got(flint.CollectAsMap(ctx, flint.GroupByKeySorted(r, rankOf, three, flint.Descending()))).is(t, eachSorted(byKey, descending, n))
			for _, most := range []int{0, 1, 7, 100, n} {
				got(flint.CollectAsMap(ctx, flint.TopByKey(r, most, byRank, three))).is(t, eachSorted(byKey, descending, most))
			}
		}
		if plan := must(flint.GroupByKeySorted(flint.PartitionBy(pairs, three), rankOf).DebugString(ctx)); strings.Count(plan, "+-") != 1 {
			t.Errorf("pairs that are in place are shuffled again:\n%s", plan)
		}

		firsts := map[string]entry{}
		for key, values := range byKey {
			firsts[key] = values[0]
		}
		got(flint.CollectAsMap(ctx, flint.DistinctBy(pairs, func(p entries) string { return p.Key }))).is(t, fmt.Sprint(firsts))
	})
}

func TestSortKeysOfSeveralFieldsAndKeysWithZones(t *testing.T) {
	a := start(t, local)
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	words := parts(a, []flint.Pair[time.Time, string]{{noon, "pear"}, {noon.In(time.FixedZone("", 3600)), "lime"}, {noon, "fig"}})
	groups := flint.GroupByKeySorted(words, func(word string) flint.Pair[int, string] { return flint.KV(len(word), word) })
	rows(groups).is(t, "[{2026-01-01 12:00:00 +0000 UTC [fig lime pear]}]")
}

func TestASortedGroupMayBeLargerThanMemory(t *testing.T) {
	const values, budget = 100_000, 4 << 20
	a := start(t, "local[2]", "spark.driver.memory=4m", "flint.memory.limitHeap=false")
	text := func(i int) string { return fmt.Sprintf("%0100d", i) }
	hot := flint.Map(a.nums(values+1, 4), func(i int) named { return flint.KV(i/values, text(i*7919%values)) })
	inPlace := flint.MapValues(flint.GroupByKeySorted(hot, same[string]), func(g flint.Group[string]) (n int) {
		for value := range g.All() {
			if value != text(n) {
				break
			}
			n++
		}
		return n
	})
	anyOrder(inPlace).is(t, "[{0 100000} {1 1}]")
	a.spilledWithin(t, budget)
}

func TestTopByKeyDistinctByAndJoinBySpill(t *testing.T) {
	const keys, budget = 25_000, 1 << 20
	a := start(t, "local[2]", "spark.driver.memory=1m", "flint.memory.limitHeap=false")
	numbers, keyOf := a.nums(4*keys, 2), func(i int) int { return i % keys }

	// The third and the fourth value of each key tie, and so do the first two.
	tops := flint.TopByKey(flint.KeyBy(numbers, keyOf), 3, func(a, b int) int { return a/(2*keys) - b/(2*keys) })
	got(tops.Filter(func(p flint.Pair[int, []int]) bool {
		return slices.Equal(p.Value, []int{p.Key + 2*keys, p.Key + 3*keys, p.Key})
	}).Count(ctx)).is(t, "25000")
	a.spilledWithin(t, budget)

	got(flint.DistinctBy(numbers, keyOf, flint.Partitions(1)).TakeOrdered(ctx, keys+1)).is(t, rows(a.nums(keys, 1)).text)
	a.spilledWithin(t, budget)

	sums := flint.JoinBy(numbers, numbers, same[int], func(i int) int { return 4*keys - i }, add)
	got(flint.CountByValue(ctx, sums)).is(t, "map[100000:99999]")
	a.spilledWithin(t, budget)
}

func TestJoinsByKeyFuncs(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		words, lengths := parts(a, []string{"fig", "pear"}, []string{"lime", "lemon"}), parts(a, []int8{4, 3}, []int8{4, 9})
		length, widen := func(word string) int { return len(word) }, func(n int8) int { return int(n) }
		anyOrder(flint.JoinBy(lengths, words, widen, length, func(n int8, word string) string { return fmt.Sprint(n, word) })).
			is(t, "[3fig 4lime 4lime 4pear 4pear]")
		outer := flint.LeftOuterJoinBy(words, lengths, length, widen, func(word string, n flint.Optional[int8]) string {
			return fmt.Sprint(word, n)
		}, flint.Partitioner(3, func(n int) int { return n - 3 - n/9*6 }))
		byPartition(flint.SortWithinPartitions(outer, same[string])).
			is(t, "[[fig{3 true}] [lime{4 true} lime{4 true} pear{4 true} pear{4 true}] [lemon{0 false}]]")
	})
}

func TestMistakesInChoosingAndJoiningBy(t *testing.T) {
	a := start(t, local)
	pairs, noKey := a.pairs(4, 2, 1), func(int) map[int]int { return nil }
	rows(flint.TopByKey(pairs, -1, cmp.Compare[int])).fails(t, "TopByKey at choose_test.go", "negative")
	rows(flint.TopByKey(pairs, 1, cmp.Compare[int], flint.Descending())).fails(t, "does not take the option Descending")
	rows(flint.GroupByKeySorted(pairs, noKey)).fails(t, "GroupByKeySorted at choose_test.go", "map[int]int")
	rows(flint.GroupByKeySorted(pairs, func(i int) int { return 1 / i })).fails(t, "GroupByKeySorted at", "divide by zero")
	rows(flint.DistinctBy(a.nums(1, 1), noKey)).fails(t, "DistinctBy at choose_test.go", "map[int]int")
	rows(flint.JoinBy(a.nums(1, 1), a.nums(1, 1), noKey, noKey, add)).fails(t, "JoinBy at choose_test.go", "map[int]int")
	got(0, flint.Show(ctx, pairs, -1)).fails(t, "Show at choose_test.go", "is -1")

	var zero flint.RDD[ints]
	rows(flint.TopByKey(zero, 1, cmp.Compare[int])).fails(t, "zero value")
	rows(flint.GroupByKeySorted(zero, same[int])).fails(t, "zero value")
	rows(flint.DistinctBy(zero, same[ints])).fails(t, "zero value")
	rows(flint.JoinBy(pairs, zero, same[ints], same[ints], func(_, _ ints) int { return 0 })).fails(t, "zero value")
	got(flint.Quantiles(ctx, zero, []float64{0.5})).fails(t, "zero value")
	got(0, flint.Show(ctx, zero, 1)).fails(t, "zero value")
}
