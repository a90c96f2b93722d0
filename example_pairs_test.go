package flint_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flint/flint"
)

func sales() flint.RDD[flint.Pair[string, int]] {
	return of(flint.KV("fig", 1), flint.KV("pear", 2), flint.KV("fig", 3))
}

func colours() flint.RDD[flint.Pair[string, string]] {
	return of(flint.KV("fig", "purple"), flint.KV("lime", "green"))
}

func ExampleKeyBy() {
	show(flint.KeyBy(of("fig", "pear"), func(s string) int { return len(s) }))
	// Output: [{3 fig} {4 pear}]
}

func ExampleKeys() {
	show(flint.Keys(sales()))
	// Output: [fig pear fig]
}

func ExampleValues() {
	show(flint.Values(sales()))
	// Output: [1 2 3]
}

func ExampleMapValues() {
	show(flint.MapValues(sales(), func(n int) int { return 10 * n }))
	// Output: [{fig 10} {pear 20} {fig 30}]
}

func ExampleFlatMapValues() {
	show(flint.FlatMapValues(of(flint.KV(1, "a b")), strings.Fields))
	// Output: [{1 a} {1 b}]
}

func ExampleReduceByKey() {
	showSorted(flint.ReduceByKey(sales(), func(a, b int) int { return a + b }))
	// Output: [{fig 4} {pear 2}]
}

func ExampleFoldByKey() {
	showSorted(flint.FoldByKey(sales(), func() int { return 1 }, func(a, b int) int { return a * b }))
	// Output: [{fig 3} {pear 2}]
}

func ExampleAggregateByKey() {
	showSorted(flint.AggregateByKey(sales(),
		func() []int { return nil },
		func(list []int, n int) []int { return append(list, n) },
		func(a, b []int) []int { return append(a, b...) }))
	// Output: [{fig [1 3]} {pear [2]}]
}

func ExampleCombineByKey() {
	type mean struct{ Sum, Count int }
	showSorted(flint.CombineByKey(sales(),
		func(n int) mean { return mean{n, 1} },
		func(m mean, n int) mean { return mean{m.Sum + n, m.Count + 1} },
		func(a, b mean) mean { return mean{a.Sum + b.Sum, a.Count + b.Count} }))
	// Output: [{fig {4 2}} {pear {2 1}}]
}

func ExampleGroupByKey() {
	showSorted(flint.MapValues(flint.GroupByKey(sales()), func(g flint.Group[int]) []int { return slices.Collect(g.All()) }))
	// Output: [{fig [1 3]} {pear [2]}]
}

func ExampleGroupBy() {
	groups := flint.GroupBy(of(1, 2, 3), func(x int) bool { return x%2 == 0 })
	showSorted(flint.MapValues(groups, flint.Group[int].Len))
	// Output: [{false 2} {true 1}]
}

func ExampleCoGroup() {
	show(flint.SortByKey(flint.CoGroup(sales(), colours())))
	// Output: [{fig {[1 3] [purple]}} {lime {[] [green]}} {pear {[2] []}}]
}

func ExampleJoin() {
	showSorted(flint.Join(sales(), colours()))
	// Output: [{fig {1 purple}} {fig {3 purple}}]
}

func ExampleLeftOuterJoin() {
	showSorted(flint.LeftOuterJoin(sales(), colours()))
	// Output: [{fig {1 {purple true}}} {fig {3 {purple true}}} {pear {2 { false}}}]
}

func ExampleRightOuterJoin() {
	showSorted(flint.RightOuterJoin(sales(), colours()))
	// Output: [{fig {{1 true} purple}} {fig {{3 true} purple}} {lime {{0 false} green}}]
}

func ExampleFullOuterJoin() {
	showSorted(flint.Keys(flint.FullOuterJoin(sales(), colours())))
	// Output: [fig fig lime pear]
}

func ExampleSubtractByKey() {
	show(flint.SubtractByKey(sales(), colours()))
	// Output: [{pear 2}]
}

func ExampleSortByKey() {
	show(flint.SortByKey(sales()))
	// Output: [{fig 1} {fig 3} {pear 2}]
}

func ExampleSortByKeyFunc() {
	show(flint.SortByKeyFunc(sales(), func(a, b string) int { return len(b) - len(a) }))
	// Output: [{pear 2} {fig 1} {fig 3}]
}

func ExamplePartitionBy() {
	byLength := flint.Partitioner(2, func(fruit string) int { return len(fruit) % 2 })
	show(flint.Glom(flint.PartitionBy(sales(), byLength)))
	// Output: [[{pear 2}] [{fig 1} {fig 3}]]
}

func ExampleRepartitionAndSortWithinPartitions() {
	parity := flint.Partitioner(2, func(k int) int { return k % 2 })
	r := flint.KeyBy(of(4, 3, 2, 1), func(x int) int { return x })
	show(flint.Glom(flint.Keys(flint.RepartitionAndSortWithinPartitions(r, parity))))
	// Output: [[2 4] [1 3]]
}

func ExampleFilterByRange() {
	show(flint.FilterByRange(sales(), "a", "g"))
	// Output: [{fig 1} {fig 3}]
}

func ExampleSampleByKey() {
	show(flint.SampleByKey(sales(), false, map[string]float64{"fig": 0, "pear": 1}, 42))
	// Output: [{pear 2}]
}

func ExampleLookup() {
	fmt.Println(flint.Lookup(ctx, sales(), "fig"))
	// Output: [1 3] <nil>
}

func ExampleCountByKey() {
	fmt.Println(flint.CountByKey(ctx, sales()))
	// Output: map[fig:2 pear:1] <nil>
}

func ExampleCollectAsMap() {
	fmt.Println(flint.CollectAsMap(ctx, colours()))
	// Output: map[fig:purple lime:green] <nil>
}
