// Package scan plans the reading of a table on the driver, and reads its files in tasks, with their deletes applied.
package scan

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
)

// Selection is which of a table's snapshots are read. Its zero value is the current one.
type Selection struct {
	Snapshot *int64
	AsOf     *time.Time
	After    *int64 // only what was appended after it is read; 0 stands for the empty table
}

// Request is a read into structs of one type.
type Request struct {
	Selection
	Row     reflect.Type
	Where   table.Where
	Options connector.ReadOptions
}

// Plan is how a request is read.
type Plan struct {
	Reader Reader
	Splits []connector.Split[[]Split]
	Origin connector.Origin
}

// Plan lists the files that may have the rows, and gives each task a run of splits.
func (r Request) Plan(files vfs.Files, t *catalog.Table, parallelism int) (p Plan, err error) {
	snapshot, err := r.snapshot(t)
	if err != nil {
		return p, err
	}
	var tests []*table.Test
	if p.Reader, tests, err = r.bind(t, snapshot); err != nil {
		return p, err
	}
	filter, exact := schema.Filter(tests, schemaAt(t, snapshot), t.Metadata().Schemas())
	tasks, err := r.files(files, t, snapshot, filter)
	if err != nil {
		return p, err
	}
	splits, err := p.Reader.Splits(files, t, tasks, textfile.Input{MinPartitions: r.Options.Partitions, Parallelism: parallelism})
	if err != nil {
		return p, err
	}
	p.Splits = pack(splits, r.Options.Partitions, parallelism, files)
	p.Origin.Path, err = t.Resolve(t.Location())
	if read := cmp.Or(snapshot, t.CurrentSnapshot()); read != nil {
		p.Origin.Snapshot = strconv.FormatInt(read.SnapshotID, 10)
	}
	for _, task := range tasks {
		// The residual is what is left of the filter once a file's partition is known.
		if len(tests) > 0 && (!exact || task.Residual == nil || !task.Residual.Equals(ice.AlwaysTrue{})) {
			path, _ := t.Resolve(task.File.FilePath()) // Splits has tried it
			p.Origin.Filtered = append(p.Origin.Filtered, path)
		}
	}
	return p, err
}

// snapshot returns the one that was asked for, or nil for the current one.
func (s Selection) snapshot(t *catalog.Table) (*icetable.Snapshot, error) {
	switch {
	case s.Snapshot != nil && s.AsOf != nil:
		return nil, errors.New("it takes only one of AtSnapshot and AsOf")
	case s.Snapshot != nil:
		if snapshot := t.SnapshotByID(*s.Snapshot); snapshot != nil {
			return snapshot, nil
		}
		return nil, fmt.Errorf("it has no snapshot %d, which may have expired; Snapshots lists those that it has", *s.Snapshot)
	case s.AsOf != nil:
		if snapshot := t.SnapshotAsOf(s.AsOf.UnixMilli(), true); snapshot != nil {
			return snapshot, nil
		}
		return nil, fmt.Errorf("it has no snapshot from %s or before; Snapshots lists those that it has", s.AsOf.Format(time.RFC3339Nano))
	}
	return nil, nil
}

// schemaAt returns the schema that a table had at a snapshot, which may be nil.
func schemaAt(t *catalog.Table, snapshot *icetable.Snapshot) *ice.Schema {
	if snapshot == nil || snapshot.SchemaID == nil {
		return t.Schema()
	}
	return cmp.Or(t.Schemas()[*snapshot.SchemaID], t.Schema())
}

// bind takes the names that the columns had at the snapshot, as Spark does. A struct that does not fit those is matched
// with today's, so that one struct serves for all of a table's history.
func (r Request) bind(t *catalog.Table, snapshot *icetable.Snapshot) (reader Reader, tests []*table.Test, err error) {
	for _, s := range []*ice.Schema{schemaAt(t, snapshot), t.Schema()} {
		reader = Reader{Schema: *schema.For(s, t.NameMapping(), columns.ForReading), Where: r.Where}
		if _, tests, err = reader.query().Bind(r.Row); err == nil {
			break
		}
	}
	return reader, tests, err
}

