package flint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/plan"
)

// Collect returns all the records, in partition order. They must fit in the driver's memory, and
// within spark.driver.maxResultSize.
func (r RDD[T]) Collect(ctx context.Context) ([]T, error) {
	records, err := collect(ctx, "Collect", r.node, nil)
	return batch.Slice[T](records), err
}

func collect(ctx context.Context, name string, n *plan.Node, argErr error) (batch.Batch, error) {
	return gather(ctx, name, n, n.Type(), takeSink{math.MaxInt}, argErr)
}

// Take returns the first n records, or all if there are fewer. It computes one partition, and then
// more for as long as it needs them; each stops as soon as it has given enough.
func (r RDD[T]) Take(ctx context.Context, n int) ([]T, error) {
	records, err := take(ctx, "Take", r.node, n)
	return batch.Slice[T](records), err
}

// First returns the first record. The error for an RDD with none wraps [ErrEmpty].
func (r RDD[T]) First(ctx context.Context) (T, error) {
	records, err := take(ctx, "First", r.node, 1)
	return batch.First[T](records), checkFound("First", r.node, records, err)
}

// checkFound returns an action's error, or blames it for having no records.
func checkFound(name string, n *plan.Node, records batch.Batch, err error) error {
	if err == nil && records.Len == 0 {
		return plan.ActionError(name, n, ErrEmpty)
	}
	return err
}

// IsEmpty reports whether there is no record. It stops at the first.
func (r RDD[T]) IsEmpty(ctx context.Context) (bool, error) { return isEmpty(ctx, r.node) }

func isEmpty(ctx context.Context, n *plan.Node) (bool, error) {
	taken, err := take(ctx, "IsEmpty", recordwise("IsEmpty", n, reflect.TypeFor[struct{}](), blankOp{}, keysChanged), 1)
	return err == nil && taken.Len == 0, err
}

// blankOp gives a record with no content for each, so that the records need not travel.
type blankOp struct{}

// Compute has nothing to change, since any address will do for such a record.
func (blankOp) Compute(s engine.Step, yield engine.Yield) error { return s.Parent(0).Read(yield) }

// Stream is [RDD.Collect] a partition at a time, each in a job of its own, so only one partition must
// fit in the driver's memory. An error ends the sequence. Each range over it runs the jobs anew.
func (r RDD[T]) Stream(ctx context.Context) iter.Seq2[T, error] {
	return loops.RowsOrError[T](stream(ctx, r.node))
}

// stream gives one record at a time, or none with an error.
func stream(ctx context.Context, n *plan.Node) iter.Seq2[batch.Batch, error] {
	call := plan.Called("Stream")
	return func(yield func(batch.Batch, error) bool) {
		out := batch.NewBuilder(n.Type(), 1, new(batch.Flag), func(one batch.Batch) error {
			return engine.StopUnless(yield(one, nil))
		})
		a, err := begin(ctx, call.Name, n, n.Type().Refusal)
		for partition := 0; err == nil && partition < a.RDD.Partitions; partition++ {
			var lists [][]byte
			a.Origin = call
			if lists, err = a.Run(takeSink{math.MaxInt}, []int{partition}); err == nil {
				err = engine.ReadList(n.Type(), lists[0], out)
			}
			if errors.Is(err, task.ErrStop) { // the program has left its loop
				return
			}
			err = a.WithCallSite(err)
		}
		if err != nil {
			yield(batch.Batch{}, err)
		}
	}
}

func take(ctx context.Context, name string, n *plan.Node, wanted int) (batch.Batch, error) {
	t := n.Type()
	a, err := begin(ctx, name, n, t.Refusal, checkCount(wanted))
	if err != nil {
		return batch.Batch{}, err
	}
	a.RDD = a.WithoutNewPins(a.RDD)
	taken := t.NewArray(0)
	for scanned := 0; taken.Len < wanted && scanned < a.RDD.Partitions; {
		missing := wanted - taken.Len
		next := min(scanned+partitionsToTry(scanned, taken.Len, missing), a.RDD.Partitions)
		more, err := a.Collect(t, takeSink{missing}, plan.Span(scanned, next))
		if err != nil {
			return batch.Batch{}, a.WithCallSite(err)
		}
		taken, scanned = t.Concat(taken, more.Range(0, min(more.Len, missing))), next
	}
	return taken, nil
}

// partitionsToTry guesses, with half to spare, how many more partitions hold the missing records.
func partitionsToTry(scanned, found, missing int) int {
	const maxGrowth = 4
	if found == 0 {
		return max(maxGrowth*scanned, 1)
	}
	return int(min(math.Ceil(1.5*float64(missing)*float64(scanned)/float64(found)), float64(maxGrowth*scanned)))
}

func checkCount(n int) error {
	if n < 0 {
		return fmt.Errorf("the number of records is %d; it must not be negative", n)
	}
	return nil
}

type takeSink struct{ limit int }

func (op takeSink) Consume(s engine.Step) error {
	parent, missing := s.Parent(0), op.limit
	if op.limit < math.MaxInt {
		parent = parent.Lazily()
	}
	return s.ReturnEach(parent.Type(), func(add func(batch.Ref) error) error {
		return parent.EachRecord(func(record batch.Ref) error {
			missing--
			return cmp.Or(add(record), engine.StopUnless(missing > 0))
		})
	})
}
