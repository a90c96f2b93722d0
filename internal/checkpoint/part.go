package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/flint/flint/internal/frame"
	"github.com/flint/flint/internal/vfs"
)

// ErrDamaged is the error for a checkpoint that is not as it was written.
var ErrDamaged = errors.New("the checkpoint is damaged")

// Part is one partition's file. Its size tells a file that was cut between two frames from a whole one.
type Part struct {
	Path string `json:"name"`
	Size int64  `json:"size"`
}

// Write writes the records that feed gives as a part.
func Write(part io.Writer, feed func(add func(key, value []byte) error) error) error {
	w := frame.NewWriter(frame.Size, frame.NewPacker(frame.S2), func(f []byte) error {
		_, err := part.Write(f)
		return err
	})
	if err := feed(w.Write); err != nil {
		return err
	}
	return w.Flush()
}

// Read passes the part's records to visit, until that returns an error.
func (p Part) Read(files vfs.Files, visit func(key, value []byte) error) error {
	file, err := files.Stream(p.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w, or this executor cannot reach it: %w", ErrDamaged, err)
	} else if err != nil {
		return err
	}
	defer file.Close()
	var r frame.Reader
	r.Reset(file, p.Size)
	for key, value, ok := r.Next(); ok; key, value, ok = r.Next() {
		if err := visit(key, value); err != nil {
			return err
		}
	}
	if err = r.Err(); errors.Is(err, frame.ErrCorrupt) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: %q: %w", ErrDamaged, p.Path, err)
	}
	return err
}
