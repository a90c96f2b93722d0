package flint

import (
	"errors"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/extsort"
	"github.com/flint/flint/internal/keyed"
	"github.com/flint/flint/internal/shuffle"
)

// Repartition shuffles the records into n partitions of nearly equal size, in no particular order.
// It is repeatable: a task that is run again sends each record where it went before.
func Repartition[T any](r RDD[T], n int) RDD[T] {
	return declare(declaration[T]{
		name: "Repartition", parents: []*node{r.node}, op: repartitionOp[T]{sortFirst: r.shuffled()}, wide: true,
		mistake: errors.Join(checkPartitions(n), checkRecord[T]()),
		plan: func(p *planner) error {
			p.rdd.Partitions = n
			return p.shuffle(p.parents[0], nil, nil)
		},
	})
}

// repartitionOp is both sides of the shuffle. The whole record is the key.
type repartitionOp[T any] struct{ sortFirst bool }

func (op repartitionOp[T]) Consume(s engine.Step) error {
	return s.WriteShuffle(false, func(w *shuffle.Writer) (uint64, error) {
		var checksum keyed.Checksum
		reducers, _ := s.Output()
		// Maps start evenly apart, so that their remainders do not pile up on the same reducers.
		reducer := s.Partition * max(reducers/s.Parent(0).Partitions(), 1) % reducers
		deal := func(record, _ []byte) error {
			to := reducer
			reducer = (reducer + 1) % reducers
			checksum.Add(codec.Hash(record), to)
			return w.Write(to, record, nil)
		}
		err := feedRecords[T](s, op.sortFirst)(deal)
		return uint64(checksum), err
	})
}

func (repartitionOp[T]) Compute(s engine.Step, yield func(T) bool) error {
	return yieldRecords(s, func(add func(key, value []byte) error) error { return s.ReadShuffle(0, add) }, yield)
}

func (r RDD[T]) shuffled() bool { return r.node != nil && r.node.shuffled }

// feedRecords gives the records of the step before, each encoded as a key with no value.
// After a shuffle their order may depend on when a table spilled; their sorted order does not.
func feedRecords[T any](s engine.Step, sorted bool) keyed.Feed {
	return func(add func(key, value []byte) error) error {
		c, err := codec.For[T]()
		if err != nil {
			return err
		}
		if sorted {
			sorter := extsort.New(&s.Task.Space, extsort.Order{})
			defer sorter.Close()
			if err := feedRecords[T](s, false)(sorter.Add); err != nil {
				return err
			}
			return sorter.Sorted(add)
		}
		var record []byte
		return engine.Each(s.Parent(0), func(x T) error {
			s.Enter()
			record = c.Append(record[:0], x)
			return add(record, nil)
		})
	}
}

// yieldRecords decodes the keys that walk visits as records, and passes them on.
func yieldRecords[T any](s engine.Step, walk keyed.Feed, yield func(T) bool) error {
	c, err := codec.For[T]()
	if err != nil {
		return err
	}
	var chunks keyed.Chunks
	return ignoreStop(walk(func(record, _ []byte) error {
		x, err := keyed.DecodeValue(c, &chunks, record)
		if err != nil {
			return err
		}
		return stopUnless(!s.Task.Stopped() && yield(x))
	}))
}
