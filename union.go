package flint

import (
	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/hooks"
	"github.com/flint/flint/internal/lineage"
)

// Union returns the records of r and of the others, duplicates included, without a shuffle.
// Its partitions are r's and then theirs. If all have equal partitioners it keeps that one
// instead, and each partition joins those of the same index.
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	parents := []*node{r.node}
	for _, other := range others {
		parents = append(parents, other.node)
	}
	return declare(declaration[T]{name: "Union", parents: parents, op: concatOp[T]{}, plan: planUnion})
}

// Coalesce joins runs of neighbouring partitions, without a shuffle, so that there are at most n.
// The records keep their order. The steps before it in the same stage run in n tasks too; to keep
// those wide, or to get more partitions, use [Repartition].
func (r RDD[T]) Coalesce(n int) RDD[T] {
	plan := func(p *planner) error {
		partitions := p.parents[0].Partitions
		groups := make([][]piece, min(n, partitions))
		for i := range groups {
			for partition := i * partitions / len(groups); partition < (i+1)*partitions/len(groups); partition++ {
				groups[i] = append(groups[i], piece{0, partition})
			}
		}
		return planPieces(p, groups)
	}
	return declare(declaration[T]{name: "Coalesce", parents: []*node{r.node}, op: concatOp[T]{}, plan: plan, mistake: checkPartitions(n)})
}

func planUnion(p *planner) error {
	aligned := true
	for _, parent := range p.parents {
		aligned = aligned && parent.Partitioner.Equal(p.parents[0].Partitioner)
	}
	var groups [][]piece
	if aligned {
		p.rdd.Partitioner, groups = p.parents[0].Partitioner, make([][]piece, p.parents[0].Partitions)
	}
	for dep, parent := range p.parents {
		for partition := range parent.Partitions {
			if aligned {
				groups[partition] = append(groups[partition], piece{dep, partition})
			} else {
				groups = append(groups, []piece{{dep, partition}})
			}
		}
	}
	return planPieces(p, groups)
}

// piece is one partition of one parent.
type piece struct{ dep, partition int }

// planPieces gives the RDD a partition for each group, which reads that group's pieces.
func planPieces(p *planner, groups [][]piece) error {
	for dep, parent := range p.parents {
		p.rdd.Deps = append(p.rdd.Deps, lineage.Dependency{Parent: parent, Narrow: func(partition int) (read []int) {
			for _, piece := range groups[partition] {
				if piece.dep == dep {
					read = append(read, piece.partition)
				}
			}
			return read
		}})
	}
	return planSplits(p, groups)
}

// concatOp reads the pieces that planPieces gave it, one after another.
type concatOp[T any] struct{}

func (concatOp[T]) Compute(s engine.Step, yield func(T) bool) error {
	pieces, err := hooks.SplitOf[[]piece](s)
	if len(pieces) == 1 {
		return engine.Read(s.ParentAt(pieces[0].dep, pieces[0].partition), yield)
	}
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = engine.Each(s.ParentAt(pieces[i].dep, pieces[i].partition), func(x T) error { return stopUnless(yield(x)) })
	}
	return ignoreStop(err)
}
