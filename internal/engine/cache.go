package engine

import (
	"errors"
	"unsafe"

	"github.com/flint/flint/internal/block"
	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/lineage"
	"github.com/flint/flint/internal/task"
)

var errEnough = errors.New("no more records are wanted")

func (s Step) block() task.Block { return task.Block{RDD: s.code().RDD, Partition: s.Partition} }

// readCached reads a persisted partition from this executor or another, or else computes and stores it.
func readCached[T any](s Step, yield func(T) bool) error {
	c, err := codec.For[T]()
	if err != nil {
		return err
	}
	level := s.code().Level
	r, b, err := s.Task.stage.engine.cache.GetOrClaim(s.Task.Context, s.block(), level)
	if err != nil {
		return err
	}
	if r == nil {
		defer b.Close()
		if r = s.fetchBlock(); r == nil {
			f := filler[T]{step: s, codec: c, builder: b, yield: yield, spills: level.Has(lineage.OnDisk)}
			if level.Has(lineage.InMemory) && !level.Has(lineage.Serialized) {
				f.objects = &objects[T]{codec: c}
				b.SetObjects(f.objects)
			}
			return ignoreEnough(f.run())
		}
		b.Close()
	}
	s.Task.Metrics.InputBytes += r.Size()
	return ignoreEnough(replay(s, r, c, &s.Task.Metrics.InputRecords, yield))
}

func ignoreEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// Lends reports whether the record that the step is passing on is the cache's own, and so will never change.
func (s Step) Lends() bool { return s.Task.lending == s.node }

// replay passes a block's records to yield, counts them, and closes the block.
func replay[T any](s Step, r *block.Reader, c *codec.Codec[T], count *int64, yield func(T) bool) error {
	defer r.Close()
	held, ok := r.Objects().(*objects[T])
	if !ok {
		return r.Records(func(_, encoded []byte) error {
			x, _, err := c.Decode(encoded)
			if *count++; err == nil && (s.Task.Stopped() || !yield(x)) {
				return errEnough
			}
			return err
		})
	}
	defer func(former int) { s.Task.lending = former }(s.Task.lending)
	s.Task.lending = s.node
	for _, chunk := range held.chunks {
		*count += int64(len(chunk))
		for _, x := range chunk {
			if s.Task.Stopped() || !yield(x) {
				return errEnough
			}
		}
	}
	return nil
}

// objects is a partition as Go values. Chunks spare it the copying and the slack of one growing slice.
type objects[T any] struct {
	codec  *codec.Codec[T]
	chunks [][]T
	slab   codec.Slab
}

// add appends a copy of x, which pins no read buffer and shares nothing with its maker. It returns the memory that took.
func (o *objects[T]) add(x T) (bytes int) {
	const maxChunk = 32 << 10
	last := len(o.chunks) - 1
	if last < 0 || len(o.chunks[last]) == cap(o.chunks[last]) {
		size := max(int(unsafe.Sizeof(x)), 1)
		n := max(min(8<<min(len(o.chunks), 12), maxChunk/size), 1)
		o.chunks, last, bytes = append(o.chunks, make([]T, 0, n)), last+1, n*size
	}
	if !o.codec.Flat() {
		x = o.codec.CloneInto(&o.slab, x)
		// The allocator and the slab both leave gaps.
		size := o.codec.Size(x)
		bytes += size + size/8 + 8
	}
	o.chunks[last] = append(o.chunks[last], x)
	return bytes
}

func (o *objects[T]) Encode(write func(key, value []byte) error) error {
	var encoded []byte
	for _, chunk := range o.chunks {
		for _, x := range chunk {
			encoded = o.codec.Append(encoded[:0], x)
			if err := write(nil, encoded); err != nil {
				return err
			}
		}
	}
	return nil
}

// filler computes a partition into the cache, and then reads it from there.
// One that outgrows memory, and may not go to disk, streams through uncached.
type filler[T any] struct {
	step    Step
	codec   *codec.Codec[T]
	builder *block.Builder
	yield   func(T) bool
	spills  bool

	objects   *objects[T] // nil while records are encoded
	encoded   []byte
	streaming bool
	replayed  int64
}

func (f *filler[T]) run() error {
	var addErr error
	err := compute(f.step, func(x T) bool {
		if f.streaming {
			return f.yield(x)
		}
		f.step.Enter()
		addErr = f.add(x)
		return addErr == nil
	})
	if addErr != nil {
		return addErr
	}
	if err != nil || f.streaming {
		return err
	}
	t := f.step.Task
	r, err := f.builder.Commit(t.Context)
	if err != nil {
		return err
	}
	if r.Stored {
		t.cached = append(t.cached, f.step.block())
		f.step.replicate(r)
	}
	return replay(f.step, r, f.codec, &f.replayed, f.yield)
}

func (f *filler[T]) add(x T) error {
	if f.objects == nil {
		f.encoded = f.codec.Append(f.encoded[:0], x)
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
	f.streaming = true
	return replay(f.step, r, f.codec, &f.replayed, f.yield)
}
