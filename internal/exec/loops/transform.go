// Package loops has the only parts of a task that are compiled for each type of record: the loops that call
// a user's func on the records of a batch. Each is that func under a named type, so it travels as the func does.
//
// They are compiled in users' packages, so they use nothing but fields and other generic code where speed matters.
package loops

import (
	"iter"
	"sync/atomic"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/model/task"
)

// Transform makes records of those in a batch. It stops before the next call of the func once the attempt is stopped.
type Transform interface {
	Apply(in batch.Batch, out *batch.Builder) error
}

// pair has the layout of the API's Pair.
type pair[K, V any] struct {
	key   K
	value V
}

// Map makes one record of each.
type Map[T, U any] func(T) U

// Apply implements Transform.
func (f Map[T, U]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		if batch.Put(out, f(*batch.At[T](in, i))) || atomic.LoadUint32(&out.Stopped.Word) != 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// TryMap makes one record of each, or fails.
type TryMap[T, U any] func(T) (U, error)

// Apply implements Transform.
func (f TryMap[T, U]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		record, err := f(*batch.At[T](in, i))
		if err == nil && (batch.Put(out, record) || atomic.LoadUint32(&out.Stopped.Word) != 0) {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Filter keeps some records.
type Filter[T any] func(T) bool

// Apply implements Transform.
func (keep Filter[T]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		record := batch.At[T](in, i)
		if keep(*record) && batch.Put(out, *record) || atomic.LoadUint32(&out.Stopped.Word) != 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// KeyBy makes a pair of each record, with the func's result as its key.
type KeyBy[T, K any] func(T) K

// Apply implements Transform.
func (f KeyBy[T, K]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		record := batch.At[T](in, i)
		if batch.Put(out, pair[K, T]{f(*record), *record}) || atomic.LoadUint32(&out.Stopped.Word) != 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// MapValues makes a pair of each pair, with the same key.
type MapValues[K, V, W any] func(V) W

// Apply implements Transform.
func (f MapValues[K, V, W]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		p := batch.At[pair[K, V]](in, i)
		if batch.Put(out, pair[K, W]{p.key, f(p.value)}) || atomic.LoadUint32(&out.Stopped.Word) != 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Combine makes one record of each that has the layout of the API's Joined.
type Combine[L, R, U any] func(L, R) U

// Apply implements Transform.
func (f Combine[L, R, U]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		sides := batch.At[pair[L, R]](in, i)
		if batch.Put(out, f(sides.key, sides.value)) || atomic.LoadUint32(&out.Stopped.Word) != 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// FlatMap makes a slice of records of each.
type FlatMap[T, U any] func(T) []U

// Apply implements Transform.
func (f FlatMap[T, U]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		if atomic.LoadUint32(&out.Stopped.Word) != 0 {
			return task.ErrStop
		}
		for _, record := range f(*batch.At[T](in, i)) {
			if batch.Put(out, record) {
				if err := out.Flush(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// FlatMapValues makes a pair for each element of the slice that the func makes of a pair's value.
type FlatMapValues[K, V, W any] func(V) []W

// Apply implements Transform. The pairs of one key share what that refers to.
func (f FlatMapValues[K, V, W]) Apply(in batch.Batch, out *batch.Builder) error {
	for i := range in.Len {
		if atomic.LoadUint32(&out.Stopped.Word) != 0 {
			return task.ErrStop
		}
		p := batch.At[pair[K, V]](in, i)
		for _, value := range f(p.value) {
			if batch.Put(out, pair[K, W]{p.key, value}) {
				if err := out.Flush(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Expander is a Transform whose func is given a yield.
type Expander interface {
	Expand(in batch.Batch, out *Guard) error
}

// FlatMapSeq makes a sequence of records of each.
type FlatMapSeq[T, U any] func(T) iter.Seq[U]

// Expand implements Expander.
func (f FlatMapSeq[T, U]) Expand(in batch.Batch, out *Guard) error {
	yield, made := out.yield.(func(U) bool)
	if !made {
		yield = Yield[U](out)
		out.yield = yield
	}
	for i := 0; i < in.Len && out.Err == nil; i++ {
		if atomic.LoadUint32(&out.Stopped.Word) != 0 {
			return task.ErrStop
		}
		f(*batch.At[T](in, i))(yield)
	}
	return out.Err
}

// Visitor is told of each record of a batch.
type Visitor interface {
	Visit(in batch.Batch, stopped *batch.Flag)
}

// Foreach calls the func for its effect.
type Foreach[T any] func(T)

// Visit implements Visitor.
func (f Foreach[T]) Visit(in batch.Batch, stopped *batch.Flag) {
	for i := 0; i < in.Len && atomic.LoadUint32(&stopped.Word) == 0; i++ {
		f(*batch.At[T](in, i))
	}
}
