package main

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/flint/flint"
)

// These jobs have the shapes of data that the engine was not tuned on. Each reads a graph's "from to" lines.

type link = flint.Pair[int, int]

func links(sc *flint.Context, in string) flint.RDD[link] {
	return flint.TryMap(sc.TextFile(in), func(line string) (l link, err error) {
		from, to, _ := strings.Cut(line, " ")
		if l.Key, err = strconv.Atoi(from); err == nil {
			l.Value, err = strconv.Atoi(to)
		}
		return l, err
	})
}

func add(a, b int64) int64 { return a + b }

// countBy adds up the squares of the keys' counts, which shows any record that was lost or misplaced.
func countBy[K any](key func(link) K) program {
	return func(ctx context.Context, sc *flint.Context, in string) (int64, error) {
		ones := flint.Map(links(sc, in), func(l link) flint.Pair[K, int64] { return flint.KV(key(l), int64(1)) })
		return flint.Map(flint.ReduceByKey(ones, add), func(p flint.Pair[K, int64]) int64 { return p.Value * p.Value }).Reduce(ctx, add)
	}
}

type cell struct {
	Region string
	Column int
}

func cellOf(l link) cell {
	return cell{[]string{"north", "east", "south", "west"}[l.Value%4], l.Key % 250_000}
}

// page is a long key, of which most is the same in all.
func page(node int) string {
	return "https://www.example.com/catalogue/departments/items/" + strconv.Itoa(node)
}

// sortAndCount sorts pairs, and counts the keys that are greater than the one before.
func sortAndCount[K string | int, V any](ctx context.Context, pairs flint.RDD[flint.Pair[K, V]]) (int64, error) {
	return flint.MapPartitions(flint.Keys(flint.SortByKey(pairs)), countRises[K]).Reduce(ctx, add)
}

func sortPages(ctx context.Context, sc *flint.Context, in string) (int64, error) {
	return sortAndCount(ctx, flint.Map(links(sc, in), func(l link) flint.Pair[string, int] { return flint.KV(page(l.Key), l.Value) }))
}

func sortSorted(ctx context.Context, sc *flint.Context, count string) (int64, error) {
	n, err := strconv.Atoi(count)
	if err != nil {
		return 0, err
	}
	return sortAndCount(ctx, flint.Map(sc.Range(0, int64(n), 1, flint.Partitions(8)), func(i int64) link { return flint.KV(int(i), int(i)) }))
}

func sumSlices(ctx context.Context, sc *flint.Context, in string) (int64, error) {
	vectors := flint.Map(links(sc, in), func(l link) flint.Pair[int, []int64] {
		return flint.KV(l.Key%100_000, []int64{1, int64(l.Value), int64(l.Value % 7), 2})
	})
	sums := flint.ReduceByKey(vectors, func(a, b []int64) []int64 {
		for i := range a {
			a[i] += b[i]
		}
		return a
	})
	return flint.Map(flint.Values(sums), func(v []int64) int64 { return v[0]*v[2] + v[1] + v[3] }).Reduce(ctx, add)
}

func countRises[K string | int](_ *flint.TaskContext, keys iter.Seq[K], yield func(int64) bool) error {
	var rises int64
	var last K
	for key := range keys {
		if rises == 0 || key > last {
			rises++
		}
		last = key
	}
	yield(rises)
	return nil
}
