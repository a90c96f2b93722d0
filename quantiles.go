package flint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sort"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// Quantiles returns the exact quantile for each probability from 0 to 1: the least record that is no less than
// that share of all records. So 0 gives the least record, 0.5 the median and 1 the greatest. As with SQL's
// percentile_disc, each is one of the records and never a point between two: the median of 1, 2, 3 and 4 is 2.
//
// Records compare as keys do, so they may be decimals, times or strings too, and NaN is the greatest float.
// It computes r once, counts each different record in one shuffle, and sorts them in another, whose ranges
// come from a first pass over those counts. Nothing but the result must fit in memory.
// The error for an RDD with no records wraps [ErrEmpty].
func Quantiles[T any](ctx context.Context, r RDD[T], probabilities []float64) ([]T, error) {
	found, err := quantiles(ctx, r.node, reflect.TypeFor[Pair[T, int64]](), probabilities)
	return batch.Slice[T](found), err
}

// quantiles runs two jobs: one counts the records in each range of keys, and one sorts the ranges that hold a quantile.
func quantiles(ctx context.Context, n *plan.Node, counted reflect.Type, probabilities []float64) (batch.Batch, error) {
	const name = "Quantiles"
	add := loops.Add[int64, int64](addCounts)
	counts := combineByKey(name, asKeys(name, n, counted), nil, combineOp{add: add, merge: add}, nil)
	ranges := declare(declaration{
		name: name, parents: []*plan.Node{counts}, op: partitionOp{}, wide: true,
		plan: func(p *plan.Planner) error { return planRanges(p, 0, sortOrder{}) },
	})
	sorted := declare(declaration{name: name, parents: []*plan.Node{ranges}, op: sortOp{}, plan: (*plan.Planner).KeepKeys})

	// Both jobs belong to one action, which fails if a rerun between them changes the records.
	a, err := begin(ctx, name, ranges, n.Type().Refusal, checkProbabilities(probabilities))
	if err != nil {
		return batch.Batch{}, err
	}
	sizes, err := plan.Gather[int64](a, totalSink{}, plan.Span(0, a.RDD.Partitions))
	if err != nil {
		return batch.Batch{}, a.WithCallSite(err)
	}
	if a.RDD, err = sorted.Resolve(ctx); err != nil {
		return batch.Batch{}, err
	}
	found, err := findQuantiles(a, n.Type(), sizes, probabilities)
	return found, a.WithCallSite(err)
}

func checkProbabilities(probabilities []float64) error {
	if len(probabilities) == 0 {
		return errors.New("it needs at least one probability, such as 0.5 for the median")
	}
	for _, p := range probabilities {
		if !(0 <= p && p <= 1) {
			return fmt.Errorf("a probability is %v; each must be from 0 to 1, such as 0.95 for the 95th percentile", p)
		}
	}
	return nil
}

// quantileRanks returns each quantile's place among so many sorted records, from 0. It divides and does not multiply,
// since in floats 7/100 is 0.07 but 0.07*100 is more than 7.
func quantileRanks(probabilities []float64, records int64) []int64 {
	ranks := make([]int64, len(probabilities))
	for i, p := range probabilities {
		ranks[i] = int64(sort.Search(int(records), func(rank int) bool { return float64(rank+1)/float64(records) >= p }))
	}
	return ranks
}

// findQuantiles picks records of type t from the action's sorted pairs, whose partitions stand for so many records each.
func findQuantiles(a *plan.Action, t *batch.Type, sizes []int64, probabilities []float64) (batch.Batch, error) {
	starts := make([]int64, len(sizes)+1)
	for partition, size := range sizes {
		starts[partition+1] = starts[partition] + size
	}
	total := starts[len(sizes)]
	if total == 0 {
		return batch.Batch{}, ErrEmpty
	}
	ranks := quantileRanks(probabilities, total)
	ascending := slices.Compact(slices.Sorted(slices.Values(ranks)))
	sink := rankSink{ranks: map[int][]int64{}, sizes: map[int]int64{}}
	for _, rank := range ascending {
		partition := sort.Search(len(sizes), func(partition int) bool { return rank < starts[partition+1] })
		sink.ranks[partition] = append(sink.ranks[partition], rank-starts[partition])
		sink.sizes[partition] = sizes[partition]
	}
	picked, err := a.Collect(t, sink, slices.Sorted(maps.Keys(sink.ranks)))
	if err != nil {
		return batch.Batch{}, err
	}
	found := t.NewArray(len(ranks))
	for i, rank := range ranks {
		at, _ := slices.BinarySearch(ascending, rank)
		t.Set(found.Ref(i), picked.Ref(at))
		t.MakePrivate(found.Ref(i)) // two quantiles may be the same record
	}
	return found, nil
}

// totalSink returns the sum of a partition's values, which are counts.
type totalSink struct{}

func (totalSink) Consume(s engine.Step) error {
	var total int64
	count := keyed.LayoutOf(s.Parent(0).Type()).Value
	err := s.Parent(0).EachRecord(func(pair batch.Ref) error {
		total += *batch.As[int64](count.In(pair))
		return nil
	})
	if err != nil {
		return err
	}
	return engine.ReturnRecords(s, total)
}

// rankSink returns the keys at some ranks of a partition of sorted pairs, whose values count how often each key occurs.
type rankSink struct {
	// Both are by partition.
	ranks map[int][]int64 // ascending
	sizes map[int]int64   // as totalSink found them
}

func (op rankSink) Consume(s engine.Step) error {
	layout, wanted := keyed.LayoutOf(s.Parent(0).Type()), op.ranks[s.Partition]
	var seen int64
	err := s.ReturnEach(layout.Key.Type, func(add func(batch.Ref) error) error {
		return s.Parent(0).EachRecord(func(pair batch.Ref) error {
			seen += *batch.As[int64](layout.Value.In(pair))
			for ; len(wanted) > 0 && wanted[0] < seen; wanted = wanted[1:] {
				if err := add(layout.Key.In(pair)); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err == nil && seen != op.sizes[s.Partition] {
		return engine.Permanentf("a range has %d records, but had %d when it was counted: checkpoint an RDD that differs from run to run",
			seen, op.sizes[s.Partition])
	}
	return err
}
