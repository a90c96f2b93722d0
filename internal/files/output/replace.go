package output

import (
	"errors"
	"fmt"
	"path"

	"github.com/flint/flint/internal/files/vfs"
)

// replace puts result in the old output's place, in one step if the system can. The old output ends up in the
// staging folder, where cleanUp removes it, or the janitor does after a crash.
func (r *renamer) replace(result string) error {
	// The folder was last looked at before the job ran.
	if _, err := existing(r.ctx, r.system, r.path, true); err != nil {
		return err
	}
	if local, ok := r.system.(vfs.Local); ok && local.Exchange(result, r.path) == nil {
		return r.rescueForeign(result)
	}
	// Until the new output is in place, the old one waits outside the staging folder, which a crash would remove.
	if err := r.system.Rename(r.ctx, r.path, r.aside()); inDoubt(err) {
		return r.putBack(err)
	} else if err != nil {
		return err
	}
	if err := r.system.Rename(r.ctx, result, r.path); err != nil {
		return r.putBack(err)
	}
	old := result
	if r.system.Rename(r.ctx, r.aside(), old) != nil {
		old = r.aside() // a full disk can refuse a rename
	}
	if err := r.rescueForeign(old); err != nil {
		return err
	}
	_ = r.system.RemoveAll(r.ctx, old) // it is hidden, and blocks nothing
	return nil
}

// putBack returns the old output to its place after a swap that has failed, or says where to find it.
func (r *renamer) putBack(failure error) error {
	if r.system.Rename(r.ctx, r.aside(), r.path) == nil {
		return failure
	}
	// The cause is not wrapped, since the caller would reduce it to its errno.
	return fmt.Errorf("the old output may have been moved to %q, and the new one may or may not be in place; "+
		"run it again, and then remove that folder: %v", r.aside(), failure)
}

// aside is a place for the old output that nothing cleans up.
func (r *renamer) aside() string { return r.staging + ".replaced" }

// rescueForeign moves to the new output any foreign file that reached the old one between the last look and
// the swap. If it cannot, it keeps the old output.
func (r *renamer) rescueForeign(old string) error {
	err := r.moveForeign(old, r.path)
	if err == nil {
		return nil
	}
	if old != r.aside() && r.system.Rename(r.ctx, old, r.aside()) == nil {
		old = r.aside()
	}
	r.keepStaging = old != r.aside()
	// The cause is not wrapped, since the caller would reduce it to its errno.
	return fmt.Errorf("the new output is in place, but the old one is kept in %q, "+
		"since it may hold a file that no save wrote: %v", old, err)
}

func (r *renamer) moveForeign(from, to string) error {
	entries, err := r.system.ReadDir(r.ctx, from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		source := path.Join(from, entry.Name())
		target := path.Join(to, entry.Name())
		switch {
		case isColumnFolder(entry):
			err = r.moveForeign(source, target)
		case !savedName.MatchString(entry.Name()):
			err = errors.Join(r.system.MkdirAll(r.ctx, to), r.system.Rename(r.ctx, source, target))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
