package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"sync/atomic"

	gohdfs "github.com/colinmarc/hdfs/v2"
)

// system is a connector.FolderSystem and a connector.VersionedSystem.
type system struct {
	settings *settings
	options  gohdfs.ClientOptions
	names    *nameService
	defaults atomic.Pointer[message] // the NameNode's, once it has been asked
	dead     deadNodes
}

// sizedInfo describes a file whose size is not the one that the NameNode knows.
type sizedInfo struct {
	fs.FileInfo
	size int64
}

func (i sizedInfo) Size() int64 { return i.size }

// Stat gives a file that is being written the length that can be read. The NameNode, and so ReadDir,
// knows only of its full blocks.
func (s *system) Stat(ctx context.Context, path string) (fs.FileInfo, error) {
	// This is asked first, since a length is final only if the file was closed before it was read.
	// To this call, a folder does not exist either.
	closed, err := s.names.call(ctx, "isFileClosed", message{}.withString(1, path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	isClosed := err == nil && closed.number(1) != 0
	info, err := inSession(ctx, s, func(se *session) (fs.FileInfo, error) { return se.Stat(path) })
	if err != nil || info.IsDir() || isClosed {
		return info, err
	}
	// Only a DataNode knows how long the last block is. To do without its answer would lose that block's rows.
	err = s.replicaCaller().Do(ctx, func() error {
		file, err := s.openFile(ctx, path, math.MaxInt64)
		if err == nil {
			info = file.info
			file.close()
		}
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return info, nil
}

func (s *system) ReadDir(ctx context.Context, path string) (entries []fs.DirEntry, err error) {
	infos, err := inSession(ctx, s, func(se *session) ([]fs.FileInfo, error) { return se.ReadDir(path) })
	for _, info := range infos {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, err
}

func (s *system) MkdirAll(ctx context.Context, path string) error {
	_, err := inSession(ctx, s, func(se *session) (struct{}, error) { return struct{}{}, se.MkdirAll(path, 0o755) })
	return err
}

func (s *system) Remove(ctx context.Context, path string) error { return s.remove(ctx, path, false) }

func (s *system) RemoveAll(ctx context.Context, path string) error {
	if err := s.remove(ctx, path, true); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *system) remove(ctx context.Context, path string, recursive bool) error {
	removed, err := s.names.call(ctx, "delete", message{}.withString(1, path).withBool(2, recursive))
	if err == nil && removed.number(1) == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

// Rename is exclusive: of two renames onto one name, the NameNode refuses the second. The library's own overwrites.
func (s *system) Rename(ctx context.Context, from, to string) error {
	return s.rename(ctx, from, to, false)
}

func (s *system) Replace(ctx context.Context, from, to string) error {
	return s.rename(ctx, from, to, true)
}

func (s *system) rename(ctx context.Context, from, to string, overwrite bool) error {
	_, err := s.names.call(ctx, "rename2", message{}.withString(1, from).withString(2, to).withBool(3, overwrite))
	if err != nil {
		return &fs.PathError{Op: "rename", Path: from, Err: err}
	}
	return nil
}
