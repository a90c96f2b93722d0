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
		name: "Repartition", parents: []*node{r.node}, op: repartitionOp[T]{},
		mistake: errors.Join(checkPartitions(n), checkRecord[T]()),
		plan: func(p *planner) error {
			p.rdd.Partitions = n
			p.shuffle(p.parents[0], nil, p.operator)
			return nil
		},
	})
}

// repartitionOp is both sides of the shuffle. The whole record is the key.
type repartitionOp[T any] struct{}

func (repartitionOp[T]) Consume(s engine.Step) error {
	c, err := codec.For[T]()
	if err != nil {
		return err
	}
	feed := func(add func(key, value []byte) error) error {
		var record []byte
		return engine.Each(s.Parent(0), func(x T) error {
			s.Enter()
			record = c.Append(record[:0], x)
			return add(record, nil)
		})
	}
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
		if !s.FollowsShuffle() {
			err := feed(deal)
			return uint64(checksum), err
		}
		// After a shuffle, the order of records may depend on when a table spilled. Their sorted order does not.
		sorter := extsort.New(&s.Task.Space, extsort.Order{})
		defer sorter.Close()
		err := feed(sorter.Add)
		if err == nil {
			err = sorter.Sorted(deal)
		}
		return uint64(checksum), err
	})
}

func (repartitionOp[T]) Compute(s engine.Step, yield func(T) bool) error {
	c, err := codec.For[T]()
	if err != nil {
		return err
	}
	var chunks keyed.Chunks
	return ignoreStop(s.ReadShuffle(0, func(record, _ []byte) error {
		x, err := keyed.DecodeValue(c, &chunks, record)
		if err != nil {
			return err
		}
		return stopUnless(yield(x))
	}))
}
