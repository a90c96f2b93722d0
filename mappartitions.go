package flint

import (
	"iter"

	"github.com/flint/flint/internal/engine"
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
	emit, _ := guard(s, yield)
	return op.f(&TaskContext{step: s}, input[T](s, 0), emit)
}
