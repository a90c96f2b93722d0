package textfile

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/flint/flint/internal/files/journal"
	"github.com/flint/flint/internal/files/vfs"
)

// This file keeps a listing from seeing half of an append, a replacement or a rewrite. It notes where each folder's
// journal stands before the folder is listed, and lists again if that has moved by the end.

const mostListings = 50

// unseen stands for the last change to a folder whose journal this user may not look for.
const unseen = -1

func list(files vfs.Files, in Input) ([]vfs.Pinned, error) {
	w := &watch{files: files, settled: map[string]int64{}}
	for range mostListings {
		pinned, err := listOnce(files, in, w)
		if moved, watchErr := w.moved(); watchErr != nil || !moved {
			return pinned, errors.Join(err, watchErr)
		}
	}
	return nil, fmt.Errorf("saves changed %q during each of %d listings; read it when they are fewer", in.Paths, mostListings)
}

// watch has the number of the last change to each folder that a listing has come upon.
type watch struct {
	files   vfs.Files
	settled map[string]int64
	late    bool // a journal was found only after some of its folder had been listed
}

// before is called for a folder that is yet to be listed.
func (w *watch) before(folder string) error {
	if _, known := w.settled[folder]; known {
		return nil
	}
	last, err := journal.Journal{Files: w.files, Folder: folder}.Settle()
	if err != nil && vfs.Lasting(err) {
		// A user may be allowed to read some of a table's folders, and not the one above them.
		last, err = unseen, nil
	}
	if err == nil {
		w.settled[folder] = last
	}
	return err
}

// after is called for a folder of which something has been listed.
func (w *watch) after(folder string) error {
	_, known := w.settled[folder]
	err := w.before(folder)
	w.late = w.late || !known && w.settled[folder] > 0
	return err
}

// afterGlob takes the paths that a glob has passed. A table on its way may lack a folder that should have matched.
func (w *watch) afterGlob(passed []string) error {
	for _, p := range passed {
		if name := path.Base(p); name == journal.Name || strings.Contains(name, "=") {
			if err := w.after(tableFolder(vfs.Dir(p))); err != nil {
				return err
			}
		}
	}
	return nil
}

// moved reports whether the listing must be made again, and prepares for that.
func (w *watch) moved() (bool, error) {
	moved := w.late
	w.late = false
	for folder, last := range w.settled {
		if last == unseen {
			continue
		}
		j := journal.Journal{Files: w.files, Folder: folder}
		changed, err := j.MovedSince(last)
		if changed {
			moved = true
			w.settled[folder], err = j.Settle()
		}
		if err != nil {
			return false, err
		}
	}
	return moved, nil
}

// tableFolder returns the folder above all the key=value folders that a folder is, or lies in.
func tableFolder(folder string) string {
	for strings.Contains(path.Base(folder), "=") && folder != vfs.Dir(folder) {
		folder = vfs.Dir(folder)
	}
	return folder
}
