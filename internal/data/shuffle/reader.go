package shuffle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/flint/flint/internal/data/frame"
	"github.com/flint/flint/internal/data/spill"
	"github.com/flint/flint/internal/model/task"
)

// FetchError is a map output that cannot be read. It is not the reading task's fault: the output is computed again.
type FetchError struct{ task.FetchFailure }

func (e *FetchError) Error() string { return e.Message }

// Input is what one reducer reads.
type Input struct {
	Shuffle, Maps int
	Reducer       int
	Range         MapRange
	Epoch         int64 // of the task's launch
}

// MapRange is the maps from First up to End. The zero value is all maps.
type MapRange struct{ First, End int }

// within returns the range's bounds in a shuffle of so many maps.
func (r MapRange) within(maps int) (first, end int) {
	if r == (MapRange{}) {
		return 0, maps
	}
	return min(r.First, maps), min(r.End, maps)
}

// source is one map output's block for the reducer. It has no pointers, since a reader has one for each map.
type source struct {
	size     int64 // rounded up
	mapIndex int32
	fetch    int32 // its place in the prefetcher's fetches, plus one; 0 unless it is fetched ahead
	mean     bool  // size is only the mean of several blocks, so this one may be larger, or empty
}

func sourcesOf(outputs task.MapOutputs, in Input) []source {
	first, end := in.Range.within(len(outputs))
	var sources []source
	for i := first; i < end; i++ {
		size, mean := outputs[i].Sizes.Lookup(in.Reducer)
		if size == 0 {
			continue
		}
		if sources == nil {
			sources = make([]source, 0, end-i)
		}
		sources = append(sources, source{size: size, mapIndex: int32(i), mean: mean})
	}
	return sources
}

// Reader reads a reducer's blocks in map order. It must be closed.
type Reader struct {
	manager          *manager
	shuffle, reducer int
	outputs          task.MapOutputs
	metrics          *task.Metrics
	ctx              context.Context
	cancel           context.CancelFunc
	prefetcher       *prefetcher

	sources []source // the first is being read, if open is set
	frames  frame.Reader
	fetched bytes.Reader // of a block that was fetched ahead
	open    io.Closer
	length  int64 // of the block, once it has been opened
	merged  bool  // the block came from a merged file
	retries int   // after network errors in the block
	damaged bool  // the block has been found corrupt once
	err     error

	copies []byte // of the records in a batch that came from earlier blocks
}

// inMemory is the closer of a block that needs none.
var inMemory io.Closer = io.NopCloser(nil)

func (m *manager) Reader(in Input, space *spill.Space) (*Reader, error) {
	table, err := m.env.Tracker.wholeTable(space.Context, in)
	if err != nil {
		return nil, err
	}
	table.grouping.Do(func() { table.groups = groupOutputs(in.Shuffle, table.outputs, m.mergeThreshold) })
	r := &Reader{
		manager: m, shuffle: in.Shuffle, reducer: in.Reducer, outputs: table.outputs, metrics: space.Metrics,
		sources: sourcesOf(table.outputs, in),
	}
	r.ctx, r.cancel = context.WithCancel(space.Context)
	r.prefetcher = m.newPrefetcher(r.ctx, space.Memory.NewAccount(), in, table, r.sources)
	return r, nil
}

// status returns that of the current block's map output.
func (r *Reader) status() *task.MapStatus { return r.outputs[r.sources[0].mapIndex] }

func (m *manager) isLocal(status *task.MapStatus) bool { return status.Executor == m.env.Self.ID }

// Next returns the next record, which is valid until the next call. At the end, or after an error, it reports false.
func (r *Reader) Next() (key, value []byte, ok bool) {
	for {
		if key, value, ok = r.frames.Next(); ok {
			r.metrics.ShuffleReadRecords++
			return key, value, true
		}
		if r.err != nil || len(r.sources) == 0 {
			return nil, nil, false
		}
		r.err = r.proceed()
	}
}

// NextBatch is Next for as many records as fit in the batch and lie in one frame, or in a row of tiny blocks.
// It returns how many those are.
func (r *Reader) NextBatch(batch []frame.Record) int {
	n := r.nextInFrame(batch)
	r.copies = r.copies[:0]
	for kept := 0; kept < n && n < len(batch) && r.isTiny() && r.keep(batch[kept:n]); {
		kept = n
		n += r.nextInFrame(batch[n:])
	}
	return n
}

// isTiny reports whether the current block costs less to copy than a batch of its own would.
func (r *Reader) isTiny() bool {
	const tinyBlock = 256
	return r.merged && r.length <= tinyBlock
}

// keep makes records outlive their frame, or reports that there is no room to.
func (r *Reader) keep(records []frame.Record) bool {
	const room = 8 << 10
	if r.copies == nil {
		r.copies = make([]byte, 0, room)
	}
	for i := range records {
		record := &records[i]
		start := len(r.copies)
		middle := start + len(record.Key)
		end := middle + len(record.Value)
		if end > room {
			return false
		}
		r.copies = append(append(r.copies, record.Key...), record.Value...)
		record.Key, record.Value = r.copies[start:middle:middle], r.copies[middle:end:end]
	}
	return true
}

