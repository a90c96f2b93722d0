package pipelinetest

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/flint/flint"
)

// step applies an operator, or a few that belong together, to x and perhaps to y.
type step[K, V any] struct {
	name  string
	apply func(b *builder[K, V], x, y twin[K, V]) twin[K, V]
}

// disorderingSteps is how many of the first steps make an order that varies.
const disorderingSteps = 3

func stepsOf[K, V any]() []step[K, V] {
	type b = builder[K, V]
	return []step[K, V]{
		{"MapPartitions in map order", (*b).mapOrder}, {"FlatMap in map order", (*b).flatMapOrder}, {"goroutines", (*b).goroutines},
		{"Map", (*b).rekey}, {"Filter", (*b).filter}, {"a reused buffer", (*b).reuseBuffer}, {"Glom", (*b).glom},
		{"Pipe", (*b).pipe}, {"Union", (*b).union}, {"Coalesce", (*b).coalesce}, {"Cartesian", (*b).cartesian},
		{"Persist", (*b).persist}, {"Checkpoint", (*b).checkpoint}, {"a long lineage", (*b).longLineage},

		{"ReduceByKey", (*b).reduce}, {"AggregateByKey", (*b).aggregateByKey}, {"GroupByKey", (*b).group}, {"CoGroup", (*b).coGroup},
		{"Join", (*b).join}, {"outer joins", (*b).outerJoin}, {"SubtractByKey", (*b).subtractByKey}, {"sets", (*b).sets},
		{"a self-join", (*b).selfJoin}, {"sorts", (*b).sort}, {"Repartition", (*b).repartition}, {"PartitionBy", (*b).partitionBy},
		{"MapConcurrent", (*b).mapConcurrent}, {"GroupByKeySorted", (*b).groupSorted}, {"TopByKey", (*b).topByKey},
		{"DistinctBy", (*b).distinctBy}, {"joins by key funcs", (*b).joinBy},

		{"Zip", (*b).zip}, {"ZipPartitions", (*b).zipPartitions}, {"ZipWithIndex", (*b).index}, {"numbered rows", (*b).number},
		{"Sample", (*b).sample}, {"RandomSplit", (*b).split},
	}
}

func mapped(rows []row, f func(row) row) []row {
	result := make([]row, len(rows))
	for i, r := range rows {
		result[i] = f(r)
	}
	return result
}

func filtered(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

// inMapOrder returns rows in an order that differs from call to call.
func inMapOrder(rows []row) (shuffled []row) {
	byPlace := map[int]row{}
	for i, r := range rows {
		byPlace[i] = r
	}
	for _, r := range byPlace {
		shuffled = append(shuffled, r)
	}
	return shuffled
}

func (b *builder[K, V]) mapOrder(x, _ twin[K, V]) twin[K, V] {
	k := b.kind
	rdd := flint.MapPartitionsPreserving(x.rdd, func(_ *flint.TaskContext, in iter.Seq[flint.Pair[K, V]], yield func(flint.Pair[K, V]) bool) error {
		var rows []row
		for p := range in {
			rows = append(rows, k.row(p))
		}
		for _, r := range inMapOrder(rows) {
			yield(k.record(r))
		}
		return nil
	})
	return twin[K, V]{rdd, x.rows, varying}
}

// flatMapOrder splits some values into three, which it gives in map order.
func (b *builder[K, V]) flatMapOrder(x, _ twin[K, V]) twin[K, V] {
	k := b.kind
	split := func(r row) []row {
		if r.Value%4 != 0 {
			return []row{r}
		}
		return inMapOrder([]row{{Key: r.Key, Value: r.Value - 3}, {Key: r.Key + 1, Value: 1}, {Key: r.Key, Value: 2}})
	}
	var rows []row
	for _, r := range x.rows {
		rows = append(rows, split(r)...)
	}
	return twin[K, V]{flint.Map(flint.FlatMap(flint.Map(x.rdd, k.row), split), k.record), rows, varying}
}

// goroutines ranges on one goroutine, and yields from three with no lock.
func (b *builder[K, V]) goroutines(x, _ twin[K, V]) twin[K, V] {
	k := b.kind
	rdd := flint.MapPartitions(x.rdd, func(_ *flint.TaskContext, in iter.Seq[flint.Pair[K, V]], yield func(flint.Pair[K, V]) bool) error {
		queue := make(chan row, 64)
		go func() {
			defer close(queue)
			for p := range in {
				queue <- k.row(p)
			}
		}()
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() {
				for r := range queue {
					yield(k.record(r))
				}
			})
		}
		workers.Wait()
		return nil
	})
	return twin[K, V]{rdd, x.rows, varying}
}

func (b *builder[K, V]) rekey(x, _ twin[K, V]) twin[K, V] {
	k, keys := b.kind, 1+b.IntN(1500)
	rekey := func(r row) row { return flint.KV((r.Key*7+r.Value&0xffff)%keys, r.Value) }
	rdd := flint.TryMap(x.rdd, func(p flint.Pair[K, V]) (flint.Pair[K, V], error) { return k.record(rekey(k.row(p))), nil })
	return twin[K, V]{rdd, mapped(x.rows, rekey), x.order}
}

