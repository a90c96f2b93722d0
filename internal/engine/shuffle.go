package engine

import (
	"github.com/flint/flint/internal/frame"
	"github.com/flint/flint/internal/lineage"
	"github.com/flint/flint/internal/shuffle"
)

// IsShuffled reports whether a dependency is wide.
func (s Step) IsShuffled(dep int) bool { return s.code().Deps[dep].Parent == noParent }

// Share is one task's part of a reducer that is divided among several: some of the maps of one
// dependency, and all of the other's.
type Share struct {
	Reducer int
	Dep     int
	Maps    shuffle.MapRange
}

func (s Step) shuffleInput(dep int) shuffle.Input {
	wide := s.code().Deps[dep]
	in := shuffle.Input{Shuffle: wide.Shuffle, Maps: wide.Maps, Reducer: s.Partition, Epoch: s.Task.Epoch}
	if s.Share != nil {
		if in.Reducer = s.Share.Reducer; s.Share.Dep == dep {
			in.Range = s.Share.Maps
		}
	}
	return in
}

// InputSize estimates the bytes that a dependency's partition is made from, by the nearest cached
// block or shuffle. It reports false if there is none.
func (s Step) InputSize(dep int) (bytes int64, known bool) {
	e := s.Task.stage.engine
	for !s.IsShuffled(dep) {
		s, dep = s.Parent(dep), 0
		if size, ok := e.cache.Size(s.block()); ok {
			return size, true
		}
		// A step with a split may read other partitions than its own.
		if len(s.code().Deps) != 1 || s.Split() != nil {
			return 0, false
		}
	}
	size, err := e.tracker.InputSize(s.Task.Context, s.shuffleInput(dep))
	return size, err == nil
}

// ReadShuffle calls visit with each record of a wide dependency, until visit returns an error.
// A record is valid during that call only.
func (s Step) ReadShuffle(dep int, visit func(key, value []byte) error) error {
	return s.ReadShuffleBatches(dep, func(batch []frame.Record) (err error) {
		for i := 0; i < len(batch) && err == nil && !s.Task.Stopped(); i++ {
			err = visit(batch[i].Key, batch[i].Value)
		}
		return err
	})
}

// BatchSize is the most records in a batch.
const BatchSize = 64

// ReadShuffleBatches is ReadShuffle for several records at a time.
func (s Step) ReadShuffleBatches(dep int, visit func([]frame.Record) error) error {
	t := s.Task
	r, err := t.stage.engine.shuffles.Reader(s.shuffleInput(dep), &t.Space)
	if err != nil {
		return err
	}
	defer r.Close()
	batch := make([]frame.Record, BatchSize)
	for n := r.NextBatch(batch); n > 0 && !t.Stopped(); n = r.NextBatch(batch) {
		if err := visit(batch[:n]); err != nil {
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
	t.outcome.MapStatus, err = w.Commit(checksum + t.checksum)
	return err
}

// AddToChecksum makes a hash part of the checksum of the task's map output, if it has one.
func (t *Task) AddToChecksum(hash uint64) { t.checksum += hash }
