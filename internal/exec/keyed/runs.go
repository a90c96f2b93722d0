package keyed

import (
	"slices"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/shuffle"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/model/task"
)

// A pair whose key is one word and whose value has only numbers is never encoded. It stays a row of words,
// and a shuffle's record is a run of such rows for one reducer, packed by batch.PackWords.
const (
	longestRawValue = 15 * 8
	// A map task stages rows until each reducer may have a fair run, as long as they stay in the processor's cache.
	leastStagedRows = 2048
	stagedEach      = 32
	mostStagedWords = 64 << 10
)

// FixedWidth reports whether the pairs are shuffled in runs.
func (ps *Pairs) FixedWidth() bool {
	return ps.Codec.IsWord() && ps.Values.Codec.Raw() && ps.Values.Size <= longestRawValue
}

func (ps *Pairs) rowWords() int { return 1 + int(ps.Values.Size+7)/8 }

// rowColumns returns the keys and values of rows of so many words.
func rowColumns(rows []uint64, width int) Batch {
	return Batch{Keys: batch.WordColumn(rows, width, 0), Values: batch.WordColumn(rows, width, min(1, width-1))}
}

// runWriter sorts rows by reducer, and writes them in runs.
type runWriter struct {
	writer  *shuffle.Writer
	metrics *task.Metrics
	pairs   *Pairs
	width   int
	limit   int // of the rows that wait

	rows     []uint64
	reducers []uint32
	ends     []uint32 // of each reducer's rows in order
	order    []uint32
	run      []byte
}

func newRunWriter(w *shuffle.Writer, metrics *task.Metrics, pairs *Pairs, reducers int) *runWriter {
	width := pairs.rowWords()
	limit := min(max(leastStagedRows, stagedEach*reducers), mostStagedWords/width)
	return &runWriter{writer: w, metrics: metrics, pairs: pairs, width: width, limit: limit, ends: make([]uint32, reducers)}
}

func (w *runWriter) add(b *Batch, reducers []uint32) error {
	// The bytes of a row beyond its key and its value are never written, and so stay zero.
	start := len(w.rows)
	w.rows = slices.Grow(w.rows, len(reducers)*w.width)[:start+len(reducers)*w.width]
	staged := rowColumns(w.rows[start:], w.width)
	w.pairs.Type.Copy(staged.Keys, b.Keys)
	w.pairs.Values.Copy(staged.Values, b.Values)
	w.reducers = append(w.reducers, reducers...)
	if len(w.reducers) < w.limit {
		return nil
	}
	return w.flush()
}

func (w *runWriter) flush() error {
	w.sortByReducer()
	start := 0
	for reducer, end := range w.ends {
		for start < int(end) {
			rows := w.order[start:min(int(end), start+batch.MaxLen)]
			w.run = batch.PackWords(w.run[:0], w.rows, w.width, rows)
			if err := w.writer.Write(reducer, nil, w.run); err != nil {
				return err
			}
			w.metrics.ShuffleWriteRecords += int64(len(rows)) - 1 // the writer has counted one
			start += len(rows)
		}
	}
	w.rows, w.reducers = w.rows[:0], w.reducers[:0]
	return nil
}

// sortByReducer is a counting sort, which is stable.
func (w *runWriter) sortByReducer() {
	next := w.ends
	clear(next)
	for _, reducer := range w.reducers {
		next[reducer]++
	}
	var start uint32
	for reducer, n := range next {
		next[reducer] = start
		start += n
	}
	order := slices.Grow(w.order[:0], len(w.reducers))[:len(w.reducers)]
	for row, reducer := range w.reducers {
		order[next[reducer]] = uint32(row)
		next[reducer]++
	}
	w.order = order
}

// readRuns joins short runs, so that visit gets full batches.
func readRuns(s engine.Step, dep, width int, visit func(*Batch) error) error {
	var rows []uint64
	var pairs Batch
	flush := func() error {
		if len(rows) == 0 {
			return nil
		}
		pairs = rowColumns(rows, width)
		rows = rows[:0]
		return visit(&pairs)
	}
	err := s.ReadShuffle(dep, func(_, run []byte) (err error) {
		count := batch.PackedRows(run)
		if len(rows)/width+count > batch.MaxLen {
			if err := flush(); err != nil {
				return err
			}
		}
		s.Task.Metrics.ShuffleReadRecords += int64(count) - 1 // the reader has counted one
		s.Task.Advance(count)
		rows, err = batch.UnpackWords(rows, width, run)
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}
