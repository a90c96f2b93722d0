package iceberg

import (
	"context"
	"fmt"
	"time"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/write"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/vfs"
)

// Compact joins the small files of each partition, and writes again those that have deletes, in one commit that
// changes no row. It takes [flint.PartSize], and format.Where to leave alone the files that cannot have such rows.
// The old files stay for the earlier snapshots, until [Table.ExpireSnapshots] removes them.
//
// Others may append meanwhile. If they replace or delete rows of the same files, Compact fails with
// [flint.ErrConflict] and changes nothing.
func (t Table) Compact(ctx context.Context, opts ...flint.Option) error {
	const action = "iceberg.Compact"
	return t.act(ctx, action, func(files vfs.Files) error {
		var size output.Size
		var where table.Where
		if err := flint.ApplyOptions(opts, &size, &where); err != nil {
			return err
		}
		compaction, err := write.NewCompaction(files, t.at, action, size, where)
		if err != nil || len(compaction.Groups) == 0 {
			return err
		}
		return flint.Write(ctx, flint.Parallelize(t.sc, compaction.Groups, flint.Partitions(len(compaction.Groups))), compaction)
	})
}

// ExpireSnapshots drops the snapshots that are older than an age, and deletes the files that only they had. It keeps the current
// snapshot, those of tags and branches, and the ids of all loads. A job that still reads an expired snapshot may fail,
// so give an age that is longer than any job.
func (t Table) ExpireSnapshots(ctx context.Context, olderThan time.Duration) error {
	return t.act(ctx, "iceberg.ExpireSnapshots", func(files vfs.Files) error {
		if olderThan < 0 {
			return fmt.Errorf("the age is %v; it cannot be negative", olderThan)
		}
		c, base, err := catalog.LoadForWrite(files, t.at)
		if err != nil {
			return err
		}
		e := &expiry{age: olderThan}
		if err := catalog.Commit(c, base, e); err != nil {
			return err
		}
		return e.deleteFiles(ctx, c)
	})
}

// expiry is a catalog.Change. To make it twice does no harm.
type expiry struct {
	age     time.Duration
	before  *catalog.Table
	updates []icetable.Update
}

func (*expiry) Made(*catalog.Table) (bool, error) { return false, nil }

func (e *expiry) Stage(current *catalog.Table, tx *icetable.Transaction) error {
	// Once its snapshot is gone, a load that was rolled back would pass for one that is in the table.
	if _, undone := write.Loads(current); len(undone) > 0 {
		if err := tx.RemoveProperties(undone); err != nil {
			return err
		}
	}
	if err := tx.ExpireSnapshots(icetable.WithOlderThan(e.age)); err != nil {
		return err
	}
	commit, err := tx.TableCommit()
	e.before, e.updates = current, commit.Updates
	return err
}

func (e *expiry) deleteFiles(ctx context.Context, c catalog.Catalog) error {
	after, err := c.Load()
	for i := 0; i < len(e.updates) && err == nil; i++ {
		err = e.updates[i].PostCommit(ctx, e.before.Table, after.Table)
	}
	if err != nil {
		return fmt.Errorf("the snapshots have expired, but some of their files are left: %w", err)
	}
	return nil
}
