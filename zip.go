package flint

import (
	"errors"
	"fmt"
	"iter"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/hooks"
	"github.com/flint/flint/internal/keyed"
	"github.com/flint/flint/internal/lineage"
	"github.com/flint/flint/internal/shuffle"
)

// Zip pairs the records of a and b by position. Both must have as many partitions, and as many
// records in each, as when one is a [Map] of the other.
func Zip[T, U any](a RDD[T], b RDD[U]) RDD[Pair[T, U]] {
	return declare(declaration[Pair[T, U]]{name: "Zip", parents: []*node{a.node, b.node}, op: zipOp[T, U]{}, plan: planZip, zips: true})
}

func planZip(p *planner) error {
	a, b := p.parents[0], p.parents[1]
	if a.Partitions != b.Partitions {
		return fmt.Errorf("its RDDs have %d and %d partitions; they must have as many, or else be joined on the keys of ZipWithIndex",
			a.Partitions, b.Partitions)
	}
	p.rdd.Partitions, p.rdd.Deps = a.Partitions, []lineage.Dependency{{Parent: a}, {Parent: b}}
	return nil
}

type zipOp[T, U any] struct{}

func (zipOp[T, U]) Compute(s engine.Step, yield func(Pair[T, U]) bool) error {
	next, stop := iter.Pull(input[U](s, 1))
	defer stop()
	zipped := 0
	unequal := func(shorter string) error {
		return engine.Permanentf("partition %d of the %s RDD ends after %d records, and the other's goes on; "+
			"RDDs of unequal shape can be joined on the keys of ZipWithIndex", s.Partition, shorter, zipped)
	}
	err := engine.Each(s.Parent(0), func(x T) error {
		y, ok := next()
		if !ok {
			return unequal("second")
		}
		zipped++
		return stopUnless(yield(Pair[T, U]{x, y}))
	})
	if err != nil {
		return ignoreStop(err)
	}
	if _, more := next(); more {
		return unequal("first")
	}
	return nil
}

// ZipPartitions is [MapPartitions] over the partitions of the same index in a and b, which must have
// as many. Use [iter.Pull] to walk the two in step.
func ZipPartitions[T, U, V any](a RDD[T], b RDD[U], f func(tc *TaskContext, a iter.Seq[T], b iter.Seq[U], yield func(V) bool) error) RDD[V] {
	return declare(declaration[V]{name: "ZipPartitions", parents: []*node{a.node, b.node}, op: zipPartitionsOp[T, U, V]{f}, plan: planZip})
}

type zipPartitionsOp[T, U, V any] struct {
	f func(*TaskContext, iter.Seq[T], iter.Seq[U], func(V) bool) error
}

func (op zipPartitionsOp[T, U, V]) Compute(s engine.Step, yield func(V) bool) error {
	return op.f(&TaskContext{step: s}, input[T](s, 0), input[U](s, 1), guardPartition(s, yield))
}

// ZipWithIndex pairs each record with its position in the whole RDD, from 0. The first action runs a
// job that counts the partitions' records, so r is computed twice. After a shuffle, sort r first
// if a record must get the same index in every job.
func ZipWithIndex[T any](r RDD[T]) RDD[Pair[T, int64]] {
	plan := func(p *planner) error {
		ranges := make([]indexRange, p.parents[0].Partitions)
		if len(ranges) > 1 {
			counts, err := gatherFrom[int64](p.parentAction(), countSink[T]{}, span(0, len(ranges)-1))
			if err != nil {
				return err
			}
			for i, count := range counts {
				ranges[i].count, ranges[i].counted = count, true
				ranges[i+1].first = ranges[i].first + count
			}
		}
		return errors.Join(p.followParent(), planSplits(p, ranges))
	}
	return declare(declaration[Pair[T, int64]]{name: "ZipWithIndex", parents: []*node{r.node}, op: indexOp[T]{}, plan: plan, zips: true})
}

