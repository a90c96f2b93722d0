package engine

import (
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/model/task"
)

// BatchReader is a connector's reader that decodes whole batches of the step's records. It counts its own bytes.
type BatchReader[S any] interface {
	ReadBatches(s Step, split S, yield Yield) error
}

// CountingInput returns the yield for a BatchReader, which counts the records as the task's input.
func (s Step) CountingInput(yield Yield) Yield {
	return func(b batch.Batch) error {
		size := b.Len
		if s.lazy { // so that only the records which were asked for are counted
			size = 1
		}
		for start := 0; start < b.Len; start += size {
			if s.Task.Stopped() {
				return task.ErrStop
			}
			s.Task.Metrics.InputRecords += int64(size)
			s.Task.Advance(size)
			if err := yield(b.Range(start, start+size)); err != nil {
				return err
			}
		}
		s.Enter()
		return nil
	}
}
