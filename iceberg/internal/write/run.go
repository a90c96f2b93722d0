package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/vfs"
)

// runKey is the property of a snapshot's summary that says which run committed it.
const runKey = "flint.run"

// run is the driver's side of one job that writes data files.
type run struct {
	Target
	action  string
	files   vfs.Files
	catalog catalog.Catalog
	base    *catalog.Table // as it was before the job
	id      string
	// location is the run's folder as the table's metadata spells it.
	location string

	untrack func()
	added   []ice.DataFile
	kept    map[string]bool // the names of the files that the table has, or may have
}

func newRun(files vfs.Files, at catalog.Address, action string, size output.Size, how columns.Binding) (r *run, err error) {
	r = &run{action: action, files: files, id: uuid.NewString(), untrack: func() {}}
	if r.catalog, r.base, err = catalog.LoadForWrite(files, at); err != nil {
		return nil, err
	}
	t, properties := r.base, r.base.Properties()
	if key := properties["encryption.key-id"]; key != "" {
		return nil, errors.New("it asks for encryption, which Flint cannot give")
	}
	r.location = strings.TrimSuffix(cmp.Or(properties[icetable.WriteDataPathKey], t.Location()+"/data"), "/") + "/" + r.id
	r.Schema = *schema.For(t.Schema(), t.NameMapping(), how)
	r.Metrics = metricsModes(t.Schema(), properties)
	r.FileBytes = cmp.Or(size.Bytes, properties.GetInt64(icetable.WriteTargetFileSizeBytesKey, defaultFileBytes))
	if codec := strings.ToLower(properties[icetable.ParquetCompressionKey]); codec == "gzip" || codec == "zstd" {
		r.Compression = codec
	}
	r.Folder, err = t.Resolve(r.location)
	return r, err
}

// defaultFileBytes is Iceberg's.
const defaultFileBytes = 512 << 20

// Name returns that of the action.
func (r *run) Name() string { return r.action }

// begin has a local run's files removed if the driver is killed before it tries to commit them.
func (r *run) begin(job connector.WriteJob) (err error) {
	if !vfs.IsLocal(r.Folder) {
		return nil
	}
	untrack, err := job.RemoveOnExit(r.Folder)
	if err == nil {
		r.untrack = untrack
	}
	return err
}

// commit commits the winners' files by a change.
func (r *run) commit(results []Result, change catalog.Change) error {
	names := map[string]bool{}
	for _, result := range results {
		for _, file := range result.Files {
			entry, err := file.entry(r.location, r.base.Metadata().PartitionSpecByID(file.Spec), r.base.Schema())
			if err != nil {
				return err
			}
			r.added, names[file.Name] = append(r.added, entry), true
		}
	}
	if err := r.checkShared(names); err != nil {
		return err
	}
	r.untrack()
	r.kept = names
	err := catalog.Commit(r.catalog, r.base, change)
	if err != nil && !errors.Is(err, catalog.ErrInDoubt) {
		r.kept = nil
	}
	return err
}

// checkShared keeps a snapshot from listing files that executors have written to disks of their own.
func (r *run) checkShared(names map[string]bool) error {
	if !vfs.IsLocal(r.Folder) {
		return nil
	}
	for name := range names {
		if _, err := r.files.Stat(vfs.Join(r.Folder, name)); err != nil {
			return fmt.Errorf("the driver cannot see a file that a task has written, "+
				"so they do not share the table's file system: %v", err) // it must not pass for a missing table
		}
	}
	return nil
}

// landed reports whether the table has this run's snapshot.
func (r *run) landed(current *catalog.Table) bool { return snapshotOf(current, r.id) != nil }

func snapshotOf(t *catalog.Table, run string) *icetable.Snapshot {
	snapshots := t.Metadata().Snapshots()
	at := slices.IndexFunc(snapshots, func(s icetable.Snapshot) bool { return s.Summary != nil && s.Summary.Properties[runKey] == run })
	if at < 0 {
		return nil
	}
	return &snapshots[at]
}

// Abort removes the run's files that the table does not have.
func (r *run) Abort(ctx context.Context, others []connector.Aborted[Result]) error {
	files := vfs.Files{Context: ctx, Settings: r.files.Settings}
	if len(r.kept) == 0 {
		err := files.Remove(r.Folder)
		if err == nil {
			r.untrack()
		}
		return err
	}
	if len(others) == 0 {
		return nil
	}
	entries, err := files.ReadDir(r.Folder)
	if err != nil {
		return err
	}
	return vfs.Each(entries, func(entry fs.DirEntry) error {
		if r.kept[entry.Name()] {
			return nil
		}
		return files.Remove(vfs.Join(r.Folder, entry.Name()))
	})
}
