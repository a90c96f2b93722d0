package write

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/scan"
	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/files/load"
)

// replacedFiles returns the data files of the partitions that the load writes. It fails if to remove them would undo
// what another writer has done since the job began, or since the job listed the table.
func (l *Load) replacedFiles(current *catalog.Table) (removed []ice.DataFile, err error) {
	now, err := l.filesInWritten(current, nil)
	if err != nil {
		return nil, err
	}
	if !onlyCompactedSince(l.base, current) {
		if err := l.checkUnchanged(l.base, l.base.CurrentSnapshot(), now); err != nil {
			return nil, err
		}
	}
	for _, origin := range l.origins {
		if err := l.checkAllRead(current, origin, now); err != nil {
			return nil, err
		}
	}
	for _, task := range now {
		removed = append(removed, task.File)
	}
	return removed, nil
}

// checkUnchanged compares the written partitions with what they were at a snapshot, which is nil for the empty table.
func (l *Load) checkUnchanged(t *catalog.Table, then *icetable.Snapshot, now []icetable.FileScanTask) (err error) {
	var before []icetable.FileScanTask
	if then != nil {
		before, err = l.filesInWritten(t, then)
	}
	if err == nil && !maps.Equal(locationsOf(before), locationsOf(now)) {
		return errPartitionChanged
	}
	return err
}

var errPartitionChanged = fmt.Errorf("%w: one of the partitions is not as it was when the job began, or as the job has "+
	"read it. Nothing was changed; build the job anew and run it again", load.ErrConflict)

// onlyCompactedSince reports whether a table surely has the rows that it had in an earlier version.
func onlyCompactedSince(base, current *catalog.Table) bool {
	from, to := base.CurrentSnapshot(), current.CurrentSnapshot()
	if from == nil || to == nil {
		return from == to
	}
	between, found := icetable.AncestorsBetween(to.SnapshotID, from.SnapshotID, current.SnapshotByID)
	changesRows := func(s icetable.Snapshot) bool { return s.Summary == nil || s.Summary.Operation != icetable.OpReplace }
	return found && !slices.ContainsFunc(between, changesRows)
}

// locationsOf returns those of some data files and of their delete files.
func locationsOf(tasks []icetable.FileScanTask) map[string]bool {
	locations := map[string]bool{}
	for _, task := range tasks {
		locations[task.File.FilePath()] = true
		for _, deletes := range scan.DeletesOf(task) {
			locations[deletes.FilePath()] = true
		}
	}
	return locations
}

// checkAllRead keeps a job that merges rows into partitions from deleting any that it has not seen.
func (l *Load) checkAllRead(current *catalog.Table, origin connector.Origin, replaced []icetable.FileScanTask) error {
	id, _ := strconv.ParseInt(origin.Snapshot, 10, 64)
	read := current.SnapshotByID(id)
	if read == nil && origin.Snapshot != "" {
		return errPartitionChanged
	}
	if err := l.checkUnchanged(current, read, replaced); err != nil {
		return err
	}
	filtered := slices.Sorted(slices.Values(origin.Filtered))
	for _, task := range replaced {
		path, err := current.Resolve(task.File.FilePath())
		if err != nil {
			return err
		}
		if _, partly := slices.BinarySearch(filtered, path); partly || !l.read[path] {
			return fmt.Errorf("it would delete the rows of %q that the job has not read. Have format.Where take whole "+
				"partitions here, and use Filter if you mean to delete rows", path)
		}
	}
	return nil
}

// filesInWritten returns a table's data files that lie in the partitions which the load writes.
func (l *Load) filesInWritten(t *catalog.Table, at *icetable.Snapshot) (within []icetable.FileScanTask, err error) {
	all, err := scan.Files(l.files, t, at, ice.AlwaysTrue{})
	if err != nil {
		return nil, err
	}
	spec := l.base.Metadata().PartitionSpecByID(l.Spec)
	written := map[string]ice.DataFile{}
	for _, file := range l.added {
		written[schema.KeyOf(file, spec)] = file
	}
	for _, task := range all {
		switch {
		case spec.IsUnpartitioned():
			within = append(within, task)
		case int(task.File.SpecID()) != l.Spec:
			if err := l.checkApart(task.File, spec, written); err != nil {
				return nil, err
			}
		case written[schema.KeyOf(task.File, spec)] != nil:
			within = append(within, task)
		}
	}
	return within, nil
}

// checkApart refuses a file from a time when the table had other partitions, unless its bounds show that it has no rows
// of the written ones. Such rows would stay, beside those that were to replace them.
func (l *Load) checkApart(old ice.DataFile, spec *ice.PartitionSpec, written map[string]ice.DataFile) error {
	for _, file := range written {
		apart := false
		for _, field := range spec.Fields() {
			apart = apart || l.excludes(old, field, file.Partition()[field.FieldID])
		}
		if !apart {
			return fmt.Errorf("its file %q is from when it was partitioned in another way, and may have rows of a "+
				"partition that is to be replaced; rewrite it first, as Spark's rewrite_data_files does", old.FilePath())
		}
	}
	return nil
}

// excludes reports whether a file's bounds show that none of its rows has a value for a partition field.
func (l *Load) excludes(file ice.DataFile, field ice.PartitionField, value any) bool {
	source, _ := l.base.Schema().FindTypeByID(field.SourceID())
	if value == nil || !field.Transform.PreservesOrder() {
		return false
	}
	compareWith := func(bounds map[int][]byte) int {
		raw, known := bounds[field.SourceID()]
		bound, err := ice.LiteralFromBytes(source, raw)
		if !known || err != nil {
			return 0
		}
		return compareOrdered(value, field.Transform.Apply(ice.Optional[ice.Literal]{Valid: true, Val: bound}).Val)
	}
	return compareWith(file.LowerBoundValues()) < 0 || compareWith(file.UpperBoundValues()) > 0
}

// compareOrdered compares a partition's value with a bound. It gives 0 unless they are integers, times or strings.
func compareOrdered(value any, bound ice.Literal) int {
	switch bound := bound.(type) {
	case ice.StringLiteral:
		text, _ := value.(string)
		return bytes.Compare([]byte(text), []byte(bound))
	case ice.Int32Literal, ice.Int64Literal, ice.DateLiteral, ice.TimeLiteral, ice.TimestampLiteral:
		a, b := schema.AppendKey(nil, value), schema.AppendKey(nil, bound)
		a[1] ^= 0x80 // so that the bytes of signed numbers are in order
		b[1] ^= 0x80
		return bytes.Compare(a, b)
	}
	return 0
}
