package flint

import (
	"context"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// Count returns the number of records.
func (r RDD[T]) Count(ctx context.Context) (int64, error) { return count(ctx, r.node) }

func count(ctx context.Context, n *plan.Node) (int64, error) {
	counts, err := gatherAs[int64](ctx, "Count", n, countSink{}, nil)
	var total int64
	for _, n := range counts {
		total += n
	}
	return total, err
}

type countSink struct{}

func (countSink) ignoresOrder() {}

func (countSink) Consume(s engine.Step) error {
	n, err := countParent(s)
	if err != nil {
		return err
	}
	return engine.ReturnRecords(s, n)
}

func countParent(s engine.Step) (n int64, err error) {
	err = s.Parent(0).Read(func(b batch.Batch) error {
		n += int64(b.Len)
		return nil
	})
	return n, err
}

// Reduce merges the records by f, which must be associative: each task merges its partition, and
// the driver merges their results in partition order. f may change or keep both arguments.
// The error for an RDD with no records wraps [ErrEmpty].
func (r RDD[T]) Reduce(ctx context.Context, f func(a, b T) T) (T, error) {
	merged, err := reduce(ctx, r.node, loops.Add[T, T](f))
	return batch.First[T](merged), err
}

func reduce(ctx context.Context, n *plan.Node, f loops.Folder) (batch.Batch, error) {
	partial, err := gather(ctx, "Reduce", n, n.Type(), reduceSink{folding{add: f, result: n.Type().Reflect}})
	return mergeResults("Reduce", n, n.Type(), partial, err, nil, f)
}

// mergeResults merges the tasks' results in their order, into a zero value if zero is set and else into the first.
// It blames the action for having none.
func mergeResults(
	name string, n *plan.Node, t *batch.Type, partial batch.Batch, err error, zero, merge loops.Folder,
) (batch.Batch, error) {
	if err == nil && zero != nil {
		first := t.New()
		loops.FoldOne(zero, first, nil)
		partial = t.Concat(batch.One(first), partial)
	}
	if err := checkFound(name, n, partial, err); err != nil {
		return batch.Batch{}, err
	}
	for i := 1; i < partial.Len; i++ {
		loops.FoldOne(merge, partial.Base, partial.Ref(i))
	}
	return partial.Range(0, 1), nil
}

// folding merges a partition into one record. With no zero, that starts as the first record, and there may be none.
type folding struct {
	zero, add loops.Folder
	result    reflect.Type
}

// eachToFirst pairs every row of a batch with one combiner.
var eachToFirst = func() (moves [batch.MaxLen]batch.Move) {
	for i := range moves {
		moves[i].From = uint32(i)
	}
	return moves
}()

func (f folding) partial(s engine.Step) (batch.Batch, error) {
	parent := s.Parent(0).Eagerly()
	t, merged := parent.Type(), batch.Batch{Base: batch.TypeOf(f.result).New()}
	if f.zero != nil {
		merged.Len = 1
		loops.FoldOne(f.zero, merged.Base, nil)
	}
	fold := func(b batch.Batch) error {
		if merged.Len == 0 {
			t.Set(merged.Base, b.Base)
			merged.Len, b = 1, b.Range(1, b.Len)
		}
		f.add.Fold(merged, b, eachToFirst[:b.Len])
		return nil
	}
	if !t.Mutable() {
		err := parent.Each(fold)
		return merged, err
	}
	private := t.New() // a record may be cached, or reused by its maker
	err := parent.EachRecord(func(record batch.Ref) error {
		t.Set(private, record)
		t.Codec.Detach(private, nil)
		return fold(batch.One(private))
	})
	return merged, err
}

// Compute gives each partition's merged record, if it has one.
func (f folding) Compute(s engine.Step, yield engine.Yield) error {
	merged, err := f.partial(s)
	if err != nil {
		return err
	}
	return s.Emit(yield, merged)
}

type reduceSink struct{ folding }

func (op reduceSink) Consume(s engine.Step) error {
	merged, err := op.partial(s)
	if err != nil {
		return err
	}
	return s.Return(batch.TypeOf(op.result), merged)
}

// Fold is [Aggregate] with one func for both steps.
func (r RDD[T]) Fold(ctx context.Context, zero func() T, f func(a, b T) T) (T, error) {
	merged, err := fold(ctx, r.node, loops.Zero[T](zero), loops.Add[T, T](f))
	return batch.First[T](merged), err
}

func fold(ctx context.Context, n *plan.Node, zero, f loops.Folder) (batch.Batch, error) {
	return aggregate(ctx, "Fold", n, folding{zero, f, n.Type().Reflect}, f)
}

// Aggregate folds each partition's records into a new zero value by add. The driver then merges the
// results, in partition order, into a zero value of its own. zero should be neutral, and both funcs
// may change or keep their arguments.
func Aggregate[T, U any](ctx context.Context, r RDD[T], zero func() U, add func(U, T) U, merge func(a, b U) U) (U, error) {
	each := folding{loops.Zero[U](zero), loops.Add[U, T](add), reflect.TypeFor[U]()}
	merged, err := aggregate(ctx, "Aggregate", r.node, each, loops.Add[U, U](merge))
	return batch.First[U](merged), err
}

func aggregate(ctx context.Context, name string, n *plan.Node, each folding, merge loops.Folder) (batch.Batch, error) {
	t := batch.TypeOf(each.result)
	partial, err := gather(ctx, name, n, t, aggregateSink{reduceSink{each}})
	return mergeResults(name, n, t, partial, err, each.zero, merge)
}

type aggregateSink struct{ reduceSink }

func (aggregateSink) needsWholePartitions() {}
