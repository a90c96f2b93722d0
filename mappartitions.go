package flint

import (
	"fmt"
	"iter"

	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/hooks"
	"github.com/flint/flint/internal/keyed"
	"github.com/flint/flint/internal/lineage"
)

// MapPartitions calls f once for each partition, also an empty one, and returns what f yields.
// It is the place to open what cannot travel, such as a connection.
//
// in can be ranged over once. If computing it fails, f is unwound as by a panic, so the code after
// the loop never takes part of the input for the whole. (A goroutine that f started cannot be
// unwound: there the loop just ends, and tc.Context() has ended.) f should return once yield
// returns false, and must not call yield from two goroutines at once or after it has returned.
// An error fails the attempt, which is retried unless the error is [Permanent].
func MapPartitions[T, U any](r RDD[T], f func(tc *TaskContext, in iter.Seq[T], yield func(U) bool) error) RDD[U] {
	return narrow("MapPartitions", r, mapPartitionsOp[T, U]{f})
}

type mapPartitionsOp[T, U any] struct {
	f func(*TaskContext, iter.Seq[T], func(U) bool) error
}

func (op mapPartitionsOp[T, U]) Compute(s engine.Step, yield func(U) bool) error {
	return op.f(&TaskContext{step: s}, input[T](s, 0), guardPartition(s, yield))
}

// MapPartitionsWithIndex is [MapPartitions] for a func that needs only the partition's index.
func MapPartitionsWithIndex[T, U any](r RDD[T], f func(index int, in iter.Seq[T], yield func(U) bool) error) RDD[U] {
	return narrow("MapPartitionsWithIndex", r, mapIndexedOp[T, U]{f})
}

type mapIndexedOp[T, U any] struct {
	f func(int, iter.Seq[T], func(U) bool) error
}

func (op mapIndexedOp[T, U]) Compute(s engine.Step, yield func(U) bool) error {
	return op.f(s.Partition, input[T](s, 0), guardPartition(s, yield))
}

// MapPartitionsPreserving is [MapPartitions] for a func that yields only keys which belong in its
// partition, so the result keeps the partitioner. A key that belongs elsewhere fails the job.
func MapPartitionsPreserving[K, V, W any](
	r RDD[Pair[K, V]], f func(tc *TaskContext, in iter.Seq[Pair[K, V]], yield func(Pair[K, W]) bool) error,
) RDD[Pair[K, W]] {
	plan := func(p *planner) error {
		if partitioner := p.parents[0].Partitioner; partitioner != nil {
			encoded, err := hooks.Encode([]lineage.Partitioner{{Kind: partitioner.Kind, Partitions: partitioner.Partitions, Code: partitioner.Code}})
			if err != nil {
				return err
			}
			p.rdd.Split = func(int) []byte { return encoded.Splits[0] }
		}
		return p.keepKeys()
	}
	op := preservingOp[K, V, W]{mapPartitionsOp[Pair[K, V], Pair[K, W]]{f}}
	return declare(declaration[Pair[K, W]]{name: "MapPartitionsPreserving", parents: []*node{r.node}, op: op, plan: plan})
}

type preservingOp[K, V, W any] struct {
	unchecked mapPartitionsOp[Pair[K, V], Pair[K, W]]
}

func (op preservingOp[K, V, W]) Compute(s engine.Step, yield func(Pair[K, W]) bool) error {
	if s.Split() == nil {
		return op.unchecked.Compute(s, yield)
	}
	partitioner, err := hooks.SplitOf[lineage.Partitioner](s)
	if err != nil {
		return err
	}
	placer, err := keyed.NewPlacer[K](&partitioner, s.Task.Open)
	if err != nil {
		return err
	}
	return op.unchecked.Compute(s, func(p Pair[K, W]) bool {
		partition, err := placer.PlaceKey(p.Key)
		if err == nil && partition != s.Partition {
			err = engine.Permanentf("it yielded the key %.100s in partition %d, but that key belongs in partition %d: use MapPartitions",
				fmt.Sprint(p.Key), s.Partition, partition)
		}
		if err != nil {
			s.Interrupt(err)
		}
		return err == nil && yield(p)
	})
}

// Glom returns one record for each partition: a slice of its records, which must fit in memory.
func Glom[T any](r RDD[T]) RDD[[]T] { return narrow("Glom", r, glomOp[T]{}) }

type glomOp[T any] struct{}

func (glomOp[T]) Compute(s engine.Step, yield func([]T) bool) error {
	all := []T{}
	err := engine.Read(s.Parent(0), func(x T) bool {
		all = append(all, x)
		return true
	})
	if err == nil {
		yield(all)
	}
	return err
}
