package pipelinetest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flint/flint"
)

type checker[K, V any] struct {
	*builder[K, V]
	world *world
	fail  func(format string, args ...any)
}

// runActions collects last while other jobs run on it and on one of its ancestors, and returns its rows.
func (c checker[K, V]) runActions(last, earlier twin[K, V]) []row {
	actions := []func(twin[K, V], int){
		c.count, c.take, c.stream, c.aggregate, c.lookup, c.top, c.takeSample, c.sampleTwice, c.accumulate, c.quantiles,
	}
	var jobs sync.WaitGroup
	concurrent := c.IntN(2) == 0
	var later []func()
	for _, x := range []twin[K, V]{last, earlier} {
		action, n := actions[c.IntN(len(actions))], c.IntN(1+c.IntN(500))
		if concurrent {
			jobs.Go(func() { action(x, n) })
		} else {
			later = append(later, func() { action(x, n) })
		}
	}
	rows, err := c.collect(c.ctx, last.rdd)
	c.wantRows("Collect", rows, err, last)
	jobs.Wait()
	for _, action := range later {
		action()
	}
	return rows
}

func (c checker[K, V]) wantRows(action string, got []row, err error, want twin[K, V]) {
	switch {
	case err != nil:
		c.fail("%s: %v", action, err)
	case !slices.Equal(sorted(got), sorted(want.rows)):
		c.fail("%s gave %d rows, which are not the model's %d", action, len(got), len(want.rows))
	case want.order == modelled && !slices.Equal(got, want.rows):
		c.fail("%s gave the rows in another order than the model's", action)
	}
}

// refusedRightly reports whether err is the one refusal that is allowed: an action of several jobs has used
// rows that a rerun after a fault did not give again.
func (c checker[K, V]) refusedRightly(err error) bool {
	refused := err != nil && strings.Contains(err.Error(), "gave other rows when it ran again") && c.disordered() && len(c.faults.planned) > 0
	if refused {
		c.world.tally.note("a refusal after results had left")
	}
	return refused
}

func (c checker[K, V]) disordered() bool {
	return slices.ContainsFunc(c.made, func(x twin[K, V]) bool { return x.order == varying })
}

func (c checker[K, V]) count(x twin[K, V], _ int) {
	if n, err := x.rdd.Count(c.ctx); err != nil || n != int64(len(x.rows)) {
		c.fail("Count gave %d and %v, want %d", n, err, len(x.rows))
	}
}

// within reports whether all has each of some, and as often.
func within(some, all []row) bool {
	left := map[row]int{}
	for _, r := range all {
		left[r]++
	}
	return !slices.ContainsFunc(some, func(r row) bool {
		left[r]--
		return left[r] < 0
	})
}

func (c checker[K, V]) take(x twin[K, V], n int) {
	records, err := x.rdd.Take(c.ctx, n)
	if c.refusedRightly(err) {
		return
	}
	got, n := c.rowsOf(records), min(n, len(x.rows))
	if err != nil || len(got) != n || !within(got, x.rows) || x.order == modelled && !slices.Equal(got, x.rows[:n]) {
		c.fail("Take(%d) gave %d other rows and %v", n, len(got), err)
	}
}

func (c checker[K, V]) stream(x twin[K, V], _ int) {
	var rows []row
	for p, err := range x.rdd.Stream(c.ctx) {
		if err != nil {
			if !c.refusedRightly(err) {
				c.fail("Stream: %v", err)
			}
			return
		}
		rows = append(rows, c.row(p))
	}
	c.wantRows("Stream", rows, nil, x)
}

func add(a, b int) int { return a + b }

func (c checker[K, V]) aggregate(x twin[K, V], _ int) {
	k, want := c.kind, 0
	for _, r := range x.rows {
		want += r.Key ^ r.Value
	}
	got, err := flint.TreeAggregate(c.ctx, x.rdd, func() int { return 0 }, func(sum int, p flint.Pair[K, V]) int {
		return sum + (k.keyOf(p.Key) ^ k.valueOf(p.Value))
	}, add, 3)
	if err != nil || got != want {
		c.fail("TreeAggregate gave %d and %v, want %d", got, err, want)
	}
}

func (c checker[K, V]) lookup(x twin[K, V], key int) {
	values, err := flint.Lookup(c.ctx, x.rdd, c.key(key%20))
	var got []row
	for _, v := range values {
		got = append(got, flint.KV(key%20, c.valueOf(v)))
	}
	x.rows = filtered(x.rows, func(r row) bool { return r.Key == key%20 })
	c.wantRows("Lookup", got, err, x)
}

func (c checker[K, V]) top(x twin[K, V], n int) {
	k := c.kind
	records, err := x.rdd.TakeOrderedFunc(c.ctx, n, func(a, b flint.Pair[K, V]) int { return compareRows(k.row(a), k.row(b)) })
	c.wantRows("TakeOrderedFunc", c.rowsOf(records), err, twin[K, V]{rows: sorted(x.rows)[:min(n, len(x.rows))]})
}

func (c checker[K, V]) takeSample(x twin[K, V], n int) {
	records, err := x.rdd.TakeSample(c.ctx, false, n, 3)
	if c.refusedRightly(err) {
		return
	}
	if err != nil || len(records) != min(n, len(x.rows)) || !within(c.rowsOf(records), x.rows) {
		c.fail("TakeSample(%d) gave %d other rows and %v", n, len(records), err)
	}
}

// sampleTwice checks that jobs agree on a sample and on the parts of a split.
func (c checker[K, V]) sampleTwice(x twin[K, V], n int) {
	var both []row
	var splitErr error
	for _, part := range x.rdd.RandomSplit([]float64{2, 1}, int64(n)) {
		rows, err := c.collect(c.ctx, part)
		both, splitErr = append(both, rows...), cmp.Or(splitErr, err)
	}
	if !c.disorderMayHide() || len(c.faults.planned) == 0 {
		c.wantRows("RandomSplit", both, splitErr, twin[K, V]{rows: x.rows, order: varying})
	}

	// A sample of rows in a varying order lasts only as long as its files do.
	if c.disordered() && len(c.faults.planned) > 0 {
		return
	}
	once, onceErr := c.collect(c.ctx, x.rdd.Sample(false, 0.3, int64(n)))
	again, againErr := c.collect(c.ctx, x.rdd.Sample(false, 0.3, int64(n)))
	if err := cmp.Or(onceErr, againErr); err != nil || !slices.Equal(once, again) || !within(once, x.rows) {
		c.fail("one sample gave %d rows and then %d others (%v)", len(once), len(again), err)
	}
}

// accumulate counts the rows on their way into a cache, with a fault of its own after that.
func (c checker[K, V]) accumulate(x twin[K, V], n int) {
	rows := flint.NewAccumulator(c.sc, "rows", 0, add)
	counted := x.rdd.Filter(func(flint.Pair[K, V]) bool {
		rows.Add(1)
		return true
	}).Persist(levels[n%len(levels)])
	got, err := flint.CountByValue(c.ctx, flint.Map(failFirstAttempts(counted), c.row))
	total := 0
	for count := range maps.Values(got) {
		total += int(count)
	}
	// A rollback may move rows between partitions that have been counted and others.
	exact := !c.disordered() || len(c.faults.planned) == 0
	if err != nil || total != len(x.rows) || exact && rows.Value() != len(x.rows) {
		c.fail("an accumulator counted %d and CountByValue %d of %d rows (%v)", rows.Value(), total, len(x.rows), err)
	}
}
