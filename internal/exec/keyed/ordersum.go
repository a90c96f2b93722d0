package keyed

import (
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/codec"
	"github.com/flint/flint/internal/model/task"
)

// SummingOrder returns a visitor that adds the position of each pair to a checksum, and passes the pairs on to visit.
// Their values must be decoded. A rerun with the same pairs in another order then counts as one with the same keys
// and other values, which is what an operator that keeps the first of them makes of it.
func (ks *Keys) SummingOrder(checksum *task.Checksum, values *batch.Type, visit func(*Batch) error) func(*Batch) error {
	var position uint64
	return func(b *Batch) error {
		var placed task.Checksum
		for i := range b.Len() {
			position++
			key, _ := ks.Form(b, i)
			placed.Add(task.Mix(codec.Hash(key)+position), values.Codec.Digest(b.Values.Ref(i)))
		}
		checksum.Values += placed.Pairs
		checksum.Pairs += placed.Pairs
		checksum.Floats += placed.Floats
		checksum.FloatCount += placed.FloatCount
		return visit(b)
	}
}
