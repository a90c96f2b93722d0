package catalog

import (
	"bytes"
	"slices"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
)

// mendEmptyBounds writes a new snapshot's manifest list again if the library has spoilt it. Where a manifest's least
// partition is the empty string, the library records no bound. To every reader that means "only nulls here", so a
// query with a condition on that column would skip all of the manifest's rows.
func mendEmptyBounds(t *Table, tx *icetable.Transaction) error {
	textual := textualFields(t)
	if len(textual) == 0 {
		return nil
	}
	staged, err := tx.StagedTable()
	if err != nil {
		return err
	}
	s := staged.CurrentSnapshot()
	if s == nil || t.SnapshotByID(s.SnapshotID) != nil {
		return nil
	}
	manifests, err := s.Manifests(t.io)
	if err != nil {
		return err
	}
	spoilt := false
	for i, manifest := range manifests {
		if summaries := manifest.Partitions(); fillBounds(summaries, textual[manifest.PartitionSpecID()]) {
			manifests[i], spoilt = withSummaries(manifest, summaries), true
		}
	}
	if !spoilt {
		return nil
	}
	var list bytes.Buffer
	err = ice.WriteManifestList(t.Metadata().Version(), &list, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, 0, manifests)
	if err != nil {
		return err
	}
	return t.io.WriteFile(s.ManifestList, list.Bytes())
}

// textualFields returns, by spec, the indexes of the partition fields whose values can be empty.
func textualFields(t *Table) map[int32][]int {
	textual := map[int32][]int{}
	for _, spec := range t.Metadata().PartitionSpecs() {
		for i, field := range spec.Fields() {
			source, exists := t.Schema().FindTypeByID(field.SourceID())
			if !exists {
				continue
			}
			switch field.Transform.ResultType(source).(type) {
			case ice.StringType, ice.BinaryType:
				textual[int32(spec.ID())] = append(textual[int32(spec.ID())], i)
			}
		}
	}
	return textual
}

// fillBounds gives the missing bounds of some fields the empty value, and reports whether there were any. A field that
// does have only nulls is then merely not skipped.
func fillBounds(summaries []ice.FieldSummary, fields []int) (filled bool) {
	for i := range summaries {
		for _, bound := range []**[]byte{&summaries[i].LowerBound, &summaries[i].UpperBound} {
			if slices.Contains(fields, i) && (*bound == nil || **bound == nil) {
				*bound, filled = &[]byte{}, true
			}
		}
	}
	return filled
}

func withSummaries(m ice.ManifestFile, summaries []ice.FieldSummary) ice.ManifestFile {
	return ice.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
		Content(m.ManifestContent()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).KeyMetadata(m.KeyMetadata()).
		AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
		AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).
		Partitions(summaries).Build()
}
