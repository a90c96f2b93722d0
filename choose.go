package flint

import (
	"errors"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/combine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// TopByKey returns one pair for each key, with its n greatest values in descending order, or all if it has fewer.
// compare is as in [slices.SortFunc]; swap its arguments for the n least. Of values that tie, the earlier
// in the input comes first. The slices are yours to keep.
//
// Each task chooses before the shuffle too, so it sends about n values for each key. It spills what does not fit,
// and only 2n values must. Keys come in an order that means nothing, but is the same in every run. It takes
// [Partitions] or [Partitioner], and does not shuffle an RDD that is partitioned that way already.
func TopByKey[K, V any](r RDD[Pair[K, V]], n int, compare func(a, b V) int, opts ...Option) RDD[Pair[K, []V]] {
	return RDD[Pair[K, []V]]{topByKey(r.node, reflect.TypeFor[Pair[K, []V]](), n, loops.Compare[V](compare), opts)}
}

func topByKey(pairs *plan.Node, t reflect.Type, n int, compare loops.Comparer, opts []Option) *plan.Node {
	top := combine.Top{N: n, Compare: compare, List: t.Field(1).Type}
	op := combineOp{create: combine.StartTop(top), add: combine.AddToTop(top), merge: combine.MergeTops(top)}
	return chooseByKey("TopByKey", pairs, t, op, opts, checkCount(n))
}

// DistinctBy returns one record for each different key that key gives: the first in the order of the input.
// To keep another, such as the latest, choose it with [ReduceByKey] or [TopByKey].
//
// It drops duplicates before the shuffle and after it, and spills what does not fit. Records come in an order that
// means nothing, but is the same in every run. It takes [Partitions], or a [Partitioner] of the keys.
func DistinctBy[T, K any](r RDD[T], key func(T) K, opts ...Option) RDD[T] {
	return RDD[T]{distinctBy(r.node, reflect.TypeFor[Pair[K, T]](), loops.KeyBy[T, K](key), opts)}
}

func distinctBy(n *plan.Node, pair reflect.Type, key loops.Transform, opts []Option) *plan.Node {
	const name = "DistinctBy"
	op := combineOp{add: keepFirst{}, merge: keepFirst{}}
	return valuesOf(name, chooseByKey(name, keyBy(name, n, pair, key), pair, op, opts, nil))
}

// keepFirst leaves each combiner as its key's first value made it.
type keepFirst struct{}

func (keepFirst) Fold(_, _ batch.Batch, _ []batch.Move) {}

// chooseByKey is combineByKey for an operator that keeps some values and drops the others. Which it keeps may depend
// on their order, so no adaptive plan may change that order, and a rerun in another order counts as a change.
func chooseByKey(name string, n *plan.Node, t reflect.Type, op combineOp, opts []Option, argErr error) *plan.Node {
	op.from, op.to, op.usesOrder = n.Type().Reflect, t, true
	d := byKey(name, t, op, opts, keyedParent{node: n, err: keyed.LayoutOf(batch.TypeOf(t)).Value.Refusal})
	partition := d.plan
	d.plan = func(p *plan.Planner) error {
		p.RDD.Estimate = combinedEstimate(p.RDD.Estimate)
		return partition(p)
	}
	d.order, d.err = plan.UsesPositions, errors.Join(argErr, d.err)
	return declare(d)
}
