package flint

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/extsort"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// SortByKey returns the pairs in ascending order of key: each partition is sorted, and holds a range
// of keys that follows the one before. Pairs with equal keys keep their order. No partition need
// fit in memory. It takes [Partitions] and [Descending].
//
// To find even ranges, the first action runs a job that samples the keys, so r is computed twice.
// Where r comes record by record from large text files, that job reads only a small part of them.
// There may be fewer partitions than were asked for, if there are few distinct keys.
func SortByKey[K, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{sortByKey("SortByKey", r.node, opts)}
}

func sortByKey(name string, n *plan.Node, opts []Option) *plan.Node {
	var count connector.ReadOptions
	var o sortOrder
	argErr := ApplyOptions(opts, &count, &o)
	return declare(declaration{
		name: name, parents: []*plan.Node{n}, op: sortOp(o), wide: true,
		err:  errors.Join(argErr, checkKey(layoutOf(n).Key.Type), layoutOf(n).Value.Refusal),
		plan: func(p *plan.Planner) error { return planRanges(p, count.Partitions, o) },
	})
}

// planRanges spreads the parent's pairs over even ranges of keys. partitions is 0 for the default number.
func planRanges(p *plan.Planner, partitions int, o sortOrder) error {
	ranges := p.Partitioner(hashInto(partitions)).Partitions
	samples, err := sampleKeys(p, ranges, keySampler{})
	if err != nil {
		return err
	}
	keys := sampledKeys(samples)
	bounds := keyed.ChooseBounds(samples, ranges, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
	partitioner, err := keyed.Bounds{Keys: bounds, Descending: o.descending}.Partitioner()
	if err != nil {
		return err
	}
	return p.PartitionBy(partitioner, pairWriter{})
}

// SortBy is [SortByKey] for any records, by the key that f gives each.
func SortBy[T, K any](r RDD[T], f func(T) K, opts ...Option) RDD[T] {
	pairs := keyBy("SortBy", r.node, reflect.TypeFor[Pair[K, T]](), loops.KeyBy[T, K](f))
	return RDD[T]{valuesOf("SortBy", sortByKey("SortBy", pairs, opts))}
}

// RepartitionAndSortWithinPartitions is [PartitionBy] with each partition sorted by key.
// It needs no sample. It takes [Partitions] or [Partitioner], and [Descending].
func RepartitionAndSortWithinPartitions[K, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{repartitionAndSort(r.node, opts)}
}

func repartitionAndSort(n *plan.Node, opts []Option) *plan.Node {
	var where placement
	var o sortOrder
	argErr := ApplyOptions(opts, &where, &o)
	return declare(placed("RepartitionAndSortWithinPartitions", nil, sortOp(o), where, argErr, plainPairs(n)))
}

// SortWithinPartitions sorts each partition by the key that f gives each record, with no shuffle. Records with equal
// keys keep their order. No partition need fit in memory. It keeps the partitioner, and takes [Descending].
func SortWithinPartitions[T, K any](r RDD[T], f func(T) K, opts ...Option) RDD[T] {
	return RDD[T]{sortWithin(r.node, reflect.TypeFor[Pair[K, T]](), loops.KeyBy[T, K](f), opts)}
}

func sortWithin(n *plan.Node, pair reflect.Type, keyBy loops.Transform, opts []Option) *plan.Node {
	var o sortOrder
	argErr := errors.Join(ApplyOptions(opts, &o), checkKey(batch.TypeOf(pair).Field(0).Type), n.Type().Refusal)
	return declare(declaration{
		name: "SortWithinPartitions", parents: []*plan.Node{n}, op: sortWithinOp{keyBy, pair, o.descending},
		plan: (*plan.Planner).KeepKeys, err: argErr,
	})
}

type sortWithinOp struct {
	keyBy      loops.Transform
	pair       reflect.Type // of a record under its key
	descending bool
}

func (op sortWithinOp) Compute(s engine.Step, yield engine.Yield) error {
	pair := batch.TypeOf(op.pair)
	layout := keyed.LayoutOf(pair)
	pairs, err := layout.NewPairs()
	if err != nil {
		return err
	}
	sorter := extsort.New(&s.Task.Space, extsort.Order{Descending: op.descending})
	defer sorter.Close()
	whole := s.Eagerly()
	err = transform(whole, op.keyBy, whole.UserRecordsOf(pair, func(b batch.Batch) (err error) {
		for i := 0; i < b.Len && err == nil; i++ {
			err = sorter.Add(pairs.Encode(layout.Key.In(b.Ref(i))), pairs.EncodeValue(nil, layout.Value.In(b.Ref(i))))
		}
		return err
	}))
	if err != nil {
		return err
	}
	return keyed.EmitRecords(s, func(visit func(record, _ []byte) error) error {
		return sorter.Sorted(func(_, record []byte) error { return visit(record, nil) })
	}, yield)
}

// sortOp sorts each partition.
type sortOp sortOrder

func (op sortOp) Compute(s engine.Step, yield engine.Yield) error {
	layout := keyed.LayoutOf(s.Type())
	input, err := keyed.NewInput(s, 0, layout)
	if err != nil {
		return err
	}
	if input.SortsWords() {
		return input.SortWords(&s.Task.Space, op.descending, input.Emitting(s, layout, yield))
	}
	sorter := extsort.New(&s.Task.Space, extsort.Order{Descending: op.descending})
	defer sorter.Close()
	if err := input.Feed(sorter.Add); err != nil {
		return err
	}
	return keyed.EmitPairs(s, layout, sorter.Sorted, yield)
}
