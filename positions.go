package flint

import (
	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
)

// toShuffle returns the node that an operator by key should shuffle in r's place.
//
// A map output's checksum covers only its keys. But a zip after a shuffle can give the same keys to other
// rows in a rerun, and readers of both outputs would lose some rows and double others. So there the values count too.
func toShuffle[K, V any](r RDD[Pair[K, V]]) *node {
	if r.node == nil || !r.node.unsteady {
		return r.node
	}
	return recordwise("checksum", r, checksumOp[K, V]{}, keysKept).node
}

type checksumOp[K, V any] struct{}

func (checksumOp[K, V]) Compute(s engine.Step, yield func(Pair[K, V]) bool) error {
	pairs, _ := codec.For[Pair[K, V]]()
	if pairs == nil {
		// Values that only a combiner can read cannot be compared, so each rerun counts as different.
		s.Task.AddToChecksum(uint64(s.Task.ID) + 1)
		return engine.Read(s.Parent(0), yield)
	}
	var encoded []byte
	return engine.Read(s.Parent(0), func(p Pair[K, V]) bool {
		s.Enter()
		encoded = pairs.Append(encoded[:0], p)
		s.Task.AddToChecksum(codec.Hash(encoded))
		return yield(p)
	})
}
