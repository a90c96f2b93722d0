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
	"syscall"

	"github.com/flint/flint/connector"
)

// This file, stream.go and move.go have what programs do with files themselves. They take paths as a user gives them.

// Find describes a file or a folder.
func (f Files) Find(given string) (Found, error) {
	p, err := f.Resolve(given)
	if err != nil {
		return Found{}, err
	}
	info, err := f.Stat(p)
	return Found{Path: p, Info: info}, err
}

// List returns a folder's entries, a glob's matches or the one file.
func (f Files) List(given string) ([]Found, error) {
	found, err := f.Find(given)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENAMETOOLONG): // a glob may be longer than any name
		return f.listGlob(found.Path, err)
	case err != nil:
		return nil, err
	case !found.Info.IsDir():
		return []Found{found}, nil
	}
	entries, err := f.ReadDir(found.Path)
	if err != nil {
		return nil, err
	}
	var all []Found
	for _, entry := range entries {
		if all, err = f.appendFound(all, Join(found.Path, entry.Name()), entry); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// appendFound passes over a file that has gone since it was listed.
func (f Files) appendFound(all []Found, p string, entry fs.DirEntry) ([]Found, error) {
	info, err := f.StatEntry(p, entry)
	if errors.Is(err, fs.ErrNotExist) {
		return all, nil
	}
	return append(all, Found{Path: p, Info: info}), err
}

func (f Files) listGlob(p string, missing error) (all []Found, err error) {
	base, pattern, isGlob := f.SplitGlob(p)
	if !isGlob {
		return nil, missing
	}
	matches, err := f.Matches(base, pattern, nil)
	for i := 0; i < len(matches) && err == nil; i++ {
		all, err = f.appendFound(all, Join(base, matches[i].Name), matches[i].Entry)
	}
	if err != nil {
		return nil, pathError(p, err)
	}
	return all, nil
}

var errIsFolder = errors.New("it is a folder")

// change runs an operation that returns only an error. It refuses a system's root, which an empty variable in a path
// leads to more often than a program means to change it.
func (f Files) change(given string, op func(system connector.FileSystem, within string) error) error {
	p, err := f.Resolve(given)
	if err != nil {
		return err
	}
	_, err = at(f, p, func(system connector.FileSystem, _ context.Context, within string) (none struct{}, _ error) {
		if within == "/" {
			return none, errors.New("it is the root of its file system")
		}
		return none, op(system, within)
	})
	return err
}

// Remove removes a file, or a folder with all that it holds.
func (f Files) Remove(given string) error {
	return f.change(given, func(system connector.FileSystem, within string) error {
		if _, local := system.(Local); local && holdsWorkingFolder(within) {
			return errors.New("it is the working folder, or holds it, so it is not removed")
		}
		return system.RemoveAll(f.Context, within)
	})
}

// holdsWorkingFolder compares files and not names, since symbolic links give a folder several names.
func holdsWorkingFolder(p string) bool {
	target, err := os.Lstat(p)
	if err != nil {
		return false
	}
	working, _ := syscall.Getwd() // a process whose folder is gone has none to lose
	for folder := working; len(folder) > 1; folder = path.Dir(folder) {
		if info, err := os.Stat(folder); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

// WriteFile puts a whole file in the place of any other, in one step.
func (f Files) WriteFile(given string, content []byte) error {
	return f.change(given, func(system connector.FileSystem, within string) error {
		if info, err := system.Stat(f.Context, within); err == nil && info.IsDir() {
			return errIsFolder
		}
		folders, ok := system.(connector.FolderSystem)
		if !ok {
			return f.fill(system, within, bytes.NewReader(content))
		}
		// Readers pass over a name that starts with a point.
		staged := path.Join(path.Dir(within), ".flint-staging-"+rand.Text())
		err := f.fill(system, staged, bytes.NewReader(content))
		if err == nil {
			err = folders.Replace(f.Context, staged, within)
		}
		if err != nil {
			_ = folders.Remove(context.WithoutCancel(f.Context), staged) // it may never have been made
		}
		return err
	})
}

// Create starts a file at a resolved path, and makes the folders above it.
func (f Files) Create(p string) (connector.FileWriter, error) { return at(f, p, create) }

func create(system connector.FileSystem, ctx context.Context, within string) (connector.FileWriter, error) { //nolint:revive // as at wants it
	if folders, ok := system.(connector.FolderSystem); ok {
		if err := folders.MkdirAll(ctx, path.Dir(within)); err != nil {
			return nil, err
		}
	}
	return system.Create(ctx, within)
}

// fill makes a file with the given content, and the folders above it.
func (f Files) fill(system connector.FileSystem, within string, content io.Reader) error {
	w, err := create(system, f.Context, within)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := io.Copy(w, content); err != nil {
		return err
	}
	return w.Close()
}
