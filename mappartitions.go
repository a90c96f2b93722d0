package flint

import (
	"iter"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// MapPartitions calls f once for each partition, also an empty one, and returns what f yields.
// It is the place to open what cannot travel, such as a connection.
//
// in can be ranged over once. If computing it fails, f is unwound as by a panic, so the code after
// the loop never takes part of the input for the whole. f should return once yield returns false.
// An error fails the attempt, which is retried unless the error is [Permanent].
//
// f may start goroutines, range over in on one of them, and call yield from several at once. It must wait
// for those that yield before it returns. If another step fails or panics, such a goroutine is not unwound:
// its loop ends, its yield returns false, and tc.Context() has ended.
func MapPartitions[T, U any](r RDD[T], f func(tc *TaskContext, in iter.Seq[T], yield func(U) bool) error) RDD[U] {
	return RDD[U]{mapPartitions("MapPartitions", r.node, reflect.TypeFor[U](), mapPartitionFunc[T, U](f))}
}

func mapPartitions(name string, n *plan.Node, t reflect.Type, f partitionFunc) *plan.Node {
	return narrow(name, n, t, partitionFuncOp{f}, plan.OwnOrderAndPositions, nil)
}

// partitionFunc is a func of the user's that is called once for a partition.
type partitionFunc interface {
	call(*TaskContext, *engine.Call) error
}

func callOnPartition(s engine.Step, f partitionFunc, yield engine.Yield) error {
	return s.Call(yield, func(c *engine.Call) error { return f.call(&TaskContext{step: s, ctx: s.Task.Context}, c) })
}

type partitionFuncOp struct{ f partitionFunc }

func (op partitionFuncOp) Compute(s engine.Step, yield engine.Yield) error {
	return callOnPartition(s, op.f, yield)
}

type mapPartitionFunc[T, U any] func(*TaskContext, iter.Seq[T], func(U) bool) error

func (f mapPartitionFunc[T, U]) call(tc *TaskContext, c *engine.Call) error {
	return f(tc, loops.Rows[T](c.Input(0)), loops.LockedYield[U](c))
}

// MapPartitionsWithIndex is [MapPartitions] for a func that needs only the partition's index.
func MapPartitionsWithIndex[T, U any](r RDD[T], f func(index int, in iter.Seq[T], yield func(U) bool) error) RDD[U] {
	return RDD[U]{mapPartitions("MapPartitionsWithIndex", r.node, reflect.TypeFor[U](), mapIndexedFunc[T, U](f))}
}

type mapIndexedFunc[T, U any] func(int, iter.Seq[T], func(U) bool) error

func (f mapIndexedFunc[T, U]) call(tc *TaskContext, c *engine.Call) error {
	return f(tc.Partition(), loops.Rows[T](c.Input(0)), loops.LockedYield[U](c))
}

// MapPartitionsPreserving is [MapPartitions] for a func that yields only keys which belong in its
// partition, so the result keeps the partitioner. A key that belongs elsewhere fails the job.
func MapPartitionsPreserving[K, V, W any](
	r RDD[Pair[K, V]], f func(tc *TaskContext, in iter.Seq[Pair[K, V]], yield func(Pair[K, W]) bool) error,
) RDD[Pair[K, W]] {
	t := reflect.TypeFor[Pair[K, W]]()
	return RDD[Pair[K, W]]{mapPreserving(r.node, t, mapPartitionFunc[Pair[K, V], Pair[K, W]](f))}
}

func mapPreserving(n *plan.Node, t reflect.Type, f partitionFunc) *plan.Node {
	planRDD := func(p *plan.Planner) error {
		p.RDD.ChecksKeys = true
		return p.KeepKeys()
	}
	return declare(declaration{
		name: "MapPartitionsPreserving", parents: []*plan.Node{n}, typ: t, op: preservingOp{f},
		plan: planRDD, order: plan.OwnOrderAndPositions,
	})
}

type preservingOp struct{ f partitionFunc }

func (op preservingOp) Compute(s engine.Step, yield engine.Yield) error {
	if s.Partitioner() == nil {
		return callOnPartition(s, op.f, yield)
	}
	key := s.Type().Field(0)
	placer, err := keyed.NewPlacer(key.Type, s.Partitioner(), s.Open)
	if err != nil {
		return err
	}
	return callOnPartition(s, op.f, func(pairs batch.Batch) error {
		keys := pairs.Column(key)
		for i := range keys.Len {
			partition, err := placer.PlaceKey(keys.Ref(i))
			if err == nil && partition != s.Partition {
				err = engine.Permanentf("it yielded the key %s in partition %d, but that key belongs in partition %d: use MapPartitions",
					keyed.Describe(key.Type, keys.Ref(i)), s.Partition, partition)
			}
			if err != nil {
				s.Fail(err)
				return err
			}
		}
		return yield(pairs)
	})
}

// Glom returns one record for each partition: a slice of copies of its records, which must fit in memory.
func Glom[T any](r RDD[T]) RDD[[]T] {
	return RDD[[]T]{narrow("Glom", r.node, reflect.TypeFor[[]T](), glomOp{}, plan.UsesPositions, nil)}
}

type glomOp struct{}

func (glomOp) Compute(s engine.Step, yield engine.Yield) error {
	parent, record := s.Parent(0).Eagerly(), s.Type().New()
	all, snapshots := s.Type().Value(record), s.Snapshots(parent.Type())
	all.Set(reflect.MakeSlice(all.Type(), 0, 0))
	err := parent.EachRecord(func(x batch.Ref) error {
		n := all.Len()
		all.Grow(1)
		all.SetLen(n + 1)
		return snapshots.Copy(all.Index(n).Addr().UnsafePointer(), x) // its maker may reuse its memory
	})
	if err != nil {
		return err
	}
	return s.Emit(yield, batch.One(record))
}
