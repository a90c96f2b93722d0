package flint

import (
	"fmt"

	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/plan"
)

// Union returns the records of r and of the others, duplicates included, without a shuffle.
// Its partitions are r's and then theirs. If all have equal partitioners it keeps that one
// instead, and each partition joins those of the same index.
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	parents := []*plan.Node{r.node}
	for _, other := range others {
		parents = append(parents, other.node)
	}
	return RDD[T]{union(parents)}
}

func union(parents []*plan.Node) *plan.Node {
	return declare(declaration{name: "Union", parents: parents, op: engine.Concat{}, union: true})
}

// Coalesce joins runs of neighbouring partitions, without a shuffle, so that there are at most n.
// The records keep their order. The steps before it in the same stage run in n tasks too; to keep
// those wide, or to get more partitions, use [Repartition].
func (r RDD[T]) Coalesce(n int) RDD[T] { return RDD[T]{coalesce(r.node, n)} }

func coalesce(parent *plan.Node, n int) *plan.Node {
	return declare(declaration{
		name: "Coalesce", parents: []*plan.Node{parent}, op: engine.Concat{}, plan: planCoalesce(n), err: checkPartitions(n),
	})
}

// CoalesceToSize is [RDD.Coalesce] into as many partitions as it takes for each to come from about so many bytes of
// input. It goes by the size of the sources, whatever the steps between have done to the records, and changes nothing
// if that size is unknown.
func CoalesceToSize[T any](r RDD[T], bytes int64) RDD[T] {
	return RDD[T]{coalesceToSize(r.node, bytes)}
}

func coalesceToSize(parent *plan.Node, bytes int64) *plan.Node {
	d := declaration{name: "CoalesceToSize", parents: []*plan.Node{parent}, op: engine.Concat{}}
	if bytes < 1 {
		d.err = fmt.Errorf("the size is %d bytes; it must be at least 1", bytes)
	}
	d.plan = func(p *plan.Planner) error {
		input, n := p.Parents[0].InputBytes, int64(p.Parents[0].Partitions)
		if input > 0 {
			n = min(n, (input-1)/bytes+1)
		}
		return planCoalesce(int(n))(p)
	}
	return declare(d)
}

func planCoalesce(n int) func(*plan.Planner) error {
	return func(p *plan.Planner) error {
		partitions := p.Parents[0].Partitions
		groups := make([][]lineage.Piece, min(n, partitions))
		for i := range groups {
			for partition := i * partitions / len(groups); partition < (i+1)*partitions/len(groups); partition++ {
				groups[i] = append(groups[i], lineage.Piece{Partition: partition})
			}
		}
		p.PlanPieces(groups)
		return nil
	}
}
