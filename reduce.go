package flint

import (
	"context"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
)

// Count returns the number of records.
func (r RDD[T]) Count(ctx context.Context) (int64, error) {
	counts, err := gather[int64](ctx, "Count", r.node, countSink[T]{})
	var total int64
	for _, n := range counts {
		total += n
	}
	return total, err
}

type countSink[T any] struct{}

func (countSink[T]) Consume(s engine.Step) error {
	var n int64
	err := engine.Read(s.Parent(0), func(T) bool {
		n++
		return true
	})
	if err != nil {
		return err
	}
	return returnRecords(s, n)
}

// Reduce merges the records by f, which must be associative: each task merges its partition, and
// the driver merges their results in partition order. f may change or keep both arguments.
// The error for an RDD with no records wraps [ErrEmpty].
func (r RDD[T]) Reduce(ctx context.Context, f func(a, b T) T) (T, error) {
	return r.reduce(ctx, "Reduce", f)
}

func (r RDD[T]) reduce(ctx context.Context, name string, f func(a, b T) T) (merged T, err error) {
	partial, err := gather[T](ctx, name, r.node, reduceSink[T]{f})
	if err != nil {
		return merged, err
	}
	if len(partial) == 0 {
		return merged, called(name).blame(ErrEmpty)
	}
	merged = partial[0]
	for _, x := range partial[1:] {
		merged = f(merged, x)
	}
	return merged, nil
}

type reduceSink[T any] struct{ f func(a, b T) T }

func (op reduceSink[T]) Consume(s engine.Step) error {
	c, err := codec.For[T]()
	if err != nil {
		return err
	}
	var merged []T // nothing, or one record
	err = engine.Read(s.Parent(0), func(x T) bool {
		s.Enter()
		if c.Mutable() {
			x = c.Clone(x) // it may be cached, or reused by its maker
		}
		if merged == nil {
			merged = []T{x}
		} else {
			merged[0] = op.f(merged[0], x)
		}
		return true
	})
	if err != nil {
		return err
	}
	return returnRecords(s, merged...)
}
