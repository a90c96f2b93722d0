package flint

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/codec"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/plan"
)

// TakeOrdered returns the n least records, in ascending order. Records compare as keys do, and
// equal ones keep their order. It needs no shuffle, and memory for 2n records.
func (r RDD[T]) TakeOrdered(ctx context.Context, n int) ([]T, error) {
	best, err := rank(ctx, "TakeOrdered", r.node, ranking{n: n})
	return batch.Slice[T](best), err
}

// Top is [RDD.TakeOrdered] for the n greatest records, in descending order.
func (r RDD[T]) Top(ctx context.Context, n int) ([]T, error) {
	best, err := rank(ctx, "Top", r.node, ranking{n: n, descending: true})
	return batch.Slice[T](best), err
}

// TakeOrderedFunc is [RDD.TakeOrdered] in the order of compare, which is as in [slices.SortFunc].
func (r RDD[T]) TakeOrderedFunc(ctx context.Context, n int, compare func(a, b T) int) ([]T, error) {
	best, err := rank(ctx, "TakeOrderedFunc", r.node, ranking{n: n, compare: loops.Compare[T](compare)})
	return batch.Slice[T](best), err
}

// TopFunc is [RDD.Top] in the order of compare, which is as in [slices.SortFunc].
func (r RDD[T]) TopFunc(ctx context.Context, n int, compare func(a, b T) int) ([]T, error) {
	best, err := rank(ctx, "TopFunc", r.node, ranking{n: n, compare: loops.Compare[T](compare), descending: true})
	return batch.Slice[T](best), err
}

// Min returns the first of the least records, which compare as keys do. The error for an RDD with none wraps [ErrEmpty].
func (r RDD[T]) Min(ctx context.Context) (T, error) {
	best, err := extreme(ctx, "Min", r.node, ranking{})
	return batch.First[T](best), err
}

// Max is [RDD.Min] for the greatest.
func (r RDD[T]) Max(ctx context.Context) (T, error) {
	best, err := extreme(ctx, "Max", r.node, ranking{descending: true})
	return batch.First[T](best), err
}

// MinFunc is [RDD.Min] in the order of compare.
func (r RDD[T]) MinFunc(ctx context.Context, compare func(a, b T) int) (T, error) {
	best, err := extreme(ctx, "MinFunc", r.node, ranking{compare: loops.Compare[T](compare)})
	return batch.First[T](best), err
}

// MaxFunc is [RDD.Max] in the order of compare.
func (r RDD[T]) MaxFunc(ctx context.Context, compare func(a, b T) int) (T, error) {
	best, err := extreme(ctx, "MaxFunc", r.node, ranking{compare: loops.Compare[T](compare), descending: true})
	return batch.First[T](best), err
}

func extreme(ctx context.Context, name string, n *plan.Node, by ranking) (batch.Batch, error) {
	by.n = 1
	best, err := rank(ctx, name, n, by)
	return best, checkFound(name, n, best, err)
}

func rank(ctx context.Context, name string, n *plan.Node, by ranking) (batch.Batch, error) {
	if by.compare != nil && reflect.ValueOf(by.compare).IsNil() {
		by.compare = nil // a nil func stands for the order of keys
	}
	best, argErr := by.start(n.Type())
	candidates, err := gather(ctx, name, n, n.Type(), by, argErr, checkCount(by.n))
	if err != nil {
		return batch.Batch{}, err
	}
	for i := range candidates.Len {
		best.offer(candidates.Ref(i))
	}
	return best.records(), nil
}

// ranking is a sink that returns a partition's first n records in some order. With no compare, that is the order of keys.
type ranking struct {
	n          int
	compare    loops.Comparer
	descending bool
}

func (by ranking) Consume(s engine.Step) error {
	parent := s.Parent(0)
	if by.n == 0 {
		parent = parent.Lazily()
	}
	best, err := by.start(parent.Type())
	if err == nil {
		err = parent.EachRecord(func(record batch.Ref) error {
			best.offer(record)
			return engine.StopUnless(by.n > 0)
		})
	}
	if task.IgnoreStop(err) != nil {
		return err
	}
	return s.Return(parent.Type(), best.records())
}

// shortlist holds the best records so far. When it has twice as many as it needs, it drops the worse half.
type shortlist struct {
	ranking
	typ     *batch.Type
	keys    *codec.Key // nil if there is a compare
	key     []byte
	held    []ranked
	trimmed bool // the first n are in order, so a record must beat the last of them
}

type ranked struct {
	key    []byte
	record batch.Ref
}

func (by ranking) start(t *batch.Type) (l *shortlist, err error) {
	l = &shortlist{ranking: by, typ: t}
	if by.compare == nil {
		l.keys, err = codec.KeyOf(t.Reflect)
	}
	return l, err
}

func (l *shortlist) order(a, b ranked) int {
	if l.descending {
		a, b = b, a
	}
	if l.keys != nil {
		return bytes.Compare(a.key, b.key)
	}
	return l.compare.Compare(a.record, b.record)
}

func (l *shortlist) offer(record batch.Ref) {
	if l.keys != nil {
		l.key = l.keys.Append(l.key[:0], record)
	}
	if l.n == 0 || l.trimmed && l.order(ranked{l.key, record}, l.held[l.n-1]) >= 0 {
		return
	}
	kept := l.typ.New()
	l.typ.Set(kept, record)
	l.typ.Codec.Detach(kept, nil)
	l.held = append(l.held, ranked{bytes.Clone(l.key), kept})
	if len(l.held)/2 >= l.n {
		l.trim()
		l.trimmed = true
	}
}

func (l *shortlist) trim() {
	slices.SortStableFunc(l.held, l.order)
	l.held = l.held[:min(l.n, len(l.held))]
}

func (l *shortlist) records() batch.Batch {
	l.trim()
	records := l.typ.NewArray(len(l.held))
	for i, held := range l.held {
		l.typ.Set(records.Ref(i), held.record)
	}
	return records
}
