package flint

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/plan"
)

// Number is the types that [Stats] and [Histogram] take.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Statistics sums up numbers. A figure that too few numbers cannot give, such as the mean of none, is NaN.
type Statistics struct {
	Count               int64
	Sum, Mean, Min, Max float64
	// Variance and Stdev are those of the numbers as a whole population.
	Variance, Stdev float64
	// SampleVariance and SampleStdev estimate those of a population that the numbers are a sample of.
	SampleVariance, SampleStdev float64
}

// Stats returns the statistics of the records, in one pass.
func Stats[N Number](ctx context.Context, r RDD[N]) (Statistics, error) {
	return stats(ctx, "Stats", r)
}

func stats[N Number](ctx context.Context, name string, r RDD[N]) (Statistics, error) {
	partial, err := gatherAs[moments](ctx, name, r.node, momentsSink[N]{}, nil)
	if err != nil {
		return Statistics{}, err
	}
	var m moments
	for _, more := range partial {
		m.merge(more)
	}
	if nan := math.NaN(); m.count == 0 {
		return Statistics{0, 0, nan, nan, nan, nan, nan, nan, nan}, nil
	}
	variance, sampleVariance := m.squares/float64(m.count), m.squares/float64(m.count-1)
	return Statistics{
		m.count,
		m.sum,
		m.mean,
		m.min,
		m.max,
		variance,
		math.Sqrt(variance),
		sampleVariance,
		math.Sqrt(sampleVariance),
	}, nil
}

// moments keeps squared distances from the mean rather than squares, which would cancel each other out.
type moments struct {
	count                        int64
	sum, mean, squares, min, max float64
}

func (m *moments) merge(o moments) {
	switch {
	case o.count == 0:
	case m.count == 0:
		*m = o
	default:
		distance, share := o.mean-m.mean, float64(o.count)/float64(m.count+o.count)
		*m = moments{
			count: m.count + o.count, sum: m.sum + o.sum, min: min(m.min, o.min), max: max(m.max, o.max),
			mean: m.mean + distance*share, squares: m.squares + o.squares + distance*distance*share*float64(m.count),
		}
		if math.IsInf(distance, 0) || math.IsNaN(distance) {
			m.mean = m.sum / float64(m.count)
		}
	}
}

type momentsSink[N Number] struct{}

func (momentsSink[N]) Consume(s engine.Step) error {
	var m moments
	err := s.Parent(0).EachRecord(func(n batch.Ref) error {
		x := float64(*batch.As[N](n))
		m.merge(moments{count: 1, sum: x, mean: x, min: x, max: x})
		return nil
	})
	if err != nil {
		return err
	}
	return engine.ReturnRecords(s, m)
}

const maxBuckets = 1 << 20

// Histogram counts the records in even buckets from the least to the greatest, and returns the buckets'
// edges too. If all are equal there is one bucket. It computes r twice. NaN and infinities are errors,
// as is an empty RDD, whose error wraps [ErrEmpty].
func Histogram[N Number](ctx context.Context, r RDD[N], buckets int) (edges []float64, counts []int64, err error) {
	const name = "Histogram"
	if buckets < 1 || buckets > maxBuckets {
		return nil, nil, plan.ActionError(name, r.node,
			fmt.Errorf("the number of buckets is %d; it must be from 1 to %d", buckets, maxBuckets),
		)
	}
	all, err := stats(ctx, name, r)
	switch {
	case err != nil:
		return nil, nil, err
	case all.Count == 0:
		return nil, nil, plan.ActionError(name, r.node, ErrEmpty)
	case math.IsNaN(all.Min) || math.IsInf(all.Max-all.Min, 0) || math.IsInf(all.Min, 0):
		return nil, nil, plan.ActionError(name, r.node,
			errors.New("the RDD has NaN or an infinite range: filter it first, or use HistogramOfEdges"),
		)
	case all.Min == all.Max:
		return []float64{all.Min, all.Max}, []int64{all.Count}, nil
	}
	for i := range buckets {
		edges = append(edges, all.Min+(all.Max-all.Min)/float64(buckets)*float64(i))
	}
	edges = append(edges, all.Max)
	counts, err = histogram(ctx, name, r, edges, nil)
	return edges, counts, err
}

// HistogramOfEdges counts the records in the buckets between ascending edges. A bucket includes its
// lower edge, and the last its upper one too. NaN and records outside the edges are not counted.
func HistogramOfEdges[N Number](ctx context.Context, r RDD[N], edges []float64) ([]int64, error) {
	var argErr error
	if len(edges) < 2 || slices.ContainsFunc(edges, math.IsNaN) || !slices.IsSorted(edges) ||
		len(slices.Compact(slices.Clone(edges))) < len(edges) {
		argErr = errors.New("it needs at least two edges, each greater than the one before")
	}
	return histogram(ctx, "HistogramOfEdges", r, edges, argErr)
}

func histogram[N Number](ctx context.Context, name string, r RDD[N], edges []float64, argErr error) ([]int64, error) {
	partial, err := gatherAs[Pair[int, int64]](ctx, name, r.node, histogramSink[N]{edges}, argErr)
	if err != nil {
		return nil, err
	}
	counts := make([]int64, len(edges)-1)
	for _, bucket := range partial {
		counts[bucket.Key] += bucket.Value
	}
	return counts, nil
}

// histogramSink returns the counts of the buckets that are not empty.
type histogramSink[N Number] struct{ edges []float64 }

func (op histogramSink[N]) Consume(s engine.Step) error {
	counts := make([]int64, len(op.edges)-1)
	err := s.Parent(0).EachRecord(func(n batch.Ref) error {
		if x := float64(*batch.As[N](n)); op.edges[0] <= x && x <= op.edges[len(counts)] {
			counts[sort.Search(len(counts)-1, func(bucket int) bool { return x < op.edges[bucket+1] })]++
		}
		return nil
	})
	if err != nil {
		return err
	}
	var filled []Pair[int, int64]
	for bucket, count := range counts {
		if count > 0 {
			filled = append(filled, KV(bucket, count))
		}
	}
	return engine.ReturnRecords(s, filled...)
}
