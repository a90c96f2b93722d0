package flint

import (
	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/keyed"
)

// mergeJoiner reads both sides in key order. It gathers a key's left values, on disk if they are many,
// and streams its right ones past them.
type mergeJoiner[K, V, W any] struct {
	joinRows[K, V, W]
	step       engine.Step
	leftCodec  *codec.Codec[V]
	rightCodec *codec.Codec[W]
	chunks     keyed.Chunks
	gatherer   *keyed.Gatherer

	lefts    keyed.Values
	hasRight bool // the current key has a right value, so lefts is complete
}

func mergeJoin[K, V, W any](s engine.Step, sorted *keyed.CoGrouper, rows joinRows[K, V, W], left *codec.Codec[V], right *codec.Codec[W]) error {
	j := mergeJoiner[K, V, W]{joinRows: rows, step: s, leftCodec: left, rightCodec: right, gatherer: keyed.NewGatherer(&s.Task.Space)}
	defer j.gatherer.Discard()
	return keyed.Visit(sorted, keyed.Visitor[K]{Value: j.value, End: j.end})
}

func (j *mergeJoiner[K, V, W]) value(key *keyed.Key[K], side int, encoded []byte) (err error) {
	if side == 0 {
		return j.gatherer.Add(encoded)
	}
	if !j.hasRight {
		j.hasRight = true
		if j.lefts, err = j.gatherer.Take(); err != nil {
			return err
		}
	}
	withRight := func(row func(W) bool) error {
		w, err := keyed.DecodeValue(j.rightCodec, &j.chunks, encoded)
		if err != nil {
			return err
		}
		return stopUnless(!j.step.Task.Stopped() && row(w))
	}
	switch {
	case j.lefts.Len() > 0 && j.both != nil:
		return j.eachLeft(key, func(k K, v V) error { return withRight(func(w W) bool { return j.both(k, v, w) }) })
	case j.lefts.Len() == 0 && j.onlyRight != nil:
		k, err := key.Decode()
		if err != nil {
			return err
		}
		return withRight(func(w W) bool { return j.onlyRight(k, w) })
	}
	return nil
}

func (j *mergeJoiner[K, V, W]) end(key *keyed.Key[K]) (err error) {
	if j.hasRight {
		j.hasRight = false
		return nil
	}
	if j.lefts, err = j.gatherer.Take(); err != nil || j.onlyLeft == nil {
		return err
	}
	return j.eachLeft(key, func(k K, v V) error { return stopUnless(!j.step.Task.Stopped() && j.onlyLeft(k, v)) })
}

// eachLeft calls row with the key and each of its left values, until that returns an error.
func (j *mergeJoiner[K, V, W]) eachLeft(key *keyed.Key[K], row func(K, V) error) error {
	var rowErr error
	err := keyed.EachValue(j.lefts, j.leftCodec, func(v V) bool {
		var k K
		if k, rowErr = key.Decode(); rowErr == nil {
			rowErr = row(k, v)
		}
		return rowErr == nil
	})
	if rowErr != nil {
		return rowErr
	}
	return err
}
