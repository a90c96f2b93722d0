package flint

import (
	"errors"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// GroupByKeySorted is [GroupByKey] with each group's values in ascending order of the sort key that by gives each.
// It is the secondary sort behind sessions and running totals. Sort keys compare as keys do, so return a struct
// to sort by several fields. Values with equal sort keys keep the order of the input.
//
// It sorts on disk what does not fit in memory, so a group may be of any size, and a group stays valid when it is kept.
// Keys come in no particular order. It takes [Descending], and [Partitions] or [Partitioner].
// It shuffles every value, unless the RDD is partitioned that way already.
func GroupByKeySorted[K, V, S any](r RDD[Pair[K, V]], by func(V) S, opts ...Option) RDD[Pair[K, Group[V]]] {
	order := keyed.ValueOrder{SortKey: reflect.TypeFor[S](), By: loops.Create[V, S](by)}
	return RDD[Pair[K, Group[V]]]{groupSorted(r.node, reflect.TypeFor[Pair[K, Group[V]]](), order, opts)}
}

func groupSorted(n *plan.Node, t reflect.Type, order keyed.ValueOrder, opts []Option) *plan.Node {
	var where placement
	var direction sortOrder
	argErr := errors.Join(ApplyOptions(opts, &where, &direction), checkKey(batch.TypeOf(order.SortKey)))
	order.Descending = direction.descending
	op := groupOp{inputs: []reflect.Type{n.Type().Reflect}, order: &order}
	d := placed("GroupByKeySorted", t, op, where, argErr, plainPairs(n))
	d.order = plan.SetsOrder
	return declare(d)
}
