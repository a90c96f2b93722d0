package keyed

import (
	"bytes"
	"encoding/binary"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/codec"
	"github.com/flint/flint/internal/data/spill"
	"github.com/flint/flint/internal/exec/extsort"
	"github.com/flint/flint/internal/exec/loops"
)

// ValueOrder is the order of the values within a group.
type ValueOrder struct {
	SortKey    reflect.Type
	By         loops.Folder // makes the sort key of a value
	Descending bool
}

// GroupSorted is CoGroup for one input, with each key's values in the given order, and ties in that of their coming.
// The keys come in an order that depends on the keys alone.
//
// The sorter's key is the length of the group's key, that key, and the value's sort key. Without the length,
// the values of the key "a" could fall among those of "ab".
func GroupSorted(space *spill.Space, visit Visitor, input *Input, order ValueOrder) error {
	sorter := extsort.New(space, extsort.Order{Descending: order.Descending})
	defer sorter.Close()
	if err := order.feed(sorter, input); err != nil {
		return err
	}
	g := grouper{visit: visit, groups: make([]Values, 1), gatherers: []*Gatherer{NewGatherer(space)}}
	err := sorter.Sorted(func(both, value []byte) error {
		length, n := binary.Uvarint(both)
		key := both[n : n+int(length)]
		detail, encoded := input.CutDetail(value)
		if !g.started || !bytes.Equal(key, g.key) {
			if err := g.endKey(); err != nil {
				return err
			}
			g.key = append(g.key[:0], key...)
			g.detail = append(g.detail[:0], detail...)
			g.started = true
		}
		return g.gatherers[0].Add(encoded)
	})
	if err != nil {
		return err
	}
	return g.endKey()
}

// feed works out the sort keys on the reduce side, so that they need not be shuffled.
func (order ValueOrder) feed(sorter *extsort.Sorter, input *Input) error {
	sortKeys, err := codec.KeyOf(order.SortKey)
	if err != nil {
		return err
	}
	decoded, sortKey := input.Values.New(), batch.TypeOf(order.SortKey).New()
	var both []byte
	return input.Feed(func(key, value []byte) error {
		input.Values.Clear(batch.One(decoded))
		if err := input.DecodeValue(decoded, value); err != nil {
			return err
		}
		loops.FoldOne(order.By, sortKey, decoded)
		both = binary.AppendUvarint(both[:0], uint64(len(key)))
		both = append(both, key...)
		both = sortKeys.Append(both, sortKey)
		return sorter.Add(both, value)
	})
}
