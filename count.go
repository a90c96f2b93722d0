package flint

import (
	"context"
	"fmt"
	"math"
	"reflect"

	"github.com/axiomhq/hyperloglog"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/codec"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// CountByKey returns how many pairs each key has. The counts are merged in a shuffle, and must fit in the driver's memory.
func CountByKey[K comparable, V any](ctx context.Context, r RDD[Pair[K, V]]) (map[K]int64, error) {
	return sumOnes[K](ctx, "CountByKey", withValue("CountByKey", r.node, reflect.TypeFor[Pair[K, int64]]()))
}

// CountByValue is [CountByKey] with each record as its own key.
func CountByValue[T comparable](ctx context.Context, r RDD[T]) (map[T]int64, error) {
	return sumOnes[T](ctx, "CountByValue", asKeys("CountByValue", r.node, reflect.TypeFor[Pair[T, int64]]()))
}

func sumOnes[K comparable](ctx context.Context, name string, ones *plan.Node) (map[K]int64, error) {
	add := loops.Add[int64, int64](addCounts)
	return collectAsMap[K, int64](ctx, name, combineByKey(name, ones, nil, combineOp{add: add, merge: add}, nil))
}

func addCounts(a, b int64) int64 { return a + b }

// CollectAsMap is [RDD.Collect] into a map. A key that has several values is an error, since all but
// one would be lost: choose among them with [ReduceByKey] first.
func CollectAsMap[K comparable, V any](ctx context.Context, r RDD[Pair[K, V]]) (map[K]V, error) {
	return collectAsMap[K, V](ctx, "CollectAsMap", r.node)
}

func collectAsMap[K comparable, V any](ctx context.Context, name string, n *plan.Node) (map[K]V, error) {
	pairs, err := collect(ctx, name, n, checkKey(layoutOf(n).Key.Type))
	if err != nil {
		return nil, err
	}
	m := make(map[K]V, pairs.Len)
	for i, p := range batch.Slice[Pair[K, V]](pairs) {
		m[p.Key] = p.Value
		if len(m) <= i {
			return nil, errSeveralValues(name, n, p.Key)
		}
	}
	return m, nil
}

func errSeveralValues(name string, n *plan.Node, key any) error {
	err := fmt.Errorf("the key %.100s has several values: choose among them with ReduceByKey first", fmt.Sprint(key))
	return plan.ActionError(name, n, err)
}

// CountApproxDistinct estimates the number of different records, which compare as keys do, in one pass
// and with no shuffle. relativeSD is the standard error to aim for, from 0.0021 to 1; Spark's default is 0.05.
func (r RDD[T]) CountApproxDistinct(ctx context.Context, relativeSD float64) (int64, error) {
	return countApproxDistinct(ctx, r.node, relativeSD)
}

func countApproxDistinct(ctx context.Context, n *plan.Node, relativeSD float64) (int64, error) {
	const name, leastPrecision = "CountApproxDistinct", 4
	argErr := checkKey(n.Type())
	if !(0.0021 <= relativeSD && relativeSD <= 1) {
		argErr = fmt.Errorf("the relative error is %v; it must be from 0.0021 to 1; for an exact count use Distinct", relativeSD)
	}
	// HyperLogLog's error is 1.04 over the root of its number of registers.
	sink := sketchSink{uint8(max(math.Ceil(2*math.Log2(1.04/relativeSD)), leastPrecision))}
	sketches, err := gatherAs[*hyperloglog.Sketch](ctx, name, n, sink, argErr)
	if err != nil || len(sketches) == 0 {
		return 0, err
	}
	for _, sketch := range sketches[1:] {
		if err := sketches[0].Merge(sketch); err != nil {
			return 0, plan.ActionError(name, n, err)
		}
	}
	return int64(sketches[0].Estimate()), nil
}

type sketchSink struct{ precision uint8 }

func (sketchSink) ignoresOrder() {}

func (op sketchSink) Consume(s engine.Step) error {
	keys, err := keyed.NewKeys(s.Parent(0).Type())
	if err != nil {
		return err
	}
	sketch, err := hyperloglog.NewSketch(op.precision, true)
	if err != nil {
		return err
	}
	err = s.Parent(0).EachRecord(func(x batch.Ref) error {
		sketch.InsertHash(codec.Hash(keys.Encode(x)))
		return nil
	})
	if err != nil {
		return err
	}
	return engine.ReturnRecords(s, sketch)
}
