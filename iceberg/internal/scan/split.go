package scan

import (
	"cmp"
	"fmt"
	"slices"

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

// Split is part of a data file, with the deletes that apply to that file.
type Split struct {
	table.Split
	Location string // of the file, as position deletes spell it
	Deletes  []Delete
}

// Delete is a file of deletes.
type Delete struct {
	Path string
	Size int64
	Rows int64
	// KeyIDs are the columns of an equality delete.
	KeyIDs []int
	// VectorAt and VectorSize are the place of a deletion vector in its file.
	VectorAt, VectorSize int64
}

// mostEqualityDeletes bounds the keys that a task holds for one data file, since they lie outside the memory budget.
const mostEqualityDeletes = 10_000_000

// DeletesOf returns all the delete files of a data file.
func DeletesOf(task icetable.FileScanTask) []ice.DataFile {
	return slices.Concat(task.DeleteFiles, task.DeletionVectorFiles, task.EqualityDeleteFiles)
}

// Splits cuts data files into splits, and has the reader learn the columns that their deletes need.
func (r *Reader) Splits(files vfs.Files, t *catalog.Table, tasks []icetable.FileScanTask, in textfile.Input) ([]Split, error) {
	wholes, pinned := make([]Split, len(tasks)), make([]vfs.Pinned, len(tasks))
	for i, task := range tasks {
		var err error
		if wholes[i], err = r.Whole(t, task); err != nil {
			return nil, err
		}
		pinned[i].Listed = vfs.Listed{Path: wholes[i].Path, Size: wholes[i].Size, Version: wholes[i].Version}
	}
	if err := findHosts(files, pinned); err != nil {
		return nil, err
	}
	in.Binary = true
	ranges, err := textfile.Cut(files, pinned, in)
	splits, file := make([]Split, len(ranges)), -1
	for i, piece := range ranges {
		if piece.Start == 0 {
			file++
		}
		splits[i] = wholes[file]
		splits[i].Split.Split = piece
	}
	return splits, err
}

// findHosts asks where the files' blocks lie, on a system such as HDFS that may know. Other files are not looked at.
func findHosts(files vfs.Files, pinned []vfs.Pinned) error {
	var asked []*vfs.Pinned
	for i := range pinned {
		system, _, err := files.System(pinned[i].Path)
		if err != nil {
			return err
		}
		_, versioned := system.(connector.VersionedSystem)
		if _, folders := system.(connector.FolderSystem); folders && versioned {
			asked = append(asked, &pinned[i])
		}
	}
	return vfs.Each(asked, func(file *vfs.Pinned) error {
		found, err := files.Find(file.Path)
		if err != nil {
			return textfile.FileError(file.Path, err)
		}
		located, err := files.Pin([]vfs.Found{found})
		file.Blocks = located[0].Blocks
		return err
	})
}

// Whole returns the split that covers all of a data file.
func (r *Reader) Whole(t *catalog.Table, task icetable.FileScanTask) (split Split, err error) {
	file := task.File
	path, err := readablePath(t, file)
	if err != nil {
		return split, err
	}
	split.Split.Split = wholeOf(path, file.FileSizeBytes())
	split.Location, split.Constants = file.FilePath(), constantsOf(t, file)
	var keys int64
	for _, deletes := range DeletesOf(task) {
		d := Delete{Size: deletes.FileSizeBytes(), Rows: deletes.Count()}
		if d.Path, err = readablePath(t, deletes); err != nil {
			return split, err
		}
		if deletes.ContentType() == ice.EntryContentEqDeletes {
			d.KeyIDs = slices.Sorted(slices.Values(deletes.EqualityFieldIDs()))
			keys += d.Rows
			err = r.learnKeys(t, d.KeyIDs)
		} else if icetable.IsDeletionVector(deletes) {
			d.VectorAt, d.VectorSize = *cmp.Or(deletes.ContentOffset(), new(int64)), *cmp.Or(deletes.ContentSizeInBytes(), new(int64))
		}
		if err != nil {
			return split, fmt.Errorf("its delete file %q: %w", d.Path, err)
		}
		split.Deletes = append(split.Deletes, d)
	}
	if keys > mostEqualityDeletes {
		return split, fmt.Errorf("%d equality deletes apply to %q, and Flint takes at most %d; "+
			"compact the table with the tool that wrote them", keys, path, mostEqualityDeletes)
	}
	return split, nil
}

func wholeOf(path string, size int64) textfile.Split {
	return textfile.Split{Path: path, End: size, Size: size, Version: vfs.Version{Immutable: true}}
}

func readablePath(t *catalog.Table, file ice.DataFile) (string, error) {
	switch {
	case len(file.KeyMetadata()) > 0:
		return "", fmt.Errorf("its file %q is encrypted, which Flint cannot read", file.FilePath())
	case file.FileFormat() != ice.ParquetFile && !icetable.IsDeletionVector(file):
		return "", fmt.Errorf("its file %q is %s, and Flint reads only Parquet", file.FilePath(), file.FileFormat())
	case file.FileSizeBytes() <= 0:
		return "", fmt.Errorf("its manifest gives no size for the file %q", file.FilePath())
	}
	return t.Resolve(file.FilePath())
}

// constantsOf returns the columns by which a file is partitioned as they are. A file that came from Hive lacks them.
func constantsOf(t *catalog.Table, file ice.DataFile) (constants map[int]string) {
	values := file.Partition()
	for _, field := range t.Metadata().PartitionSpecByID(int(file.SpecID())).Fields() {
		if _, identity := field.Transform.(ice.IdentityTransform); !identity {
			continue
		}
		if text, known := schema.Text(values[field.FieldID]); known {
			if constants == nil {
				constants = map[int]string{}
			}
			constants[field.SourceID()] = text
		}
	}
	return constants
}

// learnKeys finds the columns of an equality delete. One that was dropped since still counts.
func (r *Reader) learnKeys(t *catalog.Table, ids []int) error {
	if len(ids) == 0 {
		return fmt.Errorf("it names no columns")
	}
	for _, id := range ids {
		if _, known := r.Keys[id]; known {
			continue
		}
		column, found := topColumn(t, id)
		if !found || len(column.Fields) > 0 {
			return fmt.Errorf("it deletes by the column with id %d; Flint applies equality deletes only by plain columns "+
				"of the row itself, and not by nested ones", id)
		}
		if r.Keys == nil {
			r.Keys = map[int]columns.Stored{}
		}
		column.Required = false // since the files that are older than it lack it
		r.Keys[id] = column
	}
	return nil
}

func topColumn(t *catalog.Table, id int) (columns.Stored, bool) {
	for _, s := range slices.Backward(append(slices.Clone(t.Metadata().Schemas()), t.Schema())) {
		all := schema.For(s, t.NameMapping(), columns.InOrder).Columns.Fields
		if at := slices.IndexFunc(all, func(column columns.Stored) bool { return column.ID == id }); at >= 0 {
			return all[at], true
		}
	}
	return columns.Stored{}, false
}
