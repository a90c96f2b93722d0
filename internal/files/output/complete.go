package output

import (
	"context"
	"errors"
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
			return c.undo(err, nil, wasWhole)
		}
	} else if _, err := c.system.Stat(c.ctx, success); err == nil {
		return folderExists(c.ctx, c.system, c.folder)
	}
	err := vfs.Each(receipts, func(r Receipt) error { return c.system.Complete(c.ctx, path.Join(c.folder, r.Name), r.Ticket) })
	if err != nil {
		return c.undo(err, receipts, wasWhole)
	}
	// To remove a marker would also remove the new parts below it.
	old := slices.DeleteFunc(slices.Clone(c.old), func(file string) bool { return !savedName.MatchString(path.Base(file)) })
	if err := vfs.Each(old, func(file string) error { return c.system.RemoveAll(c.ctx, file) }); err != nil {
		return leftUnfinished(err, "the new parts are there, but some old ones are too")
	}
	if err := markSuccess(c.ctx, c.system, c.folder); err != nil {
		return leftUnfinished(err, "the new parts are there, but _SUCCESS may not be")
	}
	return nil
}

// undo puts the folder back as it was before a commit that has failed, or says that it could not.
func (c *completer) undo(failure error, receipts []Receipt, wasWhole bool) error {
	// A completion that timed out may still be on its way, and must not land after its part has been removed.
	_ = c.cleanUp() // the abort that follows tries again, and reports it
	err := vfs.Each(receipts, func(r Receipt) error { return c.system.RemoveAll(c.ctx, path.Join(c.folder, r.Name)) })
	if err != nil {
		return leftUnfinished(errors.Join(failure, err), "some of the new parts may be there")
	}
	if !wasWhole {
		return failure
	}
	if err := markSuccess(c.ctx, c.system, c.folder); err != nil {
		return leftUnfinished(errors.Join(failure, err), "the old parts are there, but _SUCCESS may not be")
	}
	return failure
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
