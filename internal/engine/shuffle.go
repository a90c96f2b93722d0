package engine

import (
	"github.com/flint/flint/internal/lineage"
	"github.com/flint/flint/internal/shuffle"
)

// IsShuffled reports whether a dependency is wide.
func (s Step) IsShuffled(dep int) bool { return s.code().Deps[dep].Parent == noParent }

// FollowsShuffle reports whether any step of the stage reads a shuffle.
func (s Step) FollowsShuffle() bool {
	for _, n := range s.Task.stage.nodes {
		for _, dep := range n.Deps {
			if dep.Parent == noParent {
				return true
			}
		}
	}
	return false
}

// ReadShuffle calls visit with each record of a wide dependency, until visit returns an error.
// A record is valid during that call only.
func (s Step) ReadShuffle(dep int, visit func(key, value []byte) error) error {
	t, wide := s.Task, s.code().Deps[dep]
	r, err := t.stage.engine.shuffles.Reader(shuffle.Input{Shuffle: wide.Shuffle, Maps: wide.Maps, Reducer: s.Partition, Epoch: t.Epoch}, &t.Space)
	if err != nil {
		return err
	}
	defer r.Close()
	for key, value, ok := r.Next(); ok && !t.Stopped(); key, value, ok = r.Next() {
		if err := visit(key, value); err != nil {
			return err
		}
	}
	if err := r.Err(); err != nil {
		return err
	}
	return t.Err()
}

// Output describes the shuffle that a map task writes.
func (s Step) Output() (reducers int, partitioner *lineage.Partitioner) {
	return s.Task.stage.output.Reducers, s.Task.stage.output.Partitioner
}

// WriteShuffle has write fill the map task's output, and commits it with the checksum that write returns.
func (s Step) WriteShuffle(mapSideCombine bool, write func(*shuffle.Writer) (checksum uint64, err error)) error {
	t := s.Task
	shuffles, output := t.stage.engine.shuffles, t.stage.output
	w, err := shuffles.Writer(shuffles.Register(output.ID, output.Reducers, mapSideCombine), t.ID, &t.Space)
	if err != nil {
		return err
	}
	defer w.Close()
	checksum, err := write(w)
	if err != nil {
		return err
	}
	t.outcome.MapStatus, err = w.Commit(checksum)
	return err
}
