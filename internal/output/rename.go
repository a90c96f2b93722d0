package output

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"syscall"

	"github.com/flint/flint/internal/vfs"
)

// renamer has attempts write to a hidden folder beside the output. It moves the winners' files into a
// new folder there, and renames that to the output's name, so the output appears whole or not at all.
type renamer struct {
	ctx           context.Context
	system        vfs.Folders
	path, staging string
	overwrite     bool
	madeParents   []string // innermost first
}

func newRenamer(ctx context.Context, system vfs.Folders, folder string, overwrite bool) (*renamer, error) {
	parent := path.Dir(folder)
	r := &renamer{ctx: ctx, system: system, path: folder, staging: path.Join(parent, ".flint-staging-"+rand.Text()), overwrite: overwrite}
	for at := parent; at != "/"; at = path.Dir(at) {
		if _, err := system.Stat(ctx, at); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		r.madeParents = append(r.madeParents, at)
	}
	err := system.MkdirAll(parent)
	if err != nil {
		err = fmt.Errorf("its parent folder cannot be made: %w", cause(err))
	} else if _, err = existing(ctx, system, folder, overwrite); err == nil {
		if err = system.MkdirAll(r.staging); err != nil {
			err = fmt.Errorf("its parent folder cannot be written: %w", cause(err))
		}
	}
	if err != nil {
		r.removeParents()
	}
	return r, err
}

func (r *renamer) publish(receipts []Receipt) error {
	result := path.Join(r.staging, "result")
	_, err := r.system.Stat(r.ctx, r.staging)
	if err == nil {
		err = r.system.MkdirAll(result)
	}
	if err != nil {
		return fmt.Errorf("its staging folder is unusable: %w", cause(err))
	}
	for _, receipt := range receipts {
		part := path.Join(result, receipt.Name)
		if path.Dir(part) != result {
			err = r.system.MkdirAll(path.Dir(part))
		}
		if err = errors.Join(err, r.system.Rename(path.Join(r.staging, receipt.Ticket), part)); err != nil {
			return fmt.Errorf("take the file of %s: %w", receipt.Name, cause(err))
		}
	}
	if err := markSuccess(r.ctx, r.system, result); err != nil {
		return err
	}
	switch err = r.system.Rename(result, r.path); {
	case errors.Is(err, fs.ErrExist) && r.overwrite:
		err = r.replace(result)
	case errors.Is(err, fs.ErrExist):
		err = existsError{}
	}
	if err == nil {
		r.madeParents = nil
	}
	return cause(err)
}

// replace puts result in the old output's place, in one step if the system can.
func (r *renamer) replace(result string) error {
	if local, ok := r.system.(vfs.Local); ok && local.Exchange(result, r.path) == nil {
		return nil
	}
	// The old output waits outside the staging folder, which a crash would remove.
	aside := r.staging + ".replaced"
	if err := r.system.Rename(r.path, aside); err != nil {
		return err
	}
	if err := r.system.Rename(result, r.path); err != nil {
		return errors.Join(err, r.system.Rename(aside, r.path))
	}
	_ = r.system.RemoveAll(r.ctx, aside) // it is hidden, and blocks nothing
	return nil
}

func (r *renamer) cleanUp() error {
	// The new name shuts out late attempts. Only calls that were already under way can still add a file.
	doomed := r.staging + ".removed"
	err := r.system.Rename(r.staging, doomed)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		doomed = r.staging // a full disk can refuse a rename
	}
	for range 10 {
		if err = r.system.RemoveAll(r.ctx, doomed); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("remove the staging folder %q: %w", doomed, cause(err))
	}
	r.removeParents()
	return nil
}

// removeParents removes the folders that the save made, except those that others have used since.
func (r *renamer) removeParents() {
	for _, folder := range r.madeParents {
		_ = r.system.Remove(folder)
	}
	r.madeParents = nil
}
