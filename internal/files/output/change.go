package output

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/journal"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/vfs"
)

// changer commits an append, a replacement of folders or a rewrite, through the folder's journal.
type changer struct {
	Mode
	layout  Layout
	journal journal.Journal
	system  connector.FileSystem
	within  string // the folder's path in its system
	tag     string

	readsFolder bool            // if perhaps none of its files
	read        map[string]bool // the folder's files that the job reads
	filtered    map[string]bool // those from which its readers may leave out rows
	newLayout   bool            // the save's parts are laid out in another way than the folder's

	fingerprint load.Fingerprint
	staging     *renamer // nil if attempts upload
	staged      string   // where the winners' files are, once they have left the staging folder
	// keep says that an entry may name the parts, so that they must stay for whoever finishes it.
	keep     bool
	loadIsIn bool
}

// beginChange starts a save that changes a folder, or makes it if it is missing.
func beginChange(files vfs.Files, given string, mode Mode, layout Layout, job connector.WriteJob) (*Job, error) {
	folder, err := files.Resolve(given)
	if err != nil {
		return nil, fmt.Errorf("cannot save: %w", err)
	}
	c := &changer{Mode: mode, layout: layout, read: map[string]bool{}, filtered: map[string]bool{}}
	c.journal = journal.Journal{Files: files, Folder: followLinks(folder)}
	// The parts of all runs of one load start alike, so that a rerun can clear up after a crash.
	c.tag = "-" + c.loadPrefix() + strings.ToLower(rand.Text()[:tagLength])
	j := &Job{path: folder, committer: c}
	c.learnInputs(j, job)
	if j.Target, err = c.prepare(); err != nil {
		return nil, j.saveError(err)
	}
	return j, nil
}

func (c *changer) learnInputs(j *Job, job connector.WriteJob) {
	for _, name := range j.inputsWithin(job.InputFiles) {
		c.read[name], c.readsFolder = true, true
	}
	for _, origin := range job.Origins {
		if followLinks(origin.Path) == c.journal.Folder || len(j.inputsWithin([]string{origin.Path})) > 0 {
			c.readsFolder = true
		}
		for _, name := range j.inputsWithin(origin.Filtered) {
			c.filtered[name] = true
		}
	}
}

// tagLength gives 80 random bits, as the parts of all of a folder's saves must differ.
const tagLength = 16

func (c *changer) loadPrefix() string {
	if c.LoadID == "" {
		return ""
	}
	return journal.HashOf(c.LoadID)[:tagLength] + "-"
}

func (c *changer) prepare() (target Target, err error) {
	folder := c.journal.Folder
	if c.system, c.within, err = c.journal.Files.System(folder); err != nil {
		return target, err
	}
	if err := vfs.CanWriteNew(c.system); err != nil {
		return target, err
	}
	if _, err := c.journal.Settle(); err != nil {
		return target, err
	}
	if err := c.checkLayout(); err != nil {
		return target, err
	}
	target = Target{Folder: folder, Tag: c.tag, SkipsEmpty: true, Fingerprints: c.LoadID != ""}
	if c.LoadID != "" {
		committed, err := c.journal.Load(c.LoadID)
		if err != nil {
			return target, err
		}
		target.Committed = committed != ""
		c.loadIsIn = target.Committed
	}
	// A cancelled save must still be cleared up, and one that has committed should be finished.
	c.journal.Files.Context = context.WithoutCancel(c.journal.Files.Context)
	switch system := c.system.(type) {
	case connector.UploadSystem:
	case connector.FolderSystem:
		c.staging, err = newStaging(c.journal.Files.Context, system, c.within)
		target.Folder = strings.TrimSuffix(folder, c.within) + c.staging.staging
	default:
		err = errNoCommit
	}
	return target, err
}

// mostTries is far more than a save needs, since each that it loses is another writer's success.
const mostTries = 1000

func (c *changer) publish(receipts []Receipt) error {
	for range mostTries {
		last, err := c.journal.Settle()
		if err != nil {
			return err
		}
		if done, err := c.isDone(receipts); done || err != nil {
			return err
		}
		change, err := c.plan(receipts)
		if err != nil {
			return err
		}
		// A store may report as taken the very entry that it has just made, if it lost its answer and was asked again.
		c.keep = true
		if err = c.journal.Commit(last, change); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return fmt.Errorf("its commit may or may not have been made: %w", err)
		}
		c.loadIsIn = c.LoadID != ""
		_, err = c.journal.Settle()
		c.keep = err != nil
		return err
	}
	return fmt.Errorf("%w: other saves were first to commit %d times", load.ErrConflict, mostTries)
}

