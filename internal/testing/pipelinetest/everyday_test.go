package pipelinetest

import (
	"cmp"
	"slices"

	"github.com/flint/flint"
)

func (b *builder[K, V]) mapConcurrent(x, _ twin[K, V]) twin[K, V] {
	k, next := b.kind, func(r row) row { return flint.KV(r.Key, r.Value+1) }
	rdd := flint.MapConcurrent(x.rdd, 1+b.IntN(8), func(_ *flint.TaskContext, p flint.Pair[K, V]) (flint.Pair[K, V], error) {
		return k.record(next(k.row(p))), nil
	})
	return twin[K, V]{rdd, mapped(x.rows, next), x.order}
}

// weighed sums values up so that their order shows.
func weighed(values []int) (sum int) {
	for i, v := range values {
		sum += v * (i%7 + 1)
	}
	return sum % modulus
}

// coarseRank returns a sort key under which different values tie, if the model knows how such ties are broken.
func coarseRank(o order) func(value int) int {
	if o == modelled {
		return func(value int) int { return value % 5 }
	}
	return same[int]
}

// weighedGroups gives each key its first n values, weighed, once they are in ascending order of rank.
func weighedGroups(rows []row, rank func(int) int, n int) (result []row) {
	for key, values := range grouped(rows) {
		slices.SortStableFunc(values, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
		result = append(result, flint.KV(key, weighed(values[:min(n, len(values))])))
	}
	return sorted(result)
}

func (k kind[K, V]) weigh(values []V) V {
	numbers := make([]int, len(values))
	for i, v := range values {
		numbers[i] = k.valueOf(v)
	}
	return k.fresh(weighed(numbers))
}

func (b *builder[K, V]) groupSorted(x, _ twin[K, V]) twin[K, V] {
	k, rank := b.kind, coarseRank(x.order)
	groups := flint.GroupByKeySorted(x.rdd, func(v V) int { return rank(k.valueOf(v)) }, b.into())
	rdd := flint.MapValues(groups, func(g flint.Group[V]) V { return k.weigh(slices.Collect(g.All())) })
	return twin[K, V]{rdd, weighedGroups(x.rows, rank, len(x.rows)), repeatable}
}

func (b *builder[K, V]) topByKey(x, _ twin[K, V]) twin[K, V] {
	k, rank, n := b.kind, coarseRank(x.order), 1+b.IntN(6)
	least := flint.TopByKey(x.rdd, n, func(a, b V) int { return cmp.Compare(rank(k.valueOf(b)), rank(k.valueOf(a))) }, b.into())
	return twin[K, V]{flint.MapValues(least, k.weigh), weighedGroups(x.rows, rank, n), max(x.order, repeatable)}
}

// distinctBy keeps each key's first row. Where the model cannot tell which that is, it keeps each different row.
func (b *builder[K, V]) distinctBy(x, _ twin[K, V]) twin[K, V] {
	if k := b.kind; x.order != modelled {
		return twin[K, V]{flint.DistinctBy(x.rdd, k.row), slices.Compact(sorted(x.rows)), max(x.order, repeatable)}
	}
	var firsts []row
	for key, values := range grouped(x.rows) {
		firsts = append(firsts, flint.KV(key, values[0]))
	}
	return twin[K, V]{flint.DistinctBy(x.rdd, keyOfPair[K, V], b.into()), sorted(firsts), repeatable}
}

func keyOfPair[K, V any](p flint.Pair[K, V]) K { return p.Key }

func (b *builder[K, V]) joinBy(x, y twin[K, V]) twin[K, V] {
	type pair = flint.Pair[K, V]
	k, keyOf, outer := b.kind, keyOfPair[K, V], b.IntN(2) == 0
	x, y = b.joinable(x, y)
	result := twin[K, V]{rows: joined(x.rows, y.rows, outer, false), order: max(x.order, y.order, repeatable)}
	if outer {
		result.rdd = flint.LeftOuterJoinBy(x.rdd, y.rdd, keyOf, keyOf, func(l pair, r flint.Optional[pair]) pair {
			return flint.KV(l.Key, k.fresh(3*k.valueOf(l.Value)+k.orZero(flint.Optional[V]{Value: r.Value.Value, Present: r.Present})))
		}, b.into())
	} else {
		result.rdd = flint.JoinBy(x.rdd, y.rdd, keyOf, keyOf, func(l, r pair) pair {
			return flint.KV(l.Key, k.fresh(3*k.valueOf(l.Value)+k.valueOf(r.Value)))
		}, b.into())
	}
	return result
}

func (c checker[K, V]) quantiles(x twin[K, V], n int) {
	if len(x.rows) == 0 {
		return
	}
	k, all, rank := c.kind, sorted(x.rows), n%len(x.rows)
	got, err := flint.Quantiles(c.ctx, flint.Map(x.rdd, k.row), []float64{float64(rank+1) / float64(len(all)), 0})
	if want := []row{all[rank], all[0]}; err != nil || !slices.Equal(got, want) {
		c.fail("Quantiles gave %v and %v, want %v", got, err, want)
	}
}
