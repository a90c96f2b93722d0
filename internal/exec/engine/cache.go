package engine

import (
	"errors"
	"fmt"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/cache"
	"github.com/flint/flint/internal/data/codec"
	"github.com/flint/flint/internal/data/shuffle"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
)

func (s Step) block() task.Block { return task.Block{RDD: s.code().RDD, Partition: s.Partition} }

// readCached reads a persisted partition from this executor or another, or else computes and stores it.
func (s Step) readCached(yield Yield) error {
	r, err := s.openCached(yield)
	if r == nil {
		return err
	}
	defer r.Close()
	return s.readBlock(r, yield)
}

// openCached returns a persisted partition, which the caller must close.
// If that proves too large to keep, it returns none, and has passed the records to yield instead.
func (s Step) openCached(yield Yield) (*cache.Reader, error) {
	if err := s.Type().Refusal; err != nil {
		return nil, err
	}
	r, b, err := s.findBlock()
	if b == nil {
		return r, err
	}
	defer b.Close()
	level := s.code().Level
	f := filler{step: s, builder: b, yield: yield, spills: level.Has(lineage.OnDisk)}
	if level.Has(lineage.InMemory) && !level.Has(lineage.Serialized) {
		f.objects = &objects{typ: s.Type()}
		b.SetObjects(f.objects)
	}
	return f.run()
}

// findBlock returns the step's partition from this executor or another, or else a builder for it.
func (s Step) findBlock() (*cache.Reader, *cache.Builder, error) {
	r, b, err := s.Task.stage.engine.cache.GetOrClaim(s.Task.Context, s.block(), s.code().Level)
	if b == nil {
		return r, nil, err
	}
	r = s.fetchBlock()
	if r == nil && !s.code().CacheOnly {
		return nil, b, nil
	}
	b.Close()
	if r == nil {
		message := fmt.Sprintf("partition %d of %s is no longer cached", s.Partition, s.code().label())
		return nil, nil, &shuffle.FetchError{FetchFailure: task.FetchFailure{Shuffle: task.NoShuffle, Message: message}}
	}
	return r, nil, nil
}

// readBlock passes the records of a cached partition to yield. Unless this task has just made it, they count as input.
func (s Step) readBlock(r *cache.Reader, yield Yield) error {
	count := new(int64)
	if !r.Built {
		s.Task.Metrics.InputBytes += r.Size()
		count, yield = &s.Task.Metrics.InputRecords, s.Task.Advancing(yield)
	}
	return s.replay(r, count, yield)
}

var errNotAccepted = errors.New("the driver has given up on this attempt")

// accumulateBlock sends the driver what computing the step's partition has added to accumulators. That must come
// before the block is stored: whoever finds it there adds nothing, and this attempt may yet fail or lose to a copy.
func (s Step) accumulateBlock(updates []Update) error {
	if len(updates) == 0 {
		return nil
	}
	t := s.Task
	accepted, err := t.stage.engine.env.Driver.AccumulateBlock(t.Context, t.ID, s.block(), encodeUpdates(updates))
	if err == nil && !accepted {
		return errNotAccepted
	}
	return err
}

// replay passes a block's records to yield, and counts them.
func (s Step) replay(r *cache.Reader, count *int64, yield Yield) error {
	t := s.Type()
	if held, ok := r.Objects().(*objects); ok {
		for _, chunk := range held.chunks {
			for start := 0; start < chunk.Len; start += t.BatchLen {
				b := chunk.Range(start, min(start+t.BatchLen, chunk.Len))
				*count += int64(b.Len)
				if err := s.Emit(yield, b); err != nil {
					return err
				}
			}
		}
		return nil
	}
	out := s.OwnRecords(yield)
	err := r.Records(func(_, encoded []byte) error {
		if _, err := t.Codec.Decode(out.NextZero(), encoded); err != nil {
			return err
		}
		*count++
		return out.Add(len(encoded))
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// objects is a partition as Go values. Chunks spare it the copying and the slack of one growing array.
type objects struct {
	typ    *batch.Type
	chunks []batch.Batch
	room   int // in the last chunk
	slab   codec.Slab
}

// add appends a copy of a record, which pins no read buffer and shares nothing with its maker.
// It returns the memory that took.
func (o *objects) add(record batch.Ref) (bytes int) {
	const maxChunk = 32 << 10
	if o.room == 0 {
		size := max(int(o.typ.Size), 1)
		o.room = max(min(8<<min(len(o.chunks), 12), maxChunk/size), 1)
		o.chunks = append(o.chunks, o.typ.NewArray(o.room).Range(0, 0))
		bytes = o.room * size
	}
	chunk := &o.chunks[len(o.chunks)-1]
	kept := chunk.Ref(chunk.Len)
	o.typ.Set(kept, record)
	if c := o.typ.Codec; !c.Flat() {
		c.Detach(kept, &o.slab)
		// The allocator and the slab both leave gaps.
		size := c.Size(kept)
		bytes += size + size/8 + 8
	}
	chunk.Len++
	o.room--
	return bytes
}

func (o *objects) Encode(write func(key, value []byte) error) error {
	var encoded []byte
	for _, chunk := range o.chunks {
		for i := range chunk.Len {
			encoded = o.typ.Codec.Append(encoded[:0], chunk.Ref(i))
			if err := write(nil, encoded); err != nil {
				return err
			}
		}
	}
	return nil
}

// filler computes a partition into the cache, and then reads it from there.
// One that outgrows memory, and may not go to disk, streams through uncached.
type filler struct {
	step    Step
	builder *cache.Builder
	yield   Yield
	spills  bool

	objects   *objects // nil while records are encoded
	encoded   []byte
	streaming bool
}

func (f *filler) run() (*cache.Reader, error) {
	s, own := f.step, f.step.inNewScope().Eagerly()
	defer own.scope.close()
	err := own.compute(func(b batch.Batch) error {
		s.Enter()
		for i := range b.Len {
			if f.streaming {
				return f.yield(b.Range(i, b.Len))
			}
			if err := f.add(b.Ref(i)); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, task.ErrStop) {
		s.scope.adopt(own.scope.finish()) // part of a partition counts as it would if it were not persisted
	}
	if err != nil {
		return nil, err
	}
	updates := own.scope.finish()
	if err := s.accumulateBlock(updates); err != nil {
		return nil, err
	}
	var r *cache.Reader
	if !f.streaming {
		if r, err = f.builder.Commit(s.Task.Context); err != nil {
			return nil, err
		}
	}
	if len(updates) > 0 && f.builder.Full() {
		s.Task.stage.engine.cache.NoteUnkept(s.block())
	}
	if f.streaming {
		return nil, nil
	}
	r.Built = true
	if r.Stored {
		s.replicate(r)
	}
	return r, nil
}

func (f *filler) add(x batch.Ref) error {
	if f.objects == nil {
		f.encoded = f.step.Type().Codec.Append(f.encoded[:0], x)
		if err := f.builder.Write(nil, f.encoded); err != nil || !f.builder.Full() {
			return err
		}
	} else if bytes := f.objects.add(x); bytes == 0 || f.builder.Grow(int64(bytes)) {
		return nil
	}
	if f.objects = nil; f.spills {
		return f.builder.ToDisk()
	}
	r, err := f.builder.Abandon()
	if err != nil {
		return err
	}
	defer r.Close()
	f.streaming = true
	return f.step.replay(r, new(int64), f.yield)
}
