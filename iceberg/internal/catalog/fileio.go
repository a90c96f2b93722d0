package catalog

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"sync"

	iceio "github.com/apache/iceberg-go/io"

	"github.com/flint/flint/internal/files/vfs"
)

// fileIO gives the library Flint's file systems. The library uses it only for metadata and manifests, which are
// small, so each file is read or written whole, with as few requests as can be.
type fileIO struct {
	files vfs.Files

	mu      sync.Mutex
	written []string
}

func (f *fileIO) provide(context.Context) (iceio.IO, error) { return f, nil }

func (f *fileIO) ReadFile(name string) ([]byte, error) { return f.files.ReadImmutable(name) }

func (f *fileIO) Remove(name string) error { return f.files.Remove(name) }

func (f *fileIO) Open(name string) (iceio.File, error) {
	content, err := f.ReadFile(name)
	return readFile{bytes.NewReader(content)}, err
}

func (f *fileIO) WriteFile(name string, content []byte) error {
	f.mu.Lock()
	f.written = append(f.written, name)
	f.mu.Unlock()
	return f.files.WriteFile(name, content)
}

func (f *fileIO) Create(name string) (iceio.FileWriter, error) {
	return &newFile{io: f, name: name}, nil
}

// discard removes the manifests that were written for a commit which was not made.
func (f *fileIO) discard() {
	files := f.files
	files.Context = context.WithoutCancel(files.Context)
	_ = vfs.Each(f.written, files.Remove) // no reader sees one that stays
	f.written = nil
}

type readFile struct{ *bytes.Reader }

func (readFile) Close() error               { return nil }
func (readFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

type newFile struct {
	bytes.Buffer
	io     *fileIO
	name   string
	closed bool
}

func (w *newFile) Close() error {
	if w.closed {
		return nil
	}
	w.closed = true
	return w.io.WriteFile(w.name, w.Bytes())
}
