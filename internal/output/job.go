// Package output is the commit protocol of a save, by which the output folder appears whole or not at all.
//
// Each attempt writes a file of its own in a hidden staging folder beside the output. The driver moves the
// files of the attempts that won into a new folder there, and renames that folder to the output's name.
// No attempt knows that folder, so one that is still running cannot change the output.
// As in Spark, files are not synced: the guarantee covers failed processes, not a loss of power.
package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/flint/flint/internal/localpath"
)

// Job is the driver's side of one save. Its methods may be called from several goroutines.
type Job struct {
	path, staging string

	mu          sync.Mutex
	madeParents []string // innermost first
}

// Begin starts a save to path. It makes the missing folders above path, and refuses a path that exists
// with an error that is fs.ErrExist.
func Begin(path string) (*Job, error) {
	path, err := localpath.Resolve(path)
	if err != nil {
		return nil, fmt.Errorf("cannot save: %w", err)
	}
	parent := filepath.Dir(path)
	j := &Job{path: path, staging: filepath.Join(parent, ".flint-staging-"+rand.Text()), madeParents: missingFolders(parent)}
	if err := j.prepare(); err != nil {
		j.removeParents()
		return nil, j.saveError(err)
	}
	return j, nil
}

func (j *Job) prepare() error {
	if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
		return fmt.Errorf("its parent folder cannot be made: %w", cause(err))
	}
	if _, err := os.Lstat(j.path); err == nil {
		return existsError{}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return cause(err)
	}
	if err := os.Mkdir(j.staging, 0o777); err != nil {
		return fmt.Errorf("its parent folder cannot be written: %w", cause(err))
	}
	return nil
}

// Staging returns the folder that attempts pass to CreatePart.
func (j *Job) Staging() string { return j.staging }

// Commit publishes the file that attempts[i] closed as part i, for every partition, and adds _SUCCESS.
// If it fails it aborts the save.
func (j *Job) Commit(attempts []int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.publish(attempts); err != nil {
		return errors.Join(j.saveError(err), j.cleanUp())
	}
	j.madeParents = nil
	_ = j.cleanUp() // the output is whole; Abort tries again and reports
	return nil
}

// Abort removes all that the save has made, unless it was committed. It is safe to defer.
func (j *Job) Abort() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.cleanUp()
}

func (j *Job) publish(attempts []int64) error {
	result := filepath.Join(j.staging, "result")
	if err := os.Mkdir(result, 0o777); err != nil {
		return fmt.Errorf("its staging folder is unusable: %w", cause(err))
	}
	for partition, attempt := range attempts {
		part := filepath.Join(result, partName(partition, len(attempts)))
		if err := os.Rename(attemptPath(j.staging, partition, attempt), part); err != nil {
			return fmt.Errorf("take the file of partition %d from attempt %d: %w", partition, attempt, cause(err))
		}
	}
	if err := os.WriteFile(filepath.Join(result, "_SUCCESS"), nil, 0o666); err != nil {
		return cause(err)
	}
	err := renameExclusive(result, j.path)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		// NFS, for one, has no such rename. os.Rename looks first, and at worst replaces an empty folder.
		err = os.Rename(result, j.path)
	}
	if errors.Is(err, fs.ErrExist) {
		return existsError{}
	}
	return cause(err)
}

// partName pads all of a save's numbers to one width, so that the order of names is the order of partitions.
func partName(partition, partitions int) string {
	return fmt.Sprintf("part-%0*d", max(5, len(strconv.Itoa(partitions-1))), partition)
}

func (j *Job) cleanUp() error {
	// The new name shuts out late attempts. Only calls that were already in the kernel can still add a file.
	doomed := j.staging + ".removed"
	err := os.Rename(j.staging, doomed)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		doomed = j.staging // a full disk can refuse a rename
	}
	for range 10 {
		if err = os.RemoveAll(doomed); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("remove the staging folder %q: %w", doomed, cause(err))
	}
	j.removeParents()
	return nil
}

// removeParents removes the folders that Begin made, except those that others have used since.
func (j *Job) removeParents() {
	for _, folder := range j.madeParents {
		_ = syscall.Rmdir(folder)
	}
	j.madeParents = nil
}

// missingFolders returns folder and its parents for as long as they do not exist.
func missingFolders(folder string) []string {
	var missing []string
	for ; ; folder = filepath.Dir(folder) {
		if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
			return missing
		}
		missing = append(missing, folder)
	}
}

func (j *Job) saveError(err error) error { return fmt.Errorf("cannot save to %q: %w", j.path, err) }

type existsError struct{}

func (existsError) Error() string { return "it already exists; remove it or choose another name" }
func (existsError) Unwrap() error { return fs.ErrExist }

// cause drops the names of staging files, which mean nothing to the user, from an error of package os.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