// isDone reports whether the folder, which has been settled, has this save's rows already.
func (c *changer) isDone(receipts []Receipt) (bool, error) {
	tried := c.keep
	c.keep = false
	if c.LoadID != "" {
		return c.hasLoad()
	}
	if !tried || len(receipts) == 0 {
		return false, nil
	}
	return c.exists(receipts[0].Name)
}

func (c *changer) hasLoad() (bool, error) {
	committed, err := c.journal.Load(c.LoadID)
	switch {
	case err != nil:
		return false, err
	case committed == "" && c.loadIsIn: // and so the tasks have written nothing
		return false, fmt.Errorf("%w: the folder was replaced while the job ran; run it again", load.ErrConflict)
	case committed == "":
		return false, nil
	}
	c.loadIsIn = true
	if c.readsFolder {
		return true, nil // a job that reads the folder sees its own first run, and so may well give other rows
	}
	return true, c.fingerprint.Compare(c.LoadID, committed)
}

func (c *changer) exists(name string) (bool, error) {
	_, err := c.journal.Files.Stat(vfs.Join(c.journal.Folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// plan returns the change for the folder as it now is.
func (c *changer) plan(receipts []Receipt) (change journal.Change, err error) {
	change.Add = receipts
	switch {
	case c.ReplaceFolders:
		change.Remove, err = c.replacedFiles(receipts)
	case c.ReplaceInput:
		change.Remove, err = c.rewrittenFiles(receipts)
	}
	if at := slices.IndexFunc(change.Remove, func(name string) bool { return c.filtered[name] }); at >= 0 && err == nil {
		err = fmt.Errorf("it would delete the rows of %q that format.Where leaves out. Use Where only on the folders' "+
			"columns here, and Filter if you mean to delete rows", change.Remove[at])
	}
	if c.LoadID != "" {
		change.Load = journal.LoadRecord(c.LoadID, c.fingerprint.String())
	}
	if err == nil && c.staging != nil && c.staged == "" {
		err = c.stage(receipts)
	}
	change.Staged = c.staged
	return change, err
}

// stagedLayout starts a staged folder's name, so that one which a crash has left can be known by its age.
const stagedLayout = "20060102T150405Z"

// stage moves the winners' files into the journal, where a crash of this process does not remove them.
func (c *changer) stage(receipts []Receipt) error {
	r := c.staging
	result, err := r.gather(receipts, func(receipt Receipt) string { return receipt.Ticket })
	if err != nil {
		return err
	}
	if err := r.system.MkdirAll(r.ctx, path.Join(c.within, journal.StagedFolder)); err != nil {
		return fmt.Errorf("it cannot be written: %w", cause(err))
	}
	c.staged = path.Join(journal.StagedFolder, time.Now().UTC().Format(stagedLayout)+c.tag)
	if err := r.system.Rename(r.ctx, result, path.Join(c.within, c.staged)); err != nil {
		return fmt.Errorf("its parts cannot be moved in from its parent folder: %w", cause(err))
	}
	return nil
}

func (c *changer) cleanUp() error {
	ctx := c.journal.Files.Context
	if c.staging != nil {
		return errors.Join(c.sweepStaged(), c.staging.cleanUp())
	}
	if c.keep {
		return nil
	}
	return c.system.(connector.UploadSystem).AbortUploads(ctx, c.within, func(file string) bool {
		return c.owns(path.Base(file))
	})
}

// owns reports whether a name is of this run, or of an earlier run of a load that no run can commit any more.
func (c *changer) owns(name string) bool {
	return strings.Contains(name, c.tag) || c.loadIsIn && strings.Contains(name, "-"+c.loadPrefix())
}

// abandonedAfter is far longer than a live save takes between staging its parts and committing them.
const abandonedAfter = 24 * time.Hour

// sweepStaged removes the staged folders that no entry names.
func (c *changer) sweepStaged() error {
	if c.keep || c.staged == "" && !c.loadIsIn {
		return nil
	}
	ctx, all := c.journal.Files.Context, path.Join(c.within, journal.StagedFolder)
	entries, err := c.system.ReadDir(ctx, all)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		stamp, _, _ := strings.Cut(entry.Name(), "-")
		made, parseErr := time.Parse(stagedLayout, stamp)
		if c.owns(entry.Name()) || parseErr == nil && time.Since(made) > abandonedAfter {
			err = errors.Join(err, c.system.RemoveAll(ctx, path.Join(all, entry.Name())))
		}
	}
	return err
}
