package flint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/DataDog/sketches-go/ddsketch"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/plan"
)

// ApproxQuantiles estimates [Quantiles] in one pass and with no shuffle, by a DDSketch. relativeError is from 0.001
// to 0.5, and bounds the error in each value: with 0.01, a quantile of 200 comes out between 198 and 202.
// In Spark's approxQuantile it bounds the error in the rank instead. So subtract an origin first from numbers
// that lie close together and far from zero, such as timestamps. The least and the greatest record are exact.
//
// The result depends on the numbers alone, and not on their order or their partitions. Each task returns a sketch,
// which at 0.01 has about 115 counters for each power of ten that its numbers span. NaN and infinities are errors,
// as is an empty RDD, whose error wraps [ErrEmpty].
func ApproxQuantiles[N Number](ctx context.Context, r RDD[N], probabilities []float64, relativeError float64) ([]float64, error) {
	return approxQuantiles(ctx, r.node, quantileSketchSink{numberOfType[N]{}, relativeError}, probabilities)
}

func approxQuantiles(ctx context.Context, n *plan.Node, sink quantileSketchSink, probabilities []float64) ([]float64, error) {
	const name = "ApproxQuantiles"
	argErr := checkProbabilities(probabilities)
	if !(0.001 <= sink.relativeError && sink.relativeError <= 0.5) {
		argErr = errors.Join(argErr,
			fmt.Errorf("the relative error is %v; it must be from 0.001 to 0.5; for exact values use Quantiles", sink.relativeError))
	}
	sketches, err := gatherAs[[]byte](ctx, name, n, sink, argErr)
	if err != nil {
		return nil, err
	}
	merged, err := sink.newSketch()
	for i := 0; i < len(sketches) && err == nil; i++ {
		err = merged.DecodeAndMergeWith(sketches[i])
	}
	if err != nil {
		return nil, plan.ActionError(name, n, err)
	}
	if merged.IsEmpty() {
		return nil, plan.ActionError(name, n, ErrEmpty)
	}
	return estimateQuantiles(merged, probabilities), nil
}

type quantileSketch = ddsketch.DDSketchWithExactSummaryStatistics

// estimateQuantiles reads a sketch that is not empty. The library's own method rounds a probability to another rank
// than Quantiles does, which in sparse data is another value altogether.
func estimateQuantiles(sketch *quantileSketch, probabilities []float64) []float64 {
	type bucket struct {
		value   float64
		records int64
	}
	var buckets []bucket
	sketch.ForEach(func(value, count float64) (stop bool) {
		buckets = append(buckets, bucket{value, int64(count)})
		return false
	})
	slices.SortFunc(buckets, func(a, b bucket) int { return cmp.Compare(a.value, b.value) })
	var total int64
	ends := make([]int64, len(buckets))
	for i, b := range buckets {
		total += b.records
		ends[i] = total
	}

	least, _ := sketch.GetMinValue() // these fail for an empty sketch only
	greatest, _ := sketch.GetMaxValue()
	estimates := make([]float64, len(probabilities))
	for i, rank := range quantileRanks(probabilities, total) {
		switch rank {
		case 0:
			estimates[i] = least
		case total - 1:
			estimates[i] = greatest
		default:
			holder := sort.Search(len(ends), func(b int) bool { return rank < ends[b] })
			estimates[i] = min(max(buckets[holder].value, least), greatest)
		}
	}
	return estimates
}

// numberReader reads records of some type of number.
type numberReader interface {
	float(record batch.Ref) float64
}

type numberOfType[N Number] struct{}

func (numberOfType[N]) float(record batch.Ref) float64 { return float64(*batch.As[N](record)) }

// quantileSketchSink returns the encoded sketch of a partition, unless that is empty.
type quantileSketchSink struct {
	numbers       numberReader
	relativeError float64
}

func (quantileSketchSink) ignoresOrder() {}

func (op quantileSketchSink) newSketch() (*quantileSketch, error) {
	return ddsketch.NewDefaultDDSketchWithExactSummaryStatistics(op.relativeError)
}

func (op quantileSketchSink) Consume(s engine.Step) error {
	sketch, err := op.newSketch()
	if err != nil {
		return err
	}
	err = s.Parent(0).EachRecord(func(record batch.Ref) error {
		number := op.numbers.float(record)
		if sketch.Add(number) != nil {
			return engine.Permanentf("the RDD has the number %v, which a sketch cannot hold: filter it first, or use Quantiles", number)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if sketch.IsEmpty() {
		return engine.ReturnRecords[[]byte](s)
	}
	var encoded []byte
	sketch.Encode(&encoded, false)
	return engine.ReturnRecords(s, encoded)
}
