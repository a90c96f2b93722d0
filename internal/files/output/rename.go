package output

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"syscall"

	"github.com/flint/flint/connector"
)

// attemptsName is the folder, within the staging folder, in which attempts write.
const attemptsName = "attempts"

// renamer has attempts write to a hidden folder beside the output. It moves the winners' files into a
// new folder there, and renames that to the output's name, so the output appears whole or not at all.
type renamer struct {
	ctx           context.Context
	system        connector.FolderSystem
	path, staging string
	overwrite     bool
	madeParents   []string // innermost first
	keepStaging   bool     // it holds a foreign file that could not be moved out
}

func newRenamer(ctx context.Context, system connector.FolderSystem, folder string, overwrite bool) (*renamer, error) {
	r, err := newStaging(ctx, system, folder)
	r.overwrite = overwrite
	if err != nil {
		return r, err
	}
	// The path may have led nowhere until its parents were made.
	if _, err := existing(ctx, system, folder, overwrite); err != nil {
		return r, errors.Join(err, r.cleanUp())
	}
	return r, nil
}

// newStaging makes the staging folder for an output.
func newStaging(ctx context.Context, system connector.FolderSystem, folder string) (*renamer, error) {
	parent := path.Dir(folder)
	r := &renamer{ctx: ctx, system: system, path: folder, staging: path.Join(parent, ".flint-staging-"+rand.Text())}
	for at := parent; at != "/"; at = path.Dir(at) {
		if _, err := system.Stat(ctx, at); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		r.madeParents = append(r.madeParents, at)
	}
	err := r.makeStaging()
	// Another save that made the same parents removes them when it fails, or has only checked that it could begin.
	for try := 0; errors.Is(err, fs.ErrNotExist) && try < 10; try++ {
		err = r.makeStaging()
	}
	if err != nil {
		r.removeParents()
	}
	return r, err
}

func (r *renamer) makeStaging() error {
	if err := r.system.MkdirAll(r.ctx, path.Dir(r.staging)); err != nil {
		return fmt.Errorf("its parent folder cannot be made: %w", cause(err))
	}
	if err := r.system.MkdirAll(r.ctx, path.Join(r.staging, attemptsName)); err != nil {
		return fmt.Errorf("its parent folder cannot be written: %w", cause(err))
	}
	return nil
}

// gather moves the winners' files into a new folder within the staging folder, and returns that.
func (r *renamer) gather(receipts []Receipt, nameOf func(Receipt) string) (string, error) {
	result := path.Join(r.staging, "result")
	_, err := r.system.Stat(r.ctx, r.staging)
	if err == nil {
		err = r.system.MkdirAll(r.ctx, result)
	}
	if err != nil {
		return "", fmt.Errorf("its staging folder is unusable: %w", cause(err))
	}
	for _, receipt := range receipts {
		part := path.Join(result, nameOf(receipt))
		if path.Dir(part) != result {
			err = r.system.MkdirAll(r.ctx, path.Dir(part))
		}
		if err = errors.Join(err, r.system.Rename(r.ctx, path.Join(r.staging, attemptsName, receipt.Ticket), part)); err != nil {
			return "", fmt.Errorf("take the file of %s: %w", receipt.Name, cause(err))
		}
	}
	return result, nil
}

func (r *renamer) publish(receipts []Receipt) error {
	result, err := r.gather(receipts, func(receipt Receipt) string { return receipt.Name })
	if err != nil {
		return err
	}
	if err := markSuccess(r.ctx, r.system, result); err != nil {
		return err
	}
	switch err = r.system.Rename(r.ctx, result, r.path); {
	case errors.Is(err, fs.ErrExist) && r.overwrite:
		err = r.replace(result)
	case errors.Is(err, fs.ErrExist):
		err = folderExists(r.ctx, r.system, r.path)
	case inDoubt(err):
		err = leftUnfinished(err, "the whole output may or may not be in place")
	}
	if err == nil {
		r.madeParents = nil
	}
	return cause(err)
}

func (r *renamer) cleanUp() error {
	if r.keepStaging {
		return nil
	}
	// The new name shuts out late attempts. Only calls that were already under way can still add a file.
	// The staging folder itself keeps its name, by which the janitor finds it if this process is killed.
	// If the rename fails, as it can on a full disk, the removal is tried all the same.
	_ = r.system.Rename(r.ctx, path.Join(r.staging, attemptsName), path.Join(r.staging, "closed"))
	var err error
	for range 10 {
		if err = r.system.RemoveAll(r.ctx, r.staging); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("remove the staging folder %q: %w", r.staging, cause(err))
	}
	r.removeParents()
	return nil
}

// removeParents removes the folders that the save made, except those that others have used since.
func (r *renamer) removeParents() {
	for _, folder := range r.madeParents {
		_ = r.system.Remove(r.ctx, folder)
	}
	r.madeParents = nil
}