func (r *Reader) nextInFrame(batch []frame.Record) int {
	var ok bool
	if batch[0].Key, batch[0].Value, ok = r.Next(); !ok {
		return 0
	}
	more := r.frames.More(batch[1:])
	r.metrics.ShuffleReadRecords += int64(more)
	return 1 + more
}

// BytesOfOpenBlock returns how much has been read of the current block. The task's metrics count a block at its end.
func (r *Reader) BytesOfOpenBlock() int64 {
	if r.open == nil {
		return 0
	}
	return r.length - r.frames.Remaining()
}

// Err returns the error that stopped Next, if any.
func (r *Reader) Err() error { return r.err }

// proceed opens the next block, or the rest of one whose reading failed.
func (r *Reader) proceed() error {
	if r.open != nil {
		err := r.frames.Err()
		if reply, ok := r.open.(*reply); ok && err == nil {
			reply.finish()
		}
		r.closeBlock()
		if err != nil {
			// Frames are checked before their records are handed out, so none is read twice.
			return r.reopen(r.length-r.frames.Remaining(), err)
		}
		r.metrics.ShuffleReadBytes += r.length
		r.prefetcher.done(r.sources[0])
		r.sources, r.retries, r.damaged = r.sources[1:], 0, false
		if len(r.sources) == 0 {
			return nil
		}
	}
	if err := r.openFirst(); err != nil {
		return r.reopen(0, err)
	}
	return nil
}

func (r *Reader) openFirst() error {
	block, ok := r.prefetcher.take(&r.sources[0], r.metrics)
	if !ok {
		return r.openAt(0)
	}
	r.length, r.open, r.merged = int64(len(block.data)), inMemory, block.merged
	r.fetched.Reset(block.data)
	r.frames.Reset(&r.fetched, r.length)
	return nil
}

// openAt opens the current block where it lies, from the given offset.
func (r *Reader) openAt(skip int64) error {
	r.merged = false
	status := r.status()
	if r.manager.isLocal(status) {
		file, block, err := r.manager.store.Open(BlockID{r.shuffle, status.Attempt, r.reducer})
		if err != nil {
			return err
		}
		if file == nil {
			return r.begin(&r.fetched, inMemory, skip, 0)
		}
		return r.begin(block.In(file, skip), file, skip, block.Length()-skip)
	}
	defer func(start time.Time) { r.metrics.FetchWait += time.Since(start) }(time.Now())
	req := request{r.shuffle, r.reducer, skip, []task.ID{status.Attempt}}
	reply, err := r.manager.send(r.ctx, status.Address, blocksRoute, req.encode())
	if err != nil {
		return err
	}
	length, err := reply.nextBlock()
	if err != nil {
		return errors.Join(err, reply.Close())
	}
	return r.begin(reply, reply, skip, length)
}

func (r *Reader) begin(block io.Reader, closer io.Closer, skip, length int64) error {
	if length < 0 || skip > 0 && skip+length != r.length || !r.sources[0].mayHave(skip+length) {
		return errors.Join(fmt.Errorf("%w: it does not have the length that it had", frame.ErrCorrupt), closer.Close())
	}
	r.length, r.open = skip+length, closer
	r.frames.Reset(block, length)
	return nil
}

// mayHave reports whether a block's length agrees with what the driver knows of it.
func (s source) mayHave(length int64) bool {
	// The driver's sizes are rounded, and stop growing far above that of the largest frame.
	return s.mean || length > 0 && (length <= 2*s.size || s.size >= frame.MaxRecord)
}

// reopen tries the current block again after err, for as long as that may help.
func (r *Reader) reopen(skip int64, err error) error {
	for err != nil && r.mayRetry(err) {
		err = r.openAt(skip)
	}
	if err == nil {
		return nil
	}
	if cause := context.Cause(r.ctx); cause != nil {
		return cause
	}
	mapIndex, status := int(r.sources[0].mapIndex), r.status()
	return &FetchError{task.FetchFailure{
		Shuffle: r.shuffle, Map: mapIndex, Attempt: status.Attempt, Executor: status.Executor,
		Message: fmt.Sprintf("reading shuffle %d, map %d, block %d from executor %s: %v",
			r.shuffle, mapIndex, r.reducer, status.Executor, err),
	}}
}

// mayRetry decides whether to ask for a block again, and waits until it is time to.
func (r *Reader) mayRetry(err error) bool {
	settings := r.manager.fetching
	switch {
	case r.ctx.Err() != nil:
		return false
	case r.merged:
		return true // the damage may be in the copy alone
	case r.manager.isLocal(r.status()), errors.Is(err, errUnavailable), errors.Is(err, syscall.ECONNREFUSED):
		return false
	case errors.Is(err, frame.ErrCorrupt):
		first := !r.damaged
		r.damaged = true
		return first
	case r.retries >= settings.retries:
		return false
	}
	r.retries++
	// The first retry is at once: after a reset, it finds out whether the executor has died.
	if r.retries > 1 {
		select {
		case <-time.After(settings.retryWait):
		case <-r.ctx.Done():
			return false
		}
	}
	return true
}

func (r *Reader) closeBlock() {
	if r.open != nil {
		_ = r.open.Close() // it was only read
		r.open = nil
	}
}

// Close ends the fetches that are under way and gives back their memory.
func (r *Reader) Close() {
	r.closeBlock()
	r.cancel()
	r.prefetcher.running.Wait()
	r.prefetcher.account.Release()
}