func (r Request) files(files vfs.Files, t *catalog.Table, to *icetable.Snapshot, filter ice.BooleanExpression) ([]icetable.FileScanTask, error) {
	if r.After == nil {
		return Files(files, t, to, filter)
	}
	appends, last := t.NewIncrementalAppendScan(icetable.WithRowFilter(filter)), cmp.Or(to, t.CurrentSnapshot())
	if to != nil {
		appends = appends.ToSnapshot(to.SnapshotID)
	}
	switch {
	case last != nil && last.SnapshotID == *r.After:
		return nil, nil
	case *r.After != 0:
		appends = appends.FromSnapshotExclusive(*r.After)
	case last != nil:
		if _, whole := icetable.AncestorsOfChecked(last.SnapshotID, t.SnapshotByID); !whole {
			return nil, errors.New("its first snapshots have expired, so it no longer knows all that was appended")
		}
	}
	return wholeFiles(appends.PlanFiles(files.Context))
}

// Files returns a snapshot's data files that may have rows for a filter, each with all its deletes.
// A nil snapshot is the current one.
func Files(files vfs.Files, t *catalog.Table, at *icetable.Snapshot, filter ice.BooleanExpression) ([]icetable.FileScanTask, error) {
	list := func(filter ice.BooleanExpression) ([]icetable.FileScanTask, error) {
		options := []icetable.ScanOption{icetable.WithRowFilter(filter)}
		if at != nil {
			options = append(options, icetable.WithSnapshotID(at.SnapshotID))
		}
		return wholeFiles(t.Scan(options...).PlanFiles(files.Context))
	}
	chosen, err := list(filter)
	if err != nil || len(chosen) == 0 || filter.Equals(ice.AlwaysTrue{}) {
		return chosen, err
	}
	if summary := cmp.Or(at, t.CurrentSnapshot()).Summary; summary != nil && summary.Properties["total-equality-deletes"] == "0" {
		return chosen, nil
	}
	// The library skips equality deletes by the filter too, even on columns that are no part of their key.
	all, err := list(ice.AlwaysTrue{})
	deletes := map[string][]ice.DataFile{}
	for _, task := range all {
		deletes[task.File.FilePath()] = task.EqualityDeleteFiles
	}
	for i := range chosen {
		chosen[i].EqualityDeleteFiles = deletes[chosen[i].File.FilePath()]
	}
	return chosen, err
}

// wholeFiles undoes the library's cutting of large files, and puts the files in the order in which they were added.
func wholeFiles(tasks []icetable.FileScanTask, err error) ([]icetable.FileScanTask, error) {
	if err != nil {
		return nil, fmt.Errorf("list its files: %w", err)
	}
	sequence := func(task icetable.FileScanTask) int64 { return *cmp.Or(task.DataSequenceNumber, new(int64)) }
	slices.SortStableFunc(tasks, func(a, b icetable.FileScanTask) int {
		return cmp.Or(cmp.Compare(sequence(a), sequence(b)), cmp.Compare(a.File.FilePath(), b.File.FilePath()))
	})
	// A file that a table lists twice has its rows twice, so only the further pieces of one listing are dropped.
	return slices.CompactFunc(tasks, func(a, b icetable.FileScanTask) bool { return a.File == b.File }), nil
}

func pack(splits []Split, partitions, parallelism int, files vfs.Files) (tasks []connector.Split[[]Split]) {
	ranges := make([]textfile.Split, len(splits))
	for i := range splits {
		ranges[i] = splits[i].Split.Split
	}
	for _, run := range textfile.Pack(ranges, partitions, parallelism, files.Settings) {
		task := textfile.Describe(run, splits[:len(run)])
		for _, split := range task.Value {
			for _, d := range split.Deletes {
				task.Files = append(task.Files, d.Path)
			}
		}
		tasks, splits = append(tasks, task), splits[len(run):]
	}
	return tasks
}
