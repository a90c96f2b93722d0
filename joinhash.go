package flint

import (
	"errors"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/hashjoin"
	"github.com/flint/flint/internal/keyed"
)

// joinRows is what a kind of join does with each kind of row. A nil func drops such rows,
// and one that returns false wants no more. No two rows share memory that can change.
type joinRows[K, V, W any] struct {
	both      func(K, V, W) bool
	onlyLeft  func(K, V) bool
	onlyRight func(K, W) bool
}

// runJoin joins a step's two dependencies. It holds the smaller, or else the right one, in a hash table.
func runJoin[K, V, W any](s engine.Step, rows joinRows[K, V, W]) error {
	if s.Split() != nil {
		share, err := splitOf[engine.Share](s)
		if err != nil {
			return err
		}
		s.Share = &share
	}
	leftSize, leftKnown := s.InputSize(0)
	rightSize, rightKnown := s.InputSize(1)
	if leftKnown && rightKnown && leftSize < rightSize {
		return joinHolding(s, 0, leftSize, rows)
	}
	flipped := joinRows[K, W, V]{onlyLeft: rows.onlyRight, onlyRight: rows.onlyLeft}
	if rows.both != nil {
		flipped.both = func(k K, w W, v V) bool { return rows.both(k, v, w) }
	}
	return joinHolding(s, 1, rightSize, flipped)
}

// hashJoiner streams the right side past a table of the left.
type hashJoiner[K, V, W any] struct {
	joinRows[K, V, W]
	step   engine.Step
	table  *hashjoin.Table
	lefts  *keyed.Pairs[K, V]
	rights *keyed.Pairs[K, W]
}

// joinHolding takes the dependency held, of about so many bytes, as the left side.
// If that does not fit in memory, both sides are sorted and merged instead.
func joinHolding[K, V, W any](s engine.Step, held int, size int64, rows joinRows[K, V, W]) error {
	lefts, leftErr := keyed.NewPairs[K, V]()
	rights, rightErr := keyed.NewPairs[K, W]()
	if err := errors.Join(leftErr, rightErr); err != nil {
		return err
	}
	table, sorted := hashjoin.New(s.Task.Memory), keyed.NewCoGrouper(&s.Task.Space)
	defer table.Close()
	defer sorted.Close()

	fits, sortLeft := !s.IsShuffled(held) || size < table.Room(), sorted.Input(0)
	err := feedPairs[K, V](s, held)(func(key, value []byte) error {
		if fits {
			if table.Add(key, value) {
				return nil
			}
			fits = false
			defer table.Close()
			if err := table.Each(sortLeft); err != nil {
				return err
			}
		}
		return sortLeft(key, value)
	})
	if err != nil {
		return err
	}
	if !fits {
		if err := feedPairs[K, W](s, 1-held)(sorted.Input(1)); err != nil {
			return err
		}
		return ignoreStop(mergeJoin(s, sorted, rows, lefts.Values, rights.Values))
	}
	table.Seal()
	j := hashJoiner[K, V, W]{joinRows: rows, step: s, table: table, lefts: lefts, rights: rights}
	return ignoreStop(j.run(1 - held))
}

func (j *hashJoiner[K, V, W]) run(streamed int) (err error) {
	if j.step.IsShuffled(streamed) {
		err = j.step.ReadShuffle(streamed, j.probeRecord)
	} else {
		pairs, _ := codec.For[Pair[K, W]]()
		shareable := pairs != nil && !pairs.Mutable()
		err = engine.Each(j.step.Parent(streamed), func(p Pair[K, W]) error { return j.probePair(p, shareable) })
	}
	if err != nil || j.onlyLeft == nil {
		return err
	}
	return j.table.Unmatched(func(key, value []byte) error {
		k, v, err := j.lefts.DecodePair(key, value)
		if err != nil {
			return err
		}
		return stopUnless(!j.step.Task.Stopped() && j.onlyLeft(k, v))
	})
}

// probeRecord gives the rows of an encoded right record, which it decodes anew for each.
func (j *hashJoiner[K, V, W]) probeRecord(key, value []byte) error {
	row, wanted := j.find(key)
	for wanted {
		k, w, err := j.rights.DecodePair(key, value)
		if err == nil {
			row, err = j.emit(row, k, w)
		}
		if err != nil {
			return err
		}
		wanted = row != 0
	}
	return nil
}

// probePair gives the rows of a right pair from the step before. That needs no encoding, unless several rows would share it.
func (j *hashJoiner[K, V, W]) probePair(p Pair[K, W], shareable bool) (err error) {
	j.step.Enter()
	row, wanted := j.find(j.rights.Encode(p.Key))
	if wanted && row != 0 && !shareable {
		if _, next := j.table.Value(row); next != 0 {
			return j.probeRecord(j.rights.EncodePair(p.Key, p.Value))
		}
	}
	for wanted && err == nil {
		row, err = j.emit(row, p.Key, p.Value)
		wanted = row != 0
	}
	return err
}

// find returns a key's first left row, if any, and whether a right record with that key gives any row.
func (j *hashJoiner[K, V, W]) find(key []byte) (row hashjoin.Row, wanted bool) {
	if row = j.table.Find(key); row == 0 {
		return 0, j.onlyRight != nil
	}
	if j.onlyLeft != nil {
		j.table.Match(row)
	}
	return row, j.both != nil
}

// emit joins a right value with a left row, or with none, and returns the next.
func (j *hashJoiner[K, V, W]) emit(row hashjoin.Row, k K, w W) (hashjoin.Row, error) {
	if row == 0 {
		return 0, stopUnless(j.onlyRight(k, w))
	}
	value, next := j.table.Value(row)
	v, err := j.lefts.DecodeValue(value)
	if err != nil {
		return 0, err
	}
	return next, stopUnless(!j.step.Task.Stopped() && j.both(k, v, w))
}
