package flint_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/flint/flint"
)

// tallies checks how often each different key comes, on every path by which keys meet.
func tallies[K any](t *testing.T, a app, keys []K, want string) {
	t.Helper()
	for _, n := range []int{1, 7} {
		r := flint.Map(flint.Parallelize(a.Context, keys, flint.Partitions(len(keys))), func(k K) flint.Pair[K, int] { return flint.KV(k, 1) })
		into, distinct := flint.Partitions(n), flint.Map(flint.Distinct(flint.Keys(r)), func(k K) flint.Pair[K, int] { return flint.KV(k, 0) })
		anyOrder(flint.Values(flint.ReduceByKey(r, add, into))).is(t, want)
		anyOrder(flint.Map(flint.Values(flint.GroupByKey(r, into)), flint.Group[int].Len)).is(t, want)
		anyOrder(flint.Values(flint.ReduceByKey(flint.SortByKey(r, into), add))).is(t, want)
		matches := flint.MapValues(flint.Join(r, distinct, into), func(flint.Joined[int, int]) int { return 1 })
		anyOrder(flint.Values(flint.ReduceByKey(matches, add))).is(t, want)
	}
}

func TestKeysCompareByContent(t *testing.T) {
	type reading struct {
		name  string
		value float64
	}
	everywhere(t, func(t *testing.T, a app) {
		floats := []float64{0, negativeZero, math.NaN(), math.Float64frombits(0xfff8_0000_0000_0123), 1}
		var readings []reading
		for _, f := range floats {
			readings = append(readings, reading{"x", f})
		}
		tallies(t, a, floats, "[1 2 2]")
		tallies(t, a, readings, "[1 2 2]")
		tallies(t, a, [][2]int{{1, 2}, {3, 4}, {1, 2}}, "[1 2]")
		tallies(t, a, [][]int{{1, 2}, {3, 4}, {1, 2}}, "[1 2]")
		tallies(t, a, [][]byte{{1}, nil, {}, {1}, {1, 0}}, "[1 2 2]")
		noon := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
		tallies(t, a, []time.Time{noon, noon.In(time.FixedZone("east", 3600)), noon.Add(1)}, "[1 2]")
	})
}

func TestKeysWithoutContentAreRefusedBeforeAnyTask(t *testing.T) {
	type holder struct{ next *int }
	a := start(t, local)
	rows(flint.GroupBy(a.nums(2, 1), func(i int) *int { return &i })).fails(t, "GroupBy at keys_test.go", "*int")
	rows(flint.GroupBy(a.nums(2, 1), func(i int) holder { return holder{&i} })).fails(t, "next")
	rows(flint.SortBy(a.nums(2, 1), func(int) map[int]int { return nil })).fails(t, "map[int]int")
	rows(flint.Repartition(flint.Map(a.nums(2, 1), func(int) struct{ Done chan int } { return struct{ Done chan int }{} }), 2)).fails(t, "Done", "chan int")
	a.ran(t, "")
}

func TestValuesArriveAsTheyWere(t *testing.T) {
	type secretive struct{ hidden int }
	everywhere(t, func(t *testing.T, a app) {
		rows(flint.Repartition(parts(a, []secretive{{7}}), 2)).is(t, "[{7}]")
		var large int64
		must(fmt.Sscan("9007199254740993", &large))
		rows(flint.Map(a.Range(0, 3, 1), func(i int64) int64 { return i + large })).is(t, "[9007199254740993 9007199254740994 9007199254740995]")
	})
}
