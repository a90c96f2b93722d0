package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/flint/flint/connector"
)

// filesAtOnce is how many files Pin asks a system about at a time.
const filesAtOnce = 16

// Changed returns a connector.ErrChanged that says how a file has changed.
func Changed(how string) error { return fmt.Errorf("%w: %s", connector.ErrChanged, how) }

// Found is a file that a listing has come upon.
type Found struct {
	Path string
	Info fs.FileInfo
}

// Listed is a file as it was when it was listed. Every task reads those bytes through OpenListed, or fails.
type Listed struct {
	Path    string
	Size    int64 // what is appended later is not read
	Version Version
}

// Version tells a listed file from others that may later have its path. It travels to the executors.
type Version struct {
	Tag   string       // is given by a Versioned store
	Local LocalVersion // is set on the local disk
	// Immutable is set in place of those for a file whose path is never used again, as in an Iceberg table.
	Immutable bool
}

// Pinned is a listed file with what only the driver needs to know of it.
type Pinned struct {
	Listed
	Blocks []connector.Block // is empty unless the system knows the hosts of the file
}

// Pin records which version of each file has been found. An error about a file is a *fs.PathError.
func (f Files) Pin(found []Found) ([]Pinned, error) {
	pinned := make([]Pinned, len(found))
	allowance := fingerprintBudget / int64(max(len(found), 1))
	group, ctx := errgroup.WithContext(f.Context)
	group.SetLimit(filesAtOnce)
	for i, file := range found {
		group.Go(func() (err error) {
			if err := ctx.Err(); err != nil {
				return err
			}
			pinned[i], err = f.pin(file, allowance)
			return err
		})
	}
	return pinned, group.Wait()
}

func (f Files) pin(file Found, allowance int64) (Pinned, error) {
	return at(f, file.Path, func(system connector.FileSystem, _ context.Context, within string) (pinned Pinned, err error) {
		if _, local := system.(Local); local {
			pinned.Listed, err = pinLocal(file, allowance)
			return pinned, err
		}
		pinned.Listed = Listed{Path: file.Path, Size: file.Info.Size()}
		pinned.Version.Tag, pinned.Blocks, err = versioned(system).Version(f.Context, within, file.Info)
		return pinned, err
	})
}

func versioned(system connector.FileSystem) connector.VersionedSystem {
	if store, ok := system.(connector.VersionedSystem); ok {
		return store
	}
	return byTime{system}
}

// byTime tells the versions of a store's file by its time of modification. A file that is longer counts as having grown.
type byTime struct{ connector.FileSystem }

func (byTime) Version(_ context.Context, _ string, info fs.FileInfo) (string, []connector.Block, error) {
	return fmt.Sprint(info.ModTime().Unix()), nil, nil // a listing may be less exact than a look at one file
}

func (s byTime) OpenVersion(ctx context.Context, path string, size int64, tag string) (connector.File, error) {
	if info, err := s.Stat(ctx, path); err == nil && info.Size() == size && fmt.Sprint(info.ModTime().Unix()) != tag {
		return nil, Changed("it was replaced or rewritten")
	}
	return s.Open(ctx, path)
}

// ListedFile reads the bytes that a file had when it was listed. It is for one goroutine at a time.
type ListedFile struct {
	files  Files
	listed Listed
	file   connector.File
	err    error
}

// OpenListed is how every reader of a job's input opens a file. Its error, or that of a later read,
// is an ErrChanged if the file has been replaced, rewritten or removed.
func (f Files) OpenListed(listed Listed) (*ListedFile, error) {
	file, err := at(f, listed.Path, func(system connector.FileSystem, ctx context.Context, within string) (connector.File, error) {
		file, err := openVersion(ctx, system, within, listed)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, removed(err)
		}
		return file, err
	})
	if err != nil {
		return nil, err
	}
	return &ListedFile{files: f, listed: listed, file: file}, nil
}

func openVersion(ctx context.Context, system connector.FileSystem, within string, listed Listed) (connector.File, error) {
	if listed.Version.Immutable {
		return system.Open(ctx, within)
	}
	if _, local := system.(Local); local {
		return openLocal(listed)
	}
	file, err := versioned(system).OpenVersion(ctx, within, listed.Size, listed.Version.Tag)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() < listed.Size {
		err = shrunk(listed.Size)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// ReadAt reads as if the file ended at its listed size.
func (l *ListedFile) ReadAt(p []byte, offset int64) (int, error) {
	if l.err != nil {
		return 0, l.err
	}
	if offset >= l.listed.Size {
		return 0, io.EOF
	}
	wanted := int(min(int64(len(p)), l.listed.Size-offset))
	n, err := l.file.ReadAt(p[:wanted], offset)
	if err != nil && (n < wanted || !errors.Is(err, io.EOF)) {
		l.err = l.explain(err)
		return 0, l.err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// explain finds out whether a read has failed because the file has changed. On HDFS and NFS,
// the removal of an open file looks like a server's fault, which would be retried in vain.
func (l *ListedFile) explain(err error) error {
	if errors.Is(err, io.EOF) {
		err = shrunk(l.listed.Size)
	}
	if errors.Is(err, connector.ErrChanged) {
		return pathError(l.listed.Path, err)
	}
	again, openErr := l.files.OpenListed(l.listed)
	if openErr == nil {
		again.Close()
	} else if errors.Is(openErr, connector.ErrChanged) {
		return openErr
	}
	return pathError(l.listed.Path, err)
}

// Err returns the error of the read that has failed, if one has. It is for callers whose decoder may hide that error.
func (l *ListedFile) Err() error { return l.err }

// Close closes the file.
func (l *ListedFile) Close() error { return l.file.Close() }

func shrunk(listedSize int64) error {
	return Changed(fmt.Sprintf("it has shrunk from %d bytes", listedSize))
}

func removed(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%w: it was removed, or this executor cannot reach it (%w)", connector.ErrChanged, err)
}
