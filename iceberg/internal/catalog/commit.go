package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/vfs"
)

// newestWritable is the last version of Iceberg's format that Flint writes. The next needs an id for each row.
const newestWritable = 2

// LoadForWrite is Load for a table that is to be changed.
func LoadForWrite(files vfs.Files, at Address) (Catalog, *Table, error) {
	c, t, err := Load(files, at)
	if err != nil {
		return nil, nil, err
	}
	if version := t.Metadata().Version(); version > newestWritable {
		return nil, nil, fmt.Errorf("it has format version %d, which Flint can read but not write", version)
	}
	if err := c.prepareWrite(t); err != nil {
		return nil, nil, err
	}
	return c, t, checkLocation(cmp.Or(t.Properties()[icetable.WriteMetadataPathKey], t.Location()))
}

// Change is one atomic commit. It is worked out anew for each version of the table that it is tried on.
type Change interface {
	// Made reports whether the table has the change already, since a commit can succeed and still seem to fail.
	Made(current *Table) (bool, error)
	// Stage adds the change to a transaction on the table. Its error ends the commit.
	Stage(current *Table, tx *icetable.Transaction) error
}

// ErrInDoubt is wrapped by the error of a commit that may have been made, or may yet be.
var ErrInDoubt = errors.New("the commit may or may not have been made; it is safe to run the job again")

const (
	// Each conflict is another writer's success, so many of them in a row still mean progress.
	mostConflicts, conflictPause = 100, 5 * time.Millisecond
	// These outlast a catalog that is away for about ten seconds.
	mostFailures, failurePause = 10, 100 * time.Millisecond
	longestPause               = 2 * time.Second
)

// pause waits for a time that doubles with each try, and reports whether the action may go on.
func pause(ctx context.Context, first time.Duration, try int) bool {
	longest := min(first<<min(try, 16), longestPause)
	select {
	case <-time.After(longest/2 + rand.N(longest/2)):
		return true
	case <-ctx.Done():
		return false
	}
}

// Commit makes a change to the table that base is an earlier version of.
func Commit(c Catalog, base *Table, change Change) error {
	k := committer{catalog: c, base: base, change: change}
	err := k.run()
	if err != nil && k.inDoubt {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return err
}

type committer struct {
	catalog Catalog
	base    *Table
	change  Change

	conflicts, failures int
	// lost is the last try, if the catalog said that another came first. A store that was asked twice says so
	// of the try's own success too, so that is sure only once the table has been seen without the change.
	lost    *Table
	inDoubt bool
}

func (k *committer) run() error {
	for {
		current, made, err := k.look()
		if made || err != nil {
			return err
		}
		commit, err := k.stage(current)
		if err != nil || len(commit.Updates) == 0 {
			current.io.discard()
			return err
		}
		if err = k.catalog.swap(current, commit); err == nil {
			return nil
		}
		if err := k.prepareRetry(current, err); err != nil {
			return err
		}
	}
}

// look loads the table, and reports whether it has the change.
func (k *committer) look() (current *Table, made bool, err error) {
	if current, err = k.catalog.Load(); err != nil {
		return nil, false, err
	}
	if current.Metadata().TableUUID() != k.base.Metadata().TableUUID() {
		return nil, false, fmt.Errorf("%w: the table was dropped and made again while the job ran", load.ErrConflict)
	}
	if made, err = k.change.Made(current); !made && err == nil && k.lost != nil {
		k.lost.io.discard()
		k.lost, k.inDoubt = nil, k.failures > 0
	}
	return current, made, err
}

func (k *committer) stage(current *Table) (icetable.TableCommit, error) {
	tx, err := current.NewTransactionOnBranchWithError(icetable.MainBranch)
	if err == nil {
		err = k.change.Stage(current, tx)
	}
	if err == nil {
		err = mendEmptyBounds(current, tx)
	}
	if err != nil {
		return icetable.TableCommit{}, err
	}
	return tx.TableCommit()
}

// prepareRetry returns nil if a swap that failed should be tried again. That is safe even if the swap is still on its
// way, since all tries are of one version or of those after it, and the catalog takes one commit for each version.
func (k *committer) prepareRetry(tried *Table, err error) error {
	ctx := tried.io.files.Context
	if errors.Is(err, errRefused) {
		tried.io.discard()
		return err
	}
	k.inDoubt = true
	if !errors.Is(err, errMoved) {
		if k.failures++; k.failures < mostFailures && !vfs.Lasting(err) && pause(ctx, failurePause, k.failures) {
			return nil
		}
		return err
	}
	k.lost = tried
	if k.conflicts++; k.conflicts < mostConflicts && pause(ctx, conflictPause, k.conflicts) {
		return nil
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: other writers were first to commit %d times: %w", load.ErrConflict, k.conflicts, err))
}
