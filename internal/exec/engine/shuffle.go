package engine

import (
	"math"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/frame"
	"github.com/flint/flint/internal/data/shuffle"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
)

// IsShuffled reports whether a dependency is wide.
func (s Step) IsShuffled(dep int) bool { return s.code().Deps[dep].Parent == noParent }

// IsBroadcast reports whether every partition reads all of a wide dependency.
func (s Step) IsBroadcast(dep int) bool { return s.code().Deps[dep].Broadcast > 0 }

func (s Step) shuffleInput(dep int) shuffle.Input {
	wide := s.code().Deps[dep]
	in := shuffle.Input{Shuffle: wide.Shuffle, Maps: wide.Maps, Reducer: s.Partition, Epoch: s.Task.Epoch}
	if wide.Pin {
		in.Reducer, in.Range = 0, shuffle.MapRange{First: s.Partition, End: s.Partition + 1}
	}
	if share := s.share(); share != nil {
		in.Reducer = share.Reducer
		if share.Dep == dep {
			in.Range = shuffle.MapRange{First: share.FirstMap, End: share.EndMap}
		}
	}
	return in
}

// InputSize returns about how many bytes a dependency's partition has, or 0 if nothing is known. The answer is the same
// for every attempt: it does not rest on what happens to be cached, or on how much a map task could combine.
func (s Step) InputSize(dep int) (int64, error) {
	if !s.IsShuffled(dep) {
		estimate, partitions := s.code().Deps[dep].Estimate, int64(s.Partitions())
		return estimate/partitions + min(estimate%partitions, 1), nil
	}
	if s.IsBroadcast(dep) {
		return s.broadcastSize(dep)
	}
	size, err := s.Task.stage.engine.tracker.InputSize(s.Task.Context, s.shuffleInput(dep))
	return max(size, 1), err
}

func (s Step) broadcastSize(dep int) (size int64, err error) {
	outputs, err := s.MapOutputs(dep)
	for _, status := range outputs {
		_, bytes := status.Sizes.Small(math.MaxInt64)
		size += bytes
	}
	return max(size, 1), err
}

// MapOutputs returns the statuses of a wide dependency's maps.
func (s Step) MapOutputs(dep int) (task.MapOutputs, error) {
	return s.Task.stage.engine.tracker.AllOutputs(s.Task.Context, s.shuffleInput(dep))
}

// ReadShuffle calls visit with each record of a wide dependency, until visit returns an error.
// A record is valid during that call only.
func (s Step) ReadShuffle(dep int, visit func(key, value []byte) error) error {
	return s.ReadShuffleBatches(dep, func(records []frame.Record) (err error) {
		for i := 0; i < len(records) && err == nil && !s.Task.Stopped(); i++ {
			err = visit(records[i].Key, records[i].Value)
		}
		return err
	})
}

// ReadShuffleBatches is ReadShuffle for several records at a time.
func (s Step) ReadShuffleBatches(dep int, visit func([]frame.Record) error) error {
	in, records := s.shuffleInput(dep), make([]frame.Record, batch.MaxLen)
	if !s.IsBroadcast(dep) {
		return s.Task.readReducer(in, records, visit)
	}
	for reducer := range s.code().Deps[dep].Broadcast {
		in.Reducer = reducer
		if err := s.Task.readReducer(in, records, visit); err != nil {
			return err
		}
	}
	return nil
}

// readReducer passes one reducer's input to visit, by way of records.
func (t *Task) readReducer(in shuffle.Input, records []frame.Record, visit func([]frame.Record) error) error {
	r, err := t.stage.engine.shuffles.Reader(in, &t.Space)
	if err != nil {
		return err
	}
	defer r.Close()
	t.BeginRead(func(c *task.Counts) { c.ShuffleReadBytes += r.BytesOfOpenBlock() })
	defer t.EndRead()
	for n := r.NextBatch(records); n > 0 && !t.Stopped(); n = r.NextBatch(records) {
		if err := visit(records[:n]); err != nil {
			return err
		}
		t.Advance(n)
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
func (s Step) WriteShuffle(mapSideCombine bool, write func(*shuffle.Writer) (task.Checksum, error)) error {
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
