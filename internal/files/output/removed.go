package output

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/flint/flint/internal/files/journal"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/vfs"
)

// This file works out which of a folder's files a change removes.

// list returns the entries of a subfolder, which may be missing.
func (c *changer) list(subfolder string) ([]fs.DirEntry, error) {
	entries, err := c.journal.Files.ReadDir(vfs.Join(c.journal.Folder, subfolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// isPart reports whether a file is one that this save may delete. Other tools name their parts in other ways.
func (c *changer) isPart(name string) bool {
	return savedName.MatchString(name) || c.layout.Ending != "" && endingOf(name) == c.layout.Ending
}

// replacedFiles returns all that is in the folders which the save writes.
func (c *changer) replacedFiles(receipts []Receipt) ([]string, error) {
	r := replacement{changer: c, written: map[string]bool{}, found: map[string]bool{}}
	for _, receipt := range receipts {
		for folder := path.Dir(receipt.Name); folder != "."; folder = path.Dir(folder) {
			r.written[folder] = true
		}
	}
	if err := r.walk(".", ".", 0); err != nil {
		return nil, err
	}
	for name := range c.read {
		if !r.found[name] && r.written[c.canonical(path.Dir(name))] {
			return nil, goneError(name)
		}
	}
	return slices.Sorted(maps.Keys(r.found)), nil
}

func (c *changer) canonical(folder string) string {
	names := strings.Split(folder, "/")
	for level := range min(len(names), len(c.layout.Keys)) {
		names[level] = c.layout.Canonical(level, names[level])
	}
	return path.Join(names...)
}

type replacement struct {
	*changer
	written map[string]bool // the folders, and those above them
	found   map[string]bool // the files in them
}

// walk visits a subfolder, whose name this save would spell as canonical.
func (r replacement) walk(folder, canonical string, level int) error {
	entries, err := r.list(folder)
	if level > 0 && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == journal.Name }) {
		// Rows were appended to this very folder, and the last such save may be half done.
		if _, err := (journal.Journal{Files: r.journal.Files, Folder: vfs.Join(r.journal.Folder, folder)}).Settle(); err != nil {
			return err
		}
		entries, err = r.list(folder)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		entry, name := entries[i], path.Join(folder, entries[i].Name())
		switch {
		case level == len(r.layout.Keys):
			err = r.take(name, entry)
		case isColumnFolder(entry):
			if inner := path.Join(canonical, r.layout.Canonical(level, entry.Name())); r.written[inner] {
				err = r.walk(name, inner, level+1)
			}
		case !isHidden(entry.Name()) && !isMarker(entry):
			err = fmt.Errorf("it holds %q above the folders of this save, where its rows cannot be replaced", name)
		}
	}
	return err
}

func (r replacement) take(name string, entry fs.DirEntry) error {
	hidden := isHidden(entry.Name())
	switch {
	case hidden && (entry.IsDir() || !savedName.MatchString(entry.Name())):
		return nil // readers pass over it
	case entry.IsDir() || !r.isPart(entry.Name()):
		return fmt.Errorf("it holds %q, which is no part, so that folder is not replaced", name)
	case r.readsFolder && !r.read[name] && !hidden && !isEmpty(entry):
		return fmt.Errorf("%w, or the job reads only some of it: it would delete %q, which it has not read. "+
			"Nothing was changed. To replace just the files that the job reads, pass flint.ReplaceInput()", load.ErrConflict, name)
	}
	r.found[name] = true
	return nil
}

func isEmpty(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Size() == 0
}

func goneError(name string) error {
	return fmt.Errorf("%w: %q, which the job has read, is gone. Nothing was changed; run the job again", load.ErrConflict, name)
}

// rewrittenFiles returns the files that the job has read. Those that others have added since then stay.
func (c *changer) rewrittenFiles(receipts []Receipt) ([]string, error) {
	if c.newLayout {
		if err := c.refuseLeftBehind("."); err != nil {
			return nil, err
		}
	}
	if !c.readsFolder {
		return nil, c.refuseUnread(receipts)
	}
	names := slices.Sorted(maps.Keys(c.read))
	return names, vfs.Each(names, func(name string) error {
		there, err := c.exists(name)
		if err == nil && !there {
			return goneError(name)
		}
		return err
	})
}

// refuseLeftBehind keeps a rewrite that gives the folder another layout from leaving some of it in the old one.
func (c *changer) refuseLeftBehind(folder string) error {
	entries, err := c.list(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		switch entry, name := entries[i], path.Join(folder, entries[i].Name()); {
		case isColumnFolder(entry):
			err = c.refuseLeftBehind(name)
		case !isHidden(entry.Name()) && !c.read[name] && !isEmpty(entry):
			err = fmt.Errorf("its format or its FolderColumns are not those of %q, which the job does not read; "+
				"to change them, read all of the folder", name)
		}
	}
	return err
}

// refuseUnread keeps a rewrite whose rows came from the folder by another way, such as a checkpoint, from doubling them.
func (c *changer) refuseUnread(receipts []Receipt) error {
	seen := map[string]bool{}
	for _, receipt := range receipts {
		folder := path.Dir(receipt.Name)
		if seen[folder] {
			continue
		}
		seen[folder] = true
		entries, err := c.list(folder)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !isHidden(entry.Name()) && !isEmpty(entry) }) {
			return errors.New("ReplaceInput replaces the files that the job reads from there, and it reads none; " +
				"to add rows, pass flint.Append, and to replace them all, pass flint.Overwrite")
		}
	}
	return nil
}
