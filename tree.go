package flint

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/shuffle"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/plan"
)

// TreeReduce is [RDD.Reduce] with the partitions' results merged on the executors first, in a tree of
// up to depth levels, so that the driver gets few. Spark's default depth is 2.
func (r RDD[T]) TreeReduce(ctx context.Context, f func(a, b T) T, depth int) (T, error) {
	merged, err := treeReduce(ctx, r.node, loops.Add[T, T](f), depth)
	return batch.First[T](merged), err
}

func treeReduce(ctx context.Context, n *plan.Node, f loops.Folder, depth int) (batch.Batch, error) {
	return mergeInTree(ctx, "TreeReduce", n, folding{add: f, result: n.Type().Reflect}, f, depth)
}

// TreeAggregate is [Aggregate] in the manner of [RDD.TreeReduce]. The two give the same result.
func TreeAggregate[T, U any](
	ctx context.Context,
	r RDD[T],
	zero func() U,
	add func(U, T) U,
	merge func(a, b U) U,
	depth int,
) (U, error) {
	leaves := folding{loops.Zero[U](zero), loops.Add[U, T](add), reflect.TypeFor[U]()}
	merged, err := mergeInTree(ctx, "TreeAggregate", r.node, leaves, loops.Add[U, U](merge), depth)
	return batch.First[U](merged), err
}

func mergeInTree(ctx context.Context, name string, n *plan.Node, leaves folding, merge loops.Folder, depth int) (batch.Batch, error) {
	t := batch.TypeOf(leaves.result)
	argErr := t.Refusal
	if depth < 1 {
		argErr = errors.Join(argErr, fmt.Errorf("the depth is %d; it must be at least 1", depth))
	}
	level := narrow(name, n, t.Reflect, leaves, plan.UsesPositions, argErr)
	a, err := begin(ctx, name, level)
	if err != nil {
		return batch.Batch{}, err
	}
	// A level is added for as long as it spares the driver more results than its own tasks merge.
	width := a.RDD.Partitions
	fanIn := max(int(math.Ceil(math.Pow(float64(width), 1/float64(depth))-1e-9)), 2)
	for width > fanIn+(width+fanIn-1)/fanIn {
		width /= fanIn
		branches := folding{add: merge, result: t.Reflect}
		level = narrow(name, gatherNeighbours(name, level, width), nil, branches, plan.UsesPositions, nil)
	}
	partial, err := collect(ctx, name, level, nil)
	return mergeResults(name, n, t, partial, err, leaves.zero, merge)
}

// gatherNeighbours shuffles runs of partitions into so many, and keeps the records' order.
func gatherNeighbours(name string, n *plan.Node, partitions int) *plan.Node {
	planRDD := func(p *plan.Planner) error {
		p.RDD.Partitions = partitions
		return p.Shuffle(p.Parents[0], nil, nil)
	}
	return declare(declaration{name: name, parents: []*plan.Node{n}, op: neighboursOp{}, wide: true, plan: planRDD})
}

type neighboursOp struct{ repartitionOp }

func (neighboursOp) Consume(s engine.Step) error {
	return s.WriteShuffle(false, func(w *shuffle.Writer) (checksum task.Checksum, err error) {
		reducers, _ := s.Output()
		reducer := s.Partition * reducers / s.Parent(0).Partitions()
		err = feedRecords(s)(func(record []byte, digest task.Digest) error {
			checksum.Add(1, digest)
			return w.Write(reducer, record, nil)
		})
		return checksum, err
	})
}
