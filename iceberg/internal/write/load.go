package write

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/vfs"
)

const (
	// loadPrefix and a load's id name a property of the table, whose value is the load's fingerprint and its run's id.
	// The record is not only in the snapshot, because a load must still be known when that has expired.
	loadPrefix = "flint.load."
	// LoadKey is the property of a snapshot's summary that has the load's id.
	LoadKey = "flint.load-id"
)

// Request describes an append, or a replacement of partitions.
type Request struct {
	Action  string
	Table   catalog.Address
	ID      string
	Replace bool
	Row     reflect.Type
	Size    output.Size
}

// Load is the part of such a sink that does not depend on the type of its rows.
type Load struct {
	*run
	request     Request
	read        map[string]bool    // the job's input files
	origins     []connector.Origin // its reads of this very table
	fingerprint load.Fingerprint
	byAnother   bool // the table has the load from another run
}

// NewLoad loads the table, and refuses rows that do not fit it.
func NewLoad(files vfs.Files, request Request) (l *Load, err error) {
	if err := load.CheckID(request.ID); err != nil {
		return nil, err
	}
	l = &Load{request: request, read: map[string]bool{}}
	if l.run, err = newRun(files, request.Table, request.Action, request.Size, columns.ForWriting); err != nil {
		return nil, err
	}
	spec := l.base.Spec()
	l.Spec = spec.ID()
	if l.Partitions, err = schema.PartitionFields(spec); err != nil {
		return nil, err
	}
	_, l.Committed = recordOf(l.base, request.ID)
	_, _, err = l.Bind(request.Row)
	return l, err
}

// Prepare is the sink's Begin.
func (l *Load) Prepare(job connector.WriteJob) error {
	root, err := l.base.Resolve(l.base.Location())
	if err != nil {
		return err
	}
	for _, input := range job.InputFiles {
		l.read[input] = true
	}
	l.origins = slices.DeleteFunc(slices.Clone(job.Origins), func(origin connector.Origin) bool { return origin.Path != root })
	return l.begin(job)
}

// Commit adds the winners' files to the table, in one snapshot.
func (l *Load) Commit(_ context.Context, results []Result) error {
	for _, result := range results {
		l.fingerprint.Merge(result.Fingerprint)
	}
	err := l.commit(results, l)
	if l.byAnother {
		l.kept = nil
	}
	if err != nil {
		return fmt.Errorf("%s: the table %q: %w", l.action, l.request.Table.Name, err)
	}
	return nil
}

type record struct{ fingerprint, run string }

// recordOf returns the record of a load, and whether its rows are in the table. They are not after a rollback.
func recordOf(t *catalog.Table, id string) (r record, in bool) {
	value, recorded := t.Properties()[loadPrefix+id]
	r.fingerprint, r.run, _ = strings.Cut(value, " ")
	return r, recorded && !rolledBack(t)[r.run]
}

// rolledBack returns the runs whose snapshots the table still has, but not among the ancestors of its current one.
func rolledBack(t *catalog.Table) map[string]bool {
	ancestors, whole := map[int64]bool{}, true
	var knownSince int64
	if current := t.CurrentSnapshot(); current != nil {
		var line []icetable.Snapshot
		line, whole = icetable.AncestorsOfChecked(current.SnapshotID, t.SnapshotByID)
		for _, snapshot := range line {
			ancestors[snapshot.SnapshotID], knownSince = true, snapshot.TimestampMs
		}
	}
	runs := map[string]bool{}
	for _, snapshot := range t.Metadata().Snapshots() {
		// One that a tag has kept may be an ancestor of those that have expired.
		if snapshot.Summary != nil && !ancestors[snapshot.SnapshotID] && (whole || snapshot.TimestampMs > knownSince) {
			runs[snapshot.Summary.Properties[runKey]] = true
		}
	}
	delete(runs, "")
	return runs
}

// Loads returns the ids of the loads that are in a table, sorted, and the properties of those that were rolled back.
func Loads(t *catalog.Table) (ids, undone []string) {
	runs := rolledBack(t)
	for key, value := range t.Properties() {
		_, run, _ := strings.Cut(value, " ")
		switch id, isLoad := strings.CutPrefix(key, loadPrefix); {
		case isLoad && runs[run]:
			undone = append(undone, key)
		case isLoad:
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, undone
}

// Made implements catalog.Change.
func (l *Load) Made(current *catalog.Table) (bool, error) {
	earlier, in := recordOf(current, l.request.ID)
	switch {
	case earlier.run == l.id || l.landed(current):
		return true, nil
	case !in && l.Committed: // and so the tasks have written nothing
		return false, fmt.Errorf("%w: the load was rolled back while the job ran; run it again", load.ErrConflict)
	case !in:
		return false, nil
	}
	l.byAnother = true
	if len(l.origins) > 0 {
		return true, nil // a job that reads the table sees its own first run, and so may well give other rows
	}
	return true, l.fingerprint.Compare(l.request.ID, earlier.fingerprint)
}

// Stage implements catalog.Change.
func (l *Load) Stage(current *catalog.Table, tx *icetable.Transaction) error {
	if err := l.checkSchema(current); err != nil {
		return err
	}
	var removed []ice.DataFile
	var err error
	if l.request.Replace && len(l.added) > 0 {
		if removed, err = l.replacedFiles(current); err != nil {
			return err
		}
	}
	// Flint's files have field ids, and names that no other file has.
	summary := ice.Properties{runKey: l.id, LoadKey: l.request.ID}
	err = tx.ReplaceDataFilesWithDataFiles(l.files.Context, removed, l.added, summary,
		icetable.WithoutAutoNameMapping(), icetable.WithoutDuplicateCheck())
	if err != nil {
		return err
	}
	return tx.SetProperties(ice.Properties{loadPrefix + l.request.ID: l.fingerprint.String() + " " + l.id})
}

// checkSchema refuses the one change of a schema that the new files may not fit.
func (r *run) checkSchema(current *catalog.Table) error {
	if current.Schema().ID == r.base.Schema().ID {
		return nil
	}
	before, err := ice.IndexByID(r.base.Schema())
	if err != nil {
		return err
	}
	var check func(fields []ice.NestedField) error
	check = func(fields []ice.NestedField) error {
		for _, field := range fields {
			old, existed := before[field.ID]
			if field.Required && !old.Required {
				return fmt.Errorf("%w: the column %s became required while the job ran", load.ErrConflict, field.Name)
			}
			if nested, ok := field.Type.(ice.NestedType); ok && existed {
				if err := check(nested.Fields()); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return check(current.Schema().Fields())
}
