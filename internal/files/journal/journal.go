// Package journal commits changes to a folder that several saves share, so that each happens whole or not at all.
//
// A change first writes down all that it will do, as the next numbered entry of a log. Only one writer can make that
// entry, and making it is the commit. The change is then carried out by steps that are safe to repeat, and the entry is
// emptied. Whoever finds the last entry still full, a save or a read, carries it out before going on. So nobody holds a
// lock, and a crash needs no other recovery.
//
//	_flint/log/0000000007        an entry
//	_flint/loads/HASH/ROWS       a load that is in the folder: the hash of its id, and its fingerprint
//	_flint/staged/TAG/           the new parts of a change, and then the old ones, on a system that can rename
//
// Between changes all these files are empty, because Polars refuses a folder that has other files beside its parts.
package journal

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"syscall"
	"time"

	"github.com/flint/flint/internal/files/vfs"
)

// Name is that of the journal within its folder. Readers pass over a name that starts with an underscore.
const Name = "_flint"

// Journal is that of one folder. A folder that no change was committed to has an empty one.
type Journal struct {
	Files  vfs.Files
	Folder string // resolved
}

func (j Journal) entryPath(number int64) string {
	return vfs.Join(j.Folder, Name, "log", fmt.Sprintf("%010d", number))
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// last returns the number of the last entry, which is 0 if there is none, and whether it is still to be carried out.
func (j Journal) last() (number int64, pending bool, err error) {
	entries, err := j.Files.ReadDir(vfs.Join(j.Folder, Name, "log"))
	if err != nil && !isMissing(err) {
		return 0, false, err
	}
	for _, entry := range entries {
		if n, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			number = max(number, n)
		}
	}
	if number == 0 {
		return 0, false, nil
	}
	info, err := j.Files.Stat(j.entryPath(number))
	if errors.Is(err, fs.ErrNotExist) { // an overwrite has just replaced the folder
		return 0, false, nil
	}
	return number, err == nil && info.Size() > 0, err
}

// longestPause bounds the pauses of Settle, which double and so add up to about twice as much.
const longestPause = time.Second

// Settle carries out the change that is under way, if there is one, and returns the number of the last.
func (j Journal) Settle() (int64, error) {
	var unfinished error
	for pause := 2 * time.Millisecond; ; pause *= 2 {
		number, pending, err := j.last()
		if err != nil {
			return 0, cmp.Or(unfinished, err)
		}
		if pending {
			err = j.finish(number)
		}
		if err == nil {
			return number, nil
		}
		// The cause is not wrapped, as it must not pass for a missing input.
		unfinished = fmt.Errorf("a save to %q was committed, but is not yet all in place, and this process cannot "+
			"finish it: %v. Any read or save that may write to the folder finishes it; %q lists what it does",
			j.Folder, err, j.entryPath(number))
		// A step can fail because the change's own writer is ahead, so a failure counts only if it lasts.
		if pause > longestPause {
			return 0, unfinished
		}
		select {
		case <-time.After(pause):
		case <-j.Files.Context.Done():
			return 0, j.Files.Context.Err()
		}
	}
}

// MovedSince reports whether a change has been committed after the one that Settle returned.
func (j Journal) MovedSince(number int64) (bool, error) {
	_, err := j.Files.Stat(j.entryPath(number + 1))
	if isMissing(err) {
		return false, nil
	}
	return err == nil, err
}

// Commit writes a change as the entry after the one that Settle returned. Its error wraps fs.ErrExist if that entry
// has been made already. After any other error, the change may or may not be committed.
func (j Journal) Commit(after int64, change Change) error {
	return j.Files.WriteNew(j.entryPath(after+1), change.marshal())
}

// HashOf returns a short form of a load's id that is fit for a file's name.
func HashOf(loadID string) string {
	hash := sha256.Sum256([]byte(loadID))
	return fmt.Sprintf("%x", hash[:16])
}

// Load returns the fingerprint of a load, or nothing if it is not in the folder.
func (j Journal) Load(id string) (fingerprint string, err error) {
	entries, err := j.Files.ReadDir(vfs.Join(j.Folder, Name, "loads", HashOf(id)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, entry := range entries {
		if entry.Name()[0] != '.' { // as one that is being written does
			return entry.Name(), nil
		}
	}
	return "", nil
}
