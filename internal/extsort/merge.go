package extsort

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/flint/flint/internal/frame"
	"github.com/flint/flint/internal/spill"
)

const (
	minFanIn = 4
	maxFanIn = 256
	// cursorCost is a reader's memory: a frame as stored and the same uncompressed.
	cursorCost = 2 * frame.Size
)

// writeRun appends the records that walk visits to file.
func writeRun(file *spill.File, walk func(visit func(key, value []byte) error) error) (frame.Extents, error) {
	var run frame.Extents
	w := file.NewWriter(&run, frame.Size)
	if err := walk(w.Write); err != nil {
		return nil, err
	}
	if err := w.Flush(); err != nil {
		return nil, err
	}
	return run, file.Flush()
}

// mergeRuns merges as many runs at once as there is memory to read, in as many passes as that takes.
// All runs of a pass share a file, so at most two are open.
func (s *Sorter) mergeRuns(visit func(key, value []byte) error) error {
	fanIn := min(len(s.runs), maxFanIn)
	for fanIn > minFanIn && !s.account.Grow(int64(fanIn*cursorCost)) {
		fanIn = max(fanIn/2, minFanIn)
	}
	for len(s.runs) > fanIn {
		if err := s.mergePass(fanIn); err != nil {
			return err
		}
	}
	return s.merge(s.runs, visit)
}

func (s *Sorter) mergePass(fanIn int) error {
	next, err := s.space.NewFile()
	if err != nil {
		return err
	}
	var merged []frame.Extents
	for runs := range slices.Chunk(s.runs, fanIn) {
		run, err := writeRun(next, func(visit func(key, value []byte) error) error { return s.merge(runs, visit) })
		if err != nil {
			next.Discard()
			return err
		}
		merged = append(merged, run)
	}
	s.file.Discard()
	s.file, s.runs = next, merged
	return nil
}

// cursor is a run and its next record.
type cursor struct {
	run        int
	reader     frame.Reader
	key, value []byte
}

// merger is a heap of the runs that have records left.
type merger struct {
	order Order
	heap  []*cursor
}

func (s *Sorter) merge(runs []frame.Extents, visit func(key, value []byte) error) error {
	m := merger{order: s.order}
	if m.order.Comparer != nil {
		m.order.Comparer.Reset(len(runs))
	}
	for i, run := range runs {
		c := &cursor{run: i}
		s.file.Open(&c.reader, run)
		if more, err := m.advance(c); err != nil {
			return err
		} else if more {
			m.heap = append(m.heap, c)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	for len(m.heap) > 0 {
		first := m.heap[0]
		if err := visit(first.key, first.value); err != nil {
			return err
		}
		if more, err := m.advance(first); err != nil {
			return err
		} else if !more {
			last := len(m.heap) - 1
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
		}
		m.sink(0)
	}
	return nil
}

func (m *merger) advance(c *cursor) (more bool, err error) {
	if c.key, c.value, more = c.reader.Next(); !more {
		if err := c.reader.Err(); err != nil {
			return false, fmt.Errorf("reading a spill: %w", err)
		}
		return false, nil
	}
	if m.order.Comparer != nil {
		err = m.order.Comparer.Load(c.run, c.key)
	}
	return true, err
}

// before breaks ties by run, which keeps the sort stable.
func (m *merger) before(a, b *cursor) bool {
	var comparison int
	if m.order.Comparer != nil {
		comparison = m.order.Comparer.Compare(a.run, b.run)
	} else {
		comparison = bytes.Compare(a.key, b.key)
	}
	if comparison == 0 {
		return a.run < b.run
	}
	return comparison < 0 != m.order.Descending
}

// sink restores the heap below i. It runs once per record, so it avoids the interface calls of container/heap.
func (m *merger) sink(i int) {
	for child := 2*i + 1; child < len(m.heap); i, child = child, 2*child+1 {
		if right := child + 1; right < len(m.heap) && m.before(m.heap[right], m.heap[child]) {
			child = right
		}
		if !m.before(m.heap[child], m.heap[i]) {
			return
		}
		m.heap[i], m.heap[child] = m.heap[child], m.heap[i]
	}
}
