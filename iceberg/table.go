package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/write"
	"github.com/flint/flint/internal/files/vfs"
)

// Table names a table, which need not exist yet. It holds nothing open, and each action sees the table as it then is.
// The error of an action on a table that is missing wraps [io/fs.ErrNotExist].
type Table struct {
	sc *flint.Context
	at catalog.Address
}

// InFolder names a table in the embedded catalog, which needs no server: the table's folder says which version is
// current. Spark knows this layout as a Hadoop catalog. Any number of programs may write to the table at once.
//
// The path may also be that of a .metadata.json file, to read one version of a table from any other catalog.
func InFolder(sc *flint.Context, path string) Table {
	return Table{sc, catalog.Address{Name: path}}
}

// InRESTCatalog names a table, as NAMESPACE.TABLE, in the REST catalog at uri. properties may be nil, and has Iceberg's
// usual keys, such as "warehouse", "token" and "credential". They stay on the driver.
//
// The table's files are reached with the application's own settings, and not with credentials from the catalog.
func InRESTCatalog(sc *flint.Context, uri, name string, properties map[string]string) Table {
	return Table{sc, catalog.Address{Name: name, URI: uri, Properties: maps.Clone(properties)}}
}

// act runs an action that needs the table's files, and names both in its error.
func (t Table) act(ctx context.Context, action string, do func(vfs.Files) error) error {
	if t.sc == nil {
		return errors.New(action + ": the Table is not from InFolder or InRESTCatalog")
	}
	if err := do(vfs.For(ctx, t.sc.Settings())); err != nil {
		return fmt.Errorf("%s: the table %q: %w", action, t.at.Name, err)
	}
	return nil
}

// Snapshot is a table as one commit left it.
type Snapshot struct {
	ID        int64
	Time      time.Time
	Operation string // "append", "overwrite", "delete", or "replace" for a compaction
	LoadID    string // if Flint's [Append] or [ReplacePartitions] committed it
}

// Snapshots returns the table's history, from the oldest snapshot that has not expired to the current one.
func (t Table) Snapshots(ctx context.Context) (history []Snapshot, err error) {
	err = t.act(ctx, "iceberg.Snapshots", func(files vfs.Files) error {
		_, current, err := catalog.Load(files, t.at)
		if err != nil || current.CurrentSnapshot() == nil {
			return err
		}
		for _, s := range slices.Backward(icetable.AncestorsOf(current.CurrentSnapshot().SnapshotID, current.SnapshotByID)) {
			snapshot := Snapshot{ID: s.SnapshotID, Time: time.UnixMilli(s.TimestampMs).UTC()}
			if s.Summary != nil {
				snapshot.Operation, snapshot.LoadID = string(s.Summary.Operation), s.Summary.Properties[write.LoadKey]
			}
			history = append(history, snapshot)
		}
		return nil
	})
	return history, err
}

// Loads returns the ids of the loads that are in the table, sorted. It has those whose snapshots have expired, and
// those that had no rows. A job can thus tell which of its inputs are new.
func (t Table) Loads(ctx context.Context) (ids []string, err error) {
	err = t.act(ctx, "iceberg.Loads", func(files vfs.Files) error {
		_, current, err := catalog.Load(files, t.at)
		if err == nil {
			ids, _ = write.Loads(current)
		}
		return err
	})
	return ids, err
}
