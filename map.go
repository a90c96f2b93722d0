package flint

import (
	"iter"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// Map returns f of each record. Like the other steps in this family it keeps the partitions and
// their order, and stores nothing: records go on to the next step a few hundred at a time.
func Map[T, U any](r RDD[T], f func(T) U) RDD[U] {
	return RDD[U]{recordwise("Map", r.node, reflect.TypeFor[U](), transformOp{loops.Map[T, U](f)}, keysChanged)}
}

// transformOp makes records by a func of the user's.
type transformOp struct{ f loops.Transform }

func (op transformOp) Compute(s engine.Step, yield engine.Yield) error {
	return transform(s, op.f, s.UserRecords(yield))
}

func transform(s engine.Step, f loops.Transform, out *batch.Builder) error {
	if err := s.Gathering(out.Flush).Parent(0).Each(func(in batch.Batch) error { return f.Apply(in, out) }); err != nil {
		return err
	}
	return out.Flush()
}

// TryMap is [Map] for a func that can fail. An error fails the attempt, which is retried unless
// the error is [Permanent].
//
// To keep bad rows and go on, return them as values instead: [Map] each record to a struct that
// holds either the result or the row and its reason, and [RDD.Filter] the two kinds apart.
func TryMap[T, U any](r RDD[T], f func(T) (U, error)) RDD[U] {
	return RDD[U]{recordwise("TryMap", r.node, reflect.TypeFor[U](), transformOp{loops.TryMap[T, U](f)}, keysChanged)}
}

// FlatMap returns the elements of f of each record.
func FlatMap[T, U any](r RDD[T], f func(T) []U) RDD[U] {
	return RDD[U]{expanding("FlatMap", r.node, reflect.TypeFor[U](), transformOp{loops.FlatMap[T, U](f)}, keysChanged)}
}

// FlatMapSeq is [FlatMap] for a func that returns a sequence, such as [strings.FieldsSeq].
// No slice is made, so one record may give more than fits in memory.
func FlatMapSeq[T, U any](r RDD[T], f func(T) iter.Seq[U]) RDD[U] {
	return RDD[U]{expanding("FlatMapSeq", r.node, reflect.TypeFor[U](), expandOp{loops.FlatMapSeq[T, U](f)}, keysChanged)}
}

type expandOp struct{ f loops.Expander }

func (op expandOp) Compute(s engine.Step, yield engine.Yield) error {
	out := s.Guard(yield)
	if err := s.Gathering(out.Finish).Parent(0).Each(func(in batch.Batch) error { return op.f.Expand(in, out) }); err != nil {
		return err
	}
	return out.Finish()
}

// Filter returns the records for which keep is true. It keeps the partitioner too.
func (r RDD[T]) Filter(keep func(T) bool) RDD[T] {
	return RDD[T]{filter(r.node, loops.Filter[T](keep))}
}

func filter(n *plan.Node, keep loops.Transform) *plan.Node {
	return declare(declaration{name: "Filter", parents: []*plan.Node{n}, op: filterOp{keep}, plan: keysKept.planRecordwise})
}

type filterOp struct{ keep loops.Transform }

func (op filterOp) Compute(s engine.Step, yield engine.Yield) error {
	return s.Derive(s.Parent(0), yield, op.keep.Apply)
}
