package shuffle

import (
	"fmt"
	"os"

	"github.com/flint/flint/internal/frame"
	"github.com/flint/flint/internal/task"
)

// indexedStore is the sort manager's layout: one data file and one index for each map attempt.
// Files are named by attempt and nobody learns of one before it is whole, so no rename is needed.
type indexedStore struct{ folders *folders }

const (
	dataEnding  = ".data"
	indexEnding = ".index"
)

// outputPath returns the path of an attempt's two files, less their endings.
func outputPath(dirs disks, attempt task.ID) string {
	return dirs.path(int64(attempt), fmt.Sprintf("map_%d", attempt))
}

func (s *indexedStore) create(h Handle, attempt task.ID) (output, error) {
	dirs, err := s.folders.create(h.Shuffle)
	if err != nil {
		return nil, err
	}
	base := outputPath(dirs, attempt)
	data, err := os.OpenFile(base+dataEnding, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, frame.ExplainWrite(err)
	}
	return &indexedOutput{base: base, data: frame.NewFile(data)}, nil
}

func (s *indexedStore) forget(int) {}

func (s *indexedStore) Open(id BlockID) (*os.File, frame.Extents, error) {
	dirs, err := s.folders.find(id.Shuffle)
	if err != nil {
		return nil, nil, err
	}
	base := outputPath(dirs, id.Attempt)
	index, err := os.Open(base + indexEnding)
	if err != nil {
		return nil, nil, err
	}
	defer index.Close()
	block, err := readIndex(index, id.Reducer)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", index.Name(), err)
	}
	data, err := os.Open(base + dataEnding)
	return data, block, err
}

type indexedOutput struct {
	base string
	data *frame.File
}

func (o *indexedOutput) append(_ int, block *frame.Extents, b []byte) error {
	return o.data.Append(block, b)
}

func (o *indexedOutput) commit(blocks []frame.Extents) error {
	if err := o.data.Flush(); err != nil {
		return err
	}
	if err := o.data.Close(); err != nil {
		return err
	}
	return frame.ExplainWrite(os.WriteFile(o.base+indexEnding, encodeIndex(blocks), 0o600))
}

// abort is best effort: whatever stays goes with the shuffle's folder.
func (o *indexedOutput) abort() {
	_ = o.data.Close()
	_ = os.Remove(o.base + dataEnding)
	_ = os.Remove(o.base + indexEnding)
}
