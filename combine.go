package flint

import (
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/combine"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/plan"
)

// ReduceByKey returns one pair for each key, with its values merged by f, which must be associative.
// A key's values reach f in the order of their partitions, and f may change or keep both arguments.
//
// It merges before the shuffle and after it, and spills what does not fit; only one merged value
// must. Keys come in an order that means nothing, but is the same in every run. It takes [Partitions] or
// [Partitioner], and does not shuffle an RDD that is partitioned that way already.
func ReduceByKey[K, V any](r RDD[Pair[K, V]], f func(a, b V) V, opts ...Option) RDD[Pair[K, V]] {
	merge := loops.Add[V, V](f)
	return RDD[Pair[K, V]]{combineByKey("ReduceByKey", r.node, nil, combineOp{add: merge, merge: merge}, opts)}
}

// CombineByKey is [ReduceByKey] for a result of another type than the values. In each partition,
// create makes a combiner from a key's first value and add folds in the others; after the shuffle,
// merge joins a key's combiners. A key may get a new combiner after a spill too.
func CombineByKey[K, V, C any](
	r RDD[Pair[K, V]],
	create func(V) C,
	add func(C, V) C,
	merge func(a, b C) C,
	opts ...Option,
) RDD[Pair[K, C]] {
	op := combineOp{create: loops.Create[V, C](create), add: loops.Add[C, V](add), merge: loops.Add[C, C](merge)}
	return RDD[Pair[K, C]]{combineByKey("CombineByKey", r.node, reflect.TypeFor[Pair[K, C]](), op, opts)}
}

// AggregateByKey is [CombineByKey] with each combiner starting from a new zero value, which should be neutral.
func AggregateByKey[K, V, U any](
	r RDD[Pair[K, V]],
	zero func() U,
	add func(U, V) U,
	merge func(a, b U) U,
	opts ...Option,
) RDD[Pair[K, U]] {
	op := combineOp{zero: loops.Zero[U](zero), add: loops.Add[U, V](add), merge: loops.Add[U, U](merge)}
	return RDD[Pair[K, U]]{combineByKey("AggregateByKey", r.node, reflect.TypeFor[Pair[K, U]](), op, opts)}
}

// FoldByKey is [AggregateByKey] with one func for both steps.
func FoldByKey[K, V any](r RDD[Pair[K, V]], zero func() V, f func(a, b V) V, opts ...Option) RDD[Pair[K, V]] {
	op := combineOp{zero: loops.Zero[V](zero), add: loops.Add[V, V](f), merge: loops.Add[V, V](f)}
	return RDD[Pair[K, V]]{combineByKey("FoldByKey", r.node, nil, op, opts)}
}

// combineByKey makes pairs of type t, or else of the type that n has.
func combineByKey(name string, n *plan.Node, t reflect.Type, op combineOp, opts []Option) *plan.Node {
	if t == nil {
		t = n.Type().Reflect
	}
	op.from, op.to = n.Type().Reflect, t
	combiner := keyed.LayoutOf(batch.TypeOf(t)).Value.Type
	d := byKey(name, t, op, opts, keyedParent{node: n, err: combiner.Refusal})
	d.order, d.plan = plan.SetsOrder, planCombining(combiner, d.plan)
	return declare(d)
}

// combinedEstimate guesses that combining leaves a quarter of its input.
func combinedEstimate(input int64) int64 { return min(input, input/4+1) }

func planCombining(combiner *batch.Type, planRDD func(*plan.Planner) error) func(*plan.Planner) error {
	return func(p *plan.Planner) error {
		p.RDD.Estimate = combinedEstimate(p.RDD.Estimate)
		// A combiner that can grow, such as a list, may record the order of its values.
		if combiner.Codec.Flat() {
			p.MayReorderInput()
		}
		return planRDD(p)
	}
}

// combineOp is both sides of a combining shuffle. Its funcs are as in combine.Funcs.
type combineOp struct {
	create, zero, add, merge loops.Folder
	from, to                 reflect.Type // of the records before and after
	keysOnly                 bool         // each record is a key, and no pair
	usesOrder                bool         // the order of a key's values decides which of them are kept
}

func (op combineOp) layouts() (from, to keyed.Layout) {
	layoutOf := keyed.LayoutOf
	if op.keysOnly {
		layoutOf = keyed.KeyOnly
	}
	return layoutOf(batch.TypeOf(op.from)), layoutOf(batch.TypeOf(op.to))
}

func (op combineOp) funcs() combine.Funcs {
	from, to := op.layouts()
	// A combiner may keep and change what it is given, which may be cached, reused by its maker,
	// or part of a read buffer. So it is given a copy, unless that is of a type that only it knows how to handle.
	return combine.Funcs{
		Values: from.Value.Type, Combiners: to.Value.Type, Borrowed: true,
		Create: op.create, Zero: op.zero, Add: op.add, Merge: op.merge,
	}
}

// Consume is the map side.
func (op combineOp) Consume(s engine.Step) error {
	from, to := op.layouts()
	pairs, err := to.NewPairs()
	if err != nil {
		return err
	}
	return keyed.WriteCombined(s, pairs, func(out *keyed.Output) (task.Checksum, error) {
		var checksum task.Checksum
		table := combine.NewTable(&s.Task.Space, pairs.Keys, op.funcs(), s.Seed(), out.Write)
		defer table.Close()
		table.MayGiveUp(pairs.FixedWidth())
		table.SumInto(&checksum)
		table.ShareSize(s.SizeHint())
		if from.Value.Codec == nil && s.Parent(0).Repeatability() == lineage.AnyRows {
			// Values that only a combiner can read cannot be compared, so each rerun counts as different.
			checksum.Pairs = uint64(s.Task.ID)
		}
		add := table.Add
		if op.usesOrder && s.Parent(0).Repeatability() != lineage.SameOrder {
			add = pairs.SummingOrder(&checksum, from.Value.Type, add)
		}
		if err := keyed.ReadParent(s.Parent(0), from, add); err != nil {
			return checksum, err
		}
		err := table.Drain()
		return checksum, err
	})
}

// orderSeed returns the seed of a reducer's table, which decides the order of its keys. After a shuffle it is always
// the same. A table that is fed by the step before may get its keys in another table's order, and needs its own.
func orderSeed(s engine.Step) uint64 {
	if s.IsShuffled(0) {
		return task.Mix(0)
	}
	return task.Mix(uint64(s.Depth()))
}

// Compute is the reduce side.
func (op combineOp) Compute(s engine.Step, yield engine.Yield) error {
	from, to := op.layouts()
	pairs, err := to.NewPairs()
	if err != nil {
		return err
	}
	funcs := op.funcs()
	if s.IsShuffled(0) {
		funcs = funcs.Merging()
	}
	feed := func(table *combine.Table) error {
		table.ShareSize(s.SizeHint())
		if s.IsShuffled(0) {
			return pairs.ReadShuffle(s, 0, table.Add)
		}
		return keyed.ReadParent(s.Parent(0), from, table.Add)
	}
	return combine.Aggregate(&s.Task.Space, pairs.Keys, funcs, orderSeed(s), feed, pairs.Emitting(s, to, yield))
}