func (b *builder[K, V]) filter(x, _ twin[K, V]) twin[K, V] {
	k, keep := b.kind, func(r row) bool { return r.Value%5 != 0 }
	return twin[K, V]{x.rdd.Filter(func(p flint.Pair[K, V]) bool { return keep(k.row(p)) }), filtered(x.rows, keep), x.order}
}

// reuseBuffer gives every value in the same memory.
func (b *builder[K, V]) reuseBuffer(x, _ twin[K, V]) twin[K, V] {
	k := b.kind
	var buffer V
	next := func(v V) V {
		buffer = k.value(k.valueOf(v)+1, buffer)
		return buffer
	}
	x.rows = mapped(x.rows, func(r row) row { return flint.KV(r.Key, r.Value+1) })
	if b.IntN(2) == 0 {
		x.rdd = flint.MapValues(x.rdd, next)
	} else {
		x.rdd = flint.FlatMapValues(x.rdd, func(v V) []V { return []V{next(v)} })
	}
	return x
}

func (b *builder[K, V]) glom(x, _ twin[K, V]) twin[K, V] {
	x.rdd = flint.FlatMapSeq(flint.Glom(x.rdd), slices.Values)
	return x
}

func (b *builder[K, V]) pipe(x, _ twin[K, V]) twin[K, V] {
	// A process for each partition is slow.
	if b.IntN(4) > 0 {
		return x
	}
	k := b.kind
	lines := flint.Map(x.rdd, k.row).Pipe([]string{"cat"})
	x.rdd = flint.TryMap(lines, func(line string) (flint.Pair[K, V], error) {
		var r row
		_, err := fmt.Sscanf(line, "{%d %d}", &r.Key, &r.Value)
		return k.record(r), err
	})
	return x
}

func (b *builder[K, V]) union(x, y twin[K, V]) twin[K, V] {
	// Whether the partitions follow one another or are joined depends on the partitioners.
	rdd := x.rdd.Union(y.rdd.Filter(func(flint.Pair[K, V]) bool { return false })).Union(y.rdd)
	return twin[K, V]{rdd, slices.Concat(x.rows, y.rows), max(x.order, y.order, repeatable)}
}

func (b *builder[K, V]) coalesce(x, _ twin[K, V]) twin[K, V] {
	x.rdd = x.rdd.Coalesce(b.partitions())
	return x
}

// cartesian adds to each of x's values the first few of y's, or its own.
func (b *builder[K, V]) cartesian(x, y twin[K, V]) twin[K, V] {
	k, few := b.kind, slices.Compact(sorted(y.rows))
	few = few[:min(len(few), 2)]
	wanted := func(r row) bool { return slices.Contains(few, r) }
	var rows []row
	for _, left := range x.rows {
		for _, right := range few {
			rows = append(rows, flint.KV(left.Key, left.Value+right.Value))
		}
	}
	rights := flint.Distinct(flint.Map(y.rdd, k.row).Filter(wanted), flint.Partitions(2))
	rdd := flint.Map(flint.Cartesian(x.rdd.Coalesce(3), rights), func(p flint.Pair[flint.Pair[K, V], row]) flint.Pair[K, V] {
		return flint.KV(p.Key.Key, k.fresh(k.valueOf(p.Key.Value)+p.Value.Value))
	})
	return twin[K, V]{rdd, rows, max(x.order, repeatable)}
}

var levels = []flint.StorageLevel{flint.MemoryOnly, flint.MemoryOnly2, flint.MemoryAndDiskSer, flint.MemoryAndDisk2, flint.DiskOnly}

func (b *builder[K, V]) persist(x, _ twin[K, V]) twin[K, V] {
	x.rdd = x.rdd.Persist(levels[b.IntN(len(levels))])
	if b.IntN(2) == 0 {
		_, err := x.rdd.Count(b.ctx)
		b.err = errors.Join(b.err, err)
	}
	return x
}

func (b *builder[K, V]) checkpoint(x, _ twin[K, V]) twin[K, V] {
	x.rdd = flint.MapValues(x.rdd, same)
	// A local checkpoint does not survive a kill.
	if local := b.IntN(2) == 0; local && !b.faults.processes {
		b.err = errors.Join(b.err, x.rdd.LocalCheckpoint(b.ctx))
	} else {
		_, err := x.rdd.Checkpoint(b.ctx)
		b.err = errors.Join(b.err, err)
	}
	return x
}

// longLineage makes one that later jobs are not planned through, if they find its end cached or shuffled.
func (b *builder[K, V]) longLineage(x, y twin[K, V]) twin[K, V] {
	for range 35 {
		x.rdd = flint.MapValues(x.rdd, same)
	}
	if b.IntN(2) == 0 {
		x = b.partitionBy(x, y)
	}
	x.rdd = x.rdd.Persist(levels[b.IntN(len(levels))])
	_, err := x.rdd.Count(b.ctx)
	b.err = errors.Join(b.err, err)
	return x
}

// failFirstAttempts fails each task once, after it has read all its input.
func failFirstAttempts[T any](r flint.RDD[T]) flint.RDD[T] {
	return flint.MapPartitions(r, func(tc *flint.TaskContext, in iter.Seq[T], yield func(T) bool) error {
		in(yield)
		if tc.Attempt() == 0 && tc.StageAttempt() == 0 {
			return errors.New("a first attempt")
		}
		return nil
	})
}