type indexRange struct {
	first, count int64
	counted      bool
}

type indexOp[T any] struct{}

func (indexOp[T]) Compute(s engine.Step, yield func(Pair[T, int64]) bool) error {
	indexes, err := hooks.SplitOf[indexRange](s)
	if err != nil {
		return err
	}
	var seen int64
	err = engine.Each(s.Parent(0), func(x T) error {
		seen++
		return stopUnless(yield(Pair[T, int64]{x, indexes.first + seen - 1}))
	})
	if err == nil && indexes.counted && seen != indexes.count {
		return engine.Permanentf("partition %d has %d records, but had %d when it was counted: checkpoint an RDD that differs from run to run",
			s.Partition, seen, indexes.count)
	}
	return ignoreStop(err)
}

// ZipWithUniqueID pairs each record with a number that no other has, without a job to count them.
// Of n partitions, partition k gives k, n+k, 2n+k and so on. As with [ZipWithIndex], a record that
// comes from a shuffle may get another number in another job.
func ZipWithUniqueID[T any](r RDD[T]) RDD[Pair[T, int64]] {
	return declare(declaration[Pair[T, int64]]{
		name: "ZipWithUniqueID", parents: []*node{r.node}, op: uniqueIDOp[T]{}, plan: (*planner).followParent, zips: true,
	})
}

type uniqueIDOp[T any] struct{}

func (uniqueIDOp[T]) Compute(s engine.Step, yield func(Pair[T, int64]) bool) error {
	step := int64(s.Partitions())
	id := int64(s.Partition) - step
	return engine.Read(s.Parent(0), func(x T) bool {
		id += step
		return yield(Pair[T, int64]{x, id})
	})
}

// Cartesian pairs every record of a with every record of b, in a partition for each two of theirs.
// Each of those is computed once for every partition of the other RDD, unless it is cached. None need fit in memory.
func Cartesian[T, U any](a RDD[T], b RDD[U]) RDD[Pair[T, U]] {
	plan := func(p *planner) error {
		width := p.parents[1].Partitions
		if p.rdd.Partitions = p.parents[0].Partitions * width; p.rdd.Partitions > shuffle.MaxReducers {
			return fmt.Errorf("it would have %d partitions, and the limit is %d: coalesce its RDDs first", p.rdd.Partitions, shuffle.MaxReducers)
		}
		p.rdd.Deps = []lineage.Dependency{
			{Parent: p.parents[0], Narrow: func(partition int) []int { return []int{partition / width} }},
			{Parent: p.parents[1], Narrow: func(partition int) []int { return []int{partition % width} }},
		}
		return nil
	}
	parents := []*node{a.node, b.node}
	return declare(declaration[Pair[T, U]]{name: "Cartesian", parents: parents, op: cartesianOp[T, U]{}, plan: plan, mistake: checkRecord[U]()})
}

type cartesianOp[T, U any] struct{}

func (cartesianOp[T, U]) Compute(s engine.Step, yield func(Pair[T, U]) bool) error {
	c, err := codec.For[U]()
	if err != nil {
		return err
	}
	width, gatherer := s.Parent(1).Partitions(), keyed.NewGatherer(&s.Task.Space)
	defer gatherer.Discard()
	var encoded []byte
	err = engine.Each(s.ParentAt(1, s.Partition%width), func(y U) error {
		s.Enter()
		encoded = c.Append(encoded[:0], y)
		return gatherer.Add(encoded)
	})
	if err != nil {
		return err
	}
	rights, err := gatherer.Take()
	if err != nil {
		return err
	}
	private, more := copier[T](), true
	return ignoreStop(engine.Each(s.ParentAt(0, s.Partition/width), func(x T) error {
		err := keyed.EachValue(rights, c, func(y U) bool {
			more = !s.Task.Stopped() && yield(Pair[T, U]{private(x), y})
			return more
		})
		if err != nil {
			return err
		}
		return stopUnless(more)
	}))
}
