package combine

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/frame"
	"github.com/flint/flint/internal/spill"
)

const (
	buckets      = 16
	bucketBuffer = frame.Size / 4
)

// Aggregate has feed fill a table, and then emits each key once. If the keys do not fit, they are
// divided by hash into buckets on disk, and each bucket is aggregated in its turn.
// A key's combiners are merged in the order in which they were made.
func Aggregate[V, C any](space *spill.Space, funcs Funcs[V, C], seed uint64, feed func(*Table[V, C]) error, emit Emit[C]) error {
	overflow := &overflow[C]{space: space, combiners: funcs.Combiners, seed: NextSeed(seed)}
	defer func() { overflow.file.Discard() }()
	table := NewTable(space, funcs, seed, overflow.write)
	defer table.Close()

	if err := feed(table); err != nil {
		return err
	}
	if err := table.flush(); err != nil {
		return err
	}
	if !table.spilled {
		return table.walk(emit)
	}
	if err := table.Drain(); err != nil {
		return err
	}
	table.Close()
	return overflow.aggregate(funcs.Merging(), emit)
}

// Merging returns the funcs of a table whose values are combiners already.
func (f Funcs[V, C]) Merging() Funcs[C, C] {
	return Funcs[C, C]{Create: func(c C) C { return c }, Add: f.Merge, Merge: f.Merge, Values: f.Combiners, Combiners: f.Combiners}
}

// NextSeed derives a seed that has nothing in common with the given one.
func NextSeed(seed uint64) uint64 { return xxh3.HashSeed(nil, seed) }

// overflow is the buckets of one aggregation. A record's value is the key's detail, after its length, and the combiner.
type overflow[C any] struct {
	space     *spill.Space
	combiners *codec.Codec[C]
	seed      uint64

	file    *spill.File
	blocks  [buckets]frame.Extents
	writers [buckets]*frame.Writer
	value   []byte
}

func (o *overflow[C]) write(key, detail []byte, c C) (err error) {
	if o.file == nil {
		if o.file, err = o.space.NewFile(); err != nil {
			return err
		}
		for i := range o.writers {
			o.writers[i] = o.file.NewWriter(&o.blocks[i], bucketBuffer)
		}
	}
	o.value = append(binary.AppendUvarint(o.value[:0], uint64(len(detail))), detail...)
	o.value = o.combiners.Append(o.value, c)
	bucket, _ := bits.Mul64(xxh3.HashSeed(key, o.seed), buckets)
	return o.writers[bucket].Write(key, o.value)
}

func (o *overflow[C]) aggregate(funcs Funcs[C, C], emit Emit[C]) error {
	for i, w := range o.writers {
		if err := w.Flush(); err != nil {
			return err
		}
		o.writers[i] = nil
	}
	if err := o.file.Flush(); err != nil {
		return err
	}
	for _, block := range o.blocks {
		if len(block) == 0 {
			continue
		}
		feed := func(t *Table[C, C]) error { return o.read(block, t) }
		if err := Aggregate(o.space, funcs, NextSeed(o.seed), feed, emit); err != nil {
			return err
		}
	}
	return nil
}

func (o *overflow[C]) read(block frame.Extents, into *Table[C, C]) error {
	var r frame.Reader
	o.file.Open(&r, block)
	for key, value, ok := r.Next(); ok; key, value, ok = r.Next() {
		detailLen, n := binary.Uvarint(value)
		detail, encoded := value[n:n+int(detailLen)], value[n+int(detailLen):]
		c, _, err := o.combiners.Decode(encoded)
		if err != nil {
			return err
		}
		if err := into.Add(key, detail, c); err != nil {
			return err
		}
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("reading a spill: %w", err)
	}
	return nil
}
