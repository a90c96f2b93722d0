package flint

import (
	"errors"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/keyed"
)

// Joined is a value from each side of a join.
type Joined[V, W any] struct {
	Left  V
	Right W
}

// Join returns a pair for every left and right value that have equal keys.
// Neither side's partitions need fit in memory, nor the values of one key.
//
// Rows come in no particular order. It takes [Partitions], and shuffles only a side that is not
// partitioned that way already: two partitioners are equal if they hash into the same number of
// partitions, or have the same ranges.
func Join[K, V, W any](left RDD[Pair[K, V]], right RDD[Pair[K, W]], opts ...Option) RDD[Pair[K, Joined[V, W]]] {
	return byKey[K]("Join", joinOp[K, V, W]{}, opts, plainPairs(left), plainPairs(right))
}

type joinOp[K, V, W any] struct{}

func (joinOp[K, V, W]) Compute(s engine.Step, yield func(Pair[K, Joined[V, W]]) bool) error {
	j := joiner[K, V, W]{step: s, both: func(k K, v V, w W) bool { return yield(KV(k, Joined[V, W]{v, w})) }}
	return j.run()
}

// joiner merges the two sides in key order. It gathers a key's left values, and streams its right ones past them.
// Every row is decoded anew, so no two share memory that can change.
type joiner[K, V, W any] struct {
	step engine.Step
	both func(K, V, W) bool

	leftCodec  *codec.Codec[V]
	rightCodec *codec.Codec[W]
	chunks     keyed.Chunks
	gatherer   *keyed.Gatherer
	lefts      keyed.Values
	taken      bool // lefts has the current key's values
}

func (j *joiner[K, V, W]) run() error {
	var leftErr, rightErr error
	j.leftCodec, leftErr = codec.For[V]()
	j.rightCodec, rightErr = codec.For[W]()
	if err := errors.Join(leftErr, rightErr); err != nil {
		return err
	}
	space := &j.step.Task.Space
	j.gatherer = keyed.NewGatherer(space)
	defer j.gatherer.Discard()
	visitor := keyed.Visitor[K]{Value: j.value, End: j.end}
	return ignoreStop(keyed.CoGroup(space, visitor, feedPairs[K, V](j.step, 0), feedPairs[K, W](j.step, 1)))
}

func (j *joiner[K, V, W]) value(key *keyed.Key[K], side int, encoded []byte) error {
	if side == 0 {
		return j.gatherer.Add(encoded)
	}
	if err := j.takeLefts(); err != nil {
		return err
	}
	return j.eachLeft(key, func(k K, v V) (bool, error) {
		w, err := keyed.DecodeValue(j.rightCodec, &j.chunks, encoded)
		return err == nil && j.both(k, v, w), err
	})
}

func (j *joiner[K, V, W]) end(*keyed.Key[K]) error {
	err := j.takeLefts()
	j.taken = false
	return err
}

func (j *joiner[K, V, W]) takeLefts() (err error) {
	if !j.taken {
		j.lefts, err = j.gatherer.Take()
		j.taken = true
	}
	return err
}

// eachLeft calls row with the key and each of its left values. It returns errStop once row returns false.
func (j *joiner[K, V, W]) eachLeft(key *keyed.Key[K], row func(K, V) (more bool, err error)) error {
	var rowErr error
	err := keyed.EachValue(j.lefts, j.leftCodec, func(v V) bool {
		var k K
		var more bool
		if k, rowErr = key.Decode(); rowErr == nil && !j.step.Task.Stopped() {
			more, rowErr = row(k, v)
		}
		if rowErr == nil {
			rowErr = stopUnless(more)
		}
		return rowErr == nil
	})
	if rowErr != nil {
		return rowErr
	}
	return err
}
