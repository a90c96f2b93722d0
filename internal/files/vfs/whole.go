package vfs

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/flint/flint/connector"
)

// This file has what commits are made of: small files that are read and written whole.

// ReadFile returns all of one version of a file.
func (f Files) ReadFile(given string) ([]byte, error) {
	file, err := f.Stream(given)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return readAll(file, size)
}

// ReadImmutable is ReadFile for a file that is never replaced, which spares a store some requests.
func (f Files) ReadImmutable(given string) ([]byte, error) {
	p, err := f.Resolve(given)
	if err != nil {
		return nil, err
	}
	return at(f, p, func(system connector.FileSystem, ctx context.Context, within string) ([]byte, error) {
		file, err := system.Open(ctx, within)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		return readAll(file, info.Size())
	})
}

func readAll(file io.ReaderAt, size int64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	content := make([]byte, size)
	if n, err := file.ReadAt(content, 0); n < len(content) {
		return nil, err
	}
	return content, nil
}

var errNotExclusive = connector.Permanent(errors.New(
	"its file system cannot make a file only if it is missing, which a change to a shared folder or table needs; " +
		"see connector.ExclusiveSystem"))

// CanWriteNew returns why WriteNew cannot work on a system, or nil if it can.
func CanWriteNew(system connector.FileSystem) error {
	switch system.(type) {
	case connector.ExclusiveSystem, connector.FolderSystem:
		return nil
	}
	return errNotExclusive
}

// WriteNew makes a whole file in one step. Of several calls for one path only one succeeds, and the errors of the others
// wrap fs.ErrExist.
func (f Files) WriteNew(given string, content []byte) error {
	return f.change(given, func(system connector.FileSystem, within string) error {
		if exclusive, ok := system.(connector.ExclusiveSystem); ok {
			return exclusive.WriteNew(f.Context, within, content)
		}
		folders, ok := system.(connector.FolderSystem)
		if !ok {
			return errNotExclusive
		}
		staged := path.Join(path.Dir(within), ".flint-staging-"+rand.Text())
		defer folders.Remove(context.WithoutCancel(f.Context), staged) //nolint:errcheck // a rename has taken it, most often
		if err := f.fill(system, staged, bytes.NewReader(content)); err != nil {
			return err
		}
		if _, local := system.(Local); local {
			// A link is exclusive on NFS too, where a rename is not. Some disks have no links.
			if err := os.Link(staged, within); err == nil || errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		return folders.Rename(f.Context, staged, within)
	})
}

// Each calls do for all items, with as many requests in flight as a store takes well. It returns the first error.
func Each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(filesAtOnce)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
