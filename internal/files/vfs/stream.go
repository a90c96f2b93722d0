package vfs

import (
	"context"
	"io"
)

// Stream is an open file with an offset of its own.
type Stream interface {
	io.ReadSeekCloser
	io.ReaderAt
}

type readerAtCloser interface {
	io.ReaderAt
	io.Closer
}

// Stream opens a file to be read from its start.
func (f Files) Stream(given string) (Stream, error) {
	found, err := f.Find(given)
	if err != nil {
		return nil, err
	}
	if found.Info.IsDir() {
		return nil, pathError(found.Path, errIsFolder)
	}
	file, size, err := f.openOneVersion(found)
	if err != nil {
		return nil, err
	}
	return struct {
		*io.SectionReader
		io.Closer
	}{io.NewSectionReader(cancellable{f.Context, file}, 0, size), file}, nil
}

// openOneVersion opens a file so that its size and all its bytes are of one version, even if it is replaced meanwhile.
// A local descriptor does that by itself. A store finds a file by its path at each request, so the version is pinned.
func (f Files) openOneVersion(found Found) (_ readerAtCloser, size int64, _ error) {
	if !IsLocal(found.Path) {
		pinned, err := f.pin(found, 0)
		if err != nil {
			return nil, 0, err
		}
		file, err := f.OpenListed(pinned.Listed)
		return file, pinned.Size, err
	}
	file, err := f.Open(found.Path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// cancellable ends reads with a context, which the local disk does not look at.
type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(p, offset)
}
