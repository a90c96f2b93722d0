// Package output is the commit protocol of a save, by which each partition's rows appear once.
//
// Attempts write files that nobody can see, and return receipts. The driver publishes the files of the
// attempts that won, so one that is still running cannot change the output. A plain save publishes a whole folder.
// One that changes a folder, which others may be changing too, commits through that folder's journal.
// As in Spark, local files are not synced: the guarantee covers failed processes, not a loss of power.
package output

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/journal"
	"github.com/flint/flint/internal/files/retry"
	"github.com/flint/flint/internal/files/vfs"
)

const successName = journal.SuccessName

// Target is what attempts know of a save.
type Target struct {
	Folder string // where they write
	Tag    string // follows the number in each part's name

	PartBytes    int64 // at which a part ends, unless it is 0
	SkipsEmpty   bool  // a partition with no rows has no part
	Fingerprints bool  // of the rows are wanted
	Committed    bool  // the load is in the folder already, so only its fingerprint is wanted
}

// Receipt is a file that an attempt has finished.
type Receipt = journal.Part

// committer is the way to publish on one kind of system.
type committer interface {
	publish(receipts []Receipt) error
	// cleanUp removes all that was made and not published. It may be called again.
	cleanUp() error
}

// Job is the driver's side of one save.
type Job struct {
	Target
	path      string
	overwrite bool
	committer committer
}

// Begin starts a save to path. Unless it may overwrite, it refuses a path that exists with an error that is fs.ErrExist.
func Begin(files vfs.Files, path string, overwrite bool) (*Job, error) {
	path, err := files.Resolve(path)
	if err != nil {
		return nil, fmt.Errorf("cannot save: %w", err)
	}
	j := &Job{path: path, overwrite: overwrite}
	system, within, err := files.System(path)
	if _, uploads := system.(connector.UploadSystem); uploads && overwrite {
		// This save aborts all uploads in the folder, so those of a committed change must be completed first.
		_, err = journal.Journal{Files: files, Folder: path}.Settle()
	}
	if err == nil {
		err = j.prepare(files.Context, system, within)
	}
	if err != nil {
		return nil, j.saveError(err)
	}
	return j, nil
}

func (j *Job) prepare(ctx context.Context, system connector.FileSystem, within string) error {
	old, err := existing(ctx, system, within, j.overwrite)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // a cancelled save must still be cleared up
	if uploads, ok := system.(connector.UploadSystem); ok {
		if j.Folder = j.path; len(old) > 0 {
			j.Tag = "-" + strings.ToLower(rand.Text()[:8])
		}
		j.committer = &completer{ctx: ctx, system: uploads, folder: within, old: old}
		return nil
	}
	folders, ok := system.(connector.FolderSystem)
	if !ok {
		return errNoCommit
	}
	r, err := newRenamer(ctx, folders, within, j.overwrite)
	j.Folder, j.committer = strings.TrimSuffix(j.path, within)+r.staging, r
	return err
}

var errNoCommit = errors.New("its file system can neither rename folders nor complete uploads, so a save cannot be committed there")

// savedName matches what Flint, Spark and Hadoop leave in an output, and Hadoop's checksums of those files.
var savedName = regexp.MustCompile(`^\.?(part-([mr]-)?\d{5}.*|_(SUCCESS|flint|temporary|metadata|common_metadata|(started|committed)_\w+)(\.crc)?)$`)

// isColumnFolder reports whether an entry is a folder named key=value, which holds some of an output's parts.
func isColumnFolder(entry fs.DirEntry) bool {
	return entry.IsDir() && strings.Contains(entry.Name(), "=")
}

// isMarker reports whether an entry is the empty object by which some tools mark a key=value folder in a bucket.
// A store shows it only once that folder has no files left.
func isMarker(entry fs.DirEntry) bool {
	return !entry.IsDir() && strings.Contains(entry.Name(), "=") && isEmpty(entry)
}

// existing returns the files of an earlier output that may be overwritten.
func existing(ctx context.Context, system connector.FileSystem, folder string, overwrite bool) (files []string, err error) {
	info, err := system.Stat(ctx, folder)
	if _, local := system.(vfs.Local); local {
		info, err = os.Lstat(folder)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, cause(err)
	case !overwrite && !info.IsDir():
		return nil, existsError{}
	case !overwrite:
		return nil, folderExists(ctx, system, folder)
	case !info.IsDir():
		return nil, errors.New("it is not a folder, so it is not overwritten")
	}
	entries, err := system.ReadDir(ctx, folder)
	for _, entry := range entries {
		name := entry.Name()
		inner := []string{vfs.Join(folder, name)}
		switch {
		case isColumnFolder(entry):
			inner, err = existing(ctx, system, inner[0], true)
		case !savedName.MatchString(name) && !isMarker(entry):
			err = fmt.Errorf("it holds %q, which no save wrote, so it is not overwritten", name)
		}
		if files = append(files, inner...); err != nil {
			break
		}
	}
	return files, err
}

// RefuseInputs refuses to overwrite a folder that holds one of the job's inputs.
func (j *Job) RefuseInputs(inputs []string) error {
	if within := j.inputsWithin(inputs); len(within) > 0 {
		return j.saveError(fmt.Errorf("the job reads %q from there; save to another place, or pass flint.ReplaceInput() "+
			"to replace the files that it reads", vfs.Join(j.path, within[0])))
	}
	return nil
}

// inputsWithin returns the names, relative to the folder, of those of a job's inputs that lie in it.
func (j *Job) inputsWithin(inputs []string) (names []string) {
	folder := followLinks(j.path) + "/"
	for _, input := range inputs {
		if name, within := strings.CutPrefix(input, j.path+"/"); within {
			names = append(names, name)
		} else if name, within := strings.CutPrefix(followLinks(input), folder); within {
			names = append(names, name)
		}
	}
	return names
}

func followLinks(path string) string {
	if vfs.IsLocal(path) {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	return path
}

// Commit publishes the winners' files and adds _SUCCESS. If it fails it aborts the save.
func (j *Job) Commit(receipts []Receipt) error {
	if err := j.committer.publish(receipts); err != nil {
		return errors.Join(j.saveError(err), j.Abort())
	}
	_ = j.Abort() // the output is whole, and the caller's own Abort tries again
	return nil
}

// Abort removes all that the save has made, unless it was committed. It is safe to defer.
func (j *Job) Abort() error { return j.committer.cleanUp() }

func (j *Job) saveError(err error) error { return fmt.Errorf("cannot save to %q: %w", j.path, err) }

// leftUnfinished is the error of a plain save whose store went away during the commit, and which may block the next.
func leftUnfinished(err error, state string) error {
	return fmt.Errorf("%s; to save to this path, run it again with flint.Overwrite(): %w", state, err)
}

// inDoubt reports whether a call may have taken effect although it failed, because the store's answer never came.
func inDoubt(err error) bool {
	_, exhausted := errors.AsType[*retry.ExhaustedError](err)
	return exhausted
}

func markSuccess(ctx context.Context, system connector.FileSystem, folder string) error {
	w, err := system.Create(ctx, vfs.Join(folder, successName))
	if err != nil {
		return cause(err)
	}
	return w.Close()
}

// cause drops the names of staging files, which mean nothing to the user, from an error of package os.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
