package output

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/vfs"
)

// completer has attempts upload straight to their parts' names, and completes the winners' uploads.
// Files appear one by one, so _SUCCESS is there only while the folder holds exactly one output.
type completer struct {
	ctx    context.Context
	system connector.UploadSystem
	folder string
	old    []string // files to overwrite; the new ones have other names
	clean  bool
}

func (c *completer) publish(receipts []Receipt) error {
	success := path.Join(c.folder, successName)
	wasWhole := slices.Contains(c.old, success)
	if wasWhole {
		if err := c.system.RemoveAll(c.ctx, success); err != nil {
			return err
		}
	} else if _, err := c.system.Stat(c.ctx, success); err == nil {
		return folderExists(c.ctx, c.system, c.folder)
	}
	err := vfs.Each(receipts, func(r Receipt) error { return c.system.Complete(c.ctx, path.Join(c.folder, r.Name), r.Ticket) })
	if err != nil {
		undone := vfs.Each(receipts, func(r Receipt) error { return c.system.RemoveAll(c.ctx, path.Join(c.folder, r.Name)) })
		if undone == nil && wasWhole {
			undone = markSuccess(c.ctx, c.system, c.folder)
		}
		return errors.Join(err, undone)
	}
	// To remove a marker would also remove the new parts below it.
	old := slices.DeleteFunc(slices.Clone(c.old), func(file string) bool { return !savedName.MatchString(path.Base(file)) })
	if err := vfs.Each(old, func(file string) error { return c.system.RemoveAll(c.ctx, file) }); err != nil {
		return fmt.Errorf("the new parts are there, but some old ones are too: %w", err)
	}
	return markSuccess(c.ctx, c.system, c.folder)
}

// cleanUp also drops what an earlier driver left when it crashed.
func (c *completer) cleanUp() (err error) {
	if !c.clean {
		err = c.system.AbortUploads(c.ctx, c.folder, c.isSaved)
		c.clean = err == nil
	}
	return err
}

// isSaved reports whether a save to the folder could have written a file. Others' uploads are left to finish.
func (c *completer) isSaved(file string) bool {
	for parent := path.Dir(file); len(parent) > len(c.folder); parent = path.Dir(parent) {
		if !strings.Contains(path.Base(parent), "=") {
			return false
		}
	}
	return savedName.MatchString(path.Base(file))
}
