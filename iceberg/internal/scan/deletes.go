package scan

import (
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/apache/iceberg-go/table/dv"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/parquetio"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/task"
)

type positions = dv.RoaringPositionBitmap

// deletes turns the deletes of every kind into positions. For equality deletes it reads the key's columns of the split
// first, so the job's struct need not have them.
type deletes struct {
	files vfs.Files
	keys  map[int]columns.Stored

	// These have the delete files of the last split, by path, since its neighbours most often have the same.
	byFile  map[string]map[string]*positions
	keysets map[string]keyset
}

type keyset map[string]struct{}

// positionsIn returns those of a split's deleted rows, in its file.
func (d *deletes) positionsIn(split Split) (*positions, error) {
	d.keepOnly(split.Deletes)
	deleted := dv.NewRoaringPositionBitmap()
	byKey := map[string][]Delete{}
	for _, file := range split.Deletes {
		var more *positions
		var err error
		switch {
		case len(file.KeyIDs) > 0:
			byKey[fmt.Sprint(file.KeyIDs)] = append(byKey[fmt.Sprint(file.KeyIDs)], file)
		case file.VectorSize > 0:
			more, err = d.vector(file)
		default:
			more, err = d.listed(file, split.Location)
		}
		if err != nil {
			return nil, err
		}
		if more != nil {
			deleted.Or(more)
		}
	}
	for _, files := range byKey {
		if err := d.markEqual(split, files, deleted); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

func (d *deletes) keepOnly(needed []Delete) {
	if d.byFile == nil {
		d.byFile, d.keysets = map[string]map[string]*positions{}, map[string]keyset{}
	}
	paths := map[string]bool{}
	for _, file := range needed {
		paths[file.Path] = true
	}
	maps.DeleteFunc(d.byFile, func(path string, _ map[string]*positions) bool { return !paths[path] })
	maps.DeleteFunc(d.keysets, func(path string, _ keyset) bool { return !paths[path] })
}

func (d *deletes) vector(file Delete) (*positions, error) {
	source, err := wholeOf(file.Path, file.Size).Open(d.files)
	if err != nil {
		return nil, textfile.FileError(file.Path, err)
	}
	defer source.Close()
	raw, err := io.ReadAll(io.NewSectionReader(source, file.VectorAt, file.VectorSize))
	if err != nil {
		return nil, textfile.FileError(file.Path, err)
	}
	deleted, err := dv.DeserializeDV(raw, file.Rows)
	if err != nil {
		return nil, textfile.FileError(file.Path, err)
	}
	return deleted, nil
}

// positionDelete is a row of a file of position deletes, whose columns have the ids that the specification gives them.
type positionDelete struct {
	Location string
	Position int64
}

var positionColumns = []columns.Stored{
	{ID: 2147483546, Name: "file_path", Type: columns.StoredString, Aliases: []string{"file_path"}},
	{ID: 2147483545, Name: "pos", Type: columns.StoredLong, Aliases: []string{"pos"}},
}

// listed returns the positions that a file lists for one data file, or nil if it lists none.
func (d *deletes) listed(file Delete, location string) (*positions, error) {
	if all, known := d.byFile[file.Path]; known {
		return all[location], nil
	}
	all := map[string]*positions{}
	err := d.each(file.whole(), positionColumns, reflect.TypeFor[positionDelete](), func(_ int64, p batch.Ref) {
		row := batch.As[positionDelete](p)
		if all[row.Location] == nil {
			all[row.Location] = dv.NewRoaringPositionBitmap()
		}
		all[row.Location].Set(uint64(row.Position))
	})
	d.byFile[file.Path] = all
	return all[location], err
}

func (file Delete) whole() table.Split { return table.Split{Split: wholeOf(file.Path, file.Size)} }

// markEqual marks the rows whose key is in one of some delete files, which all have the same columns.
func (d *deletes) markEqual(split Split, files []Delete, deleted *positions) error {
	key := columns.Stored{Type: columns.StoredStruct}
	for _, id := range files[0].KeyIDs {
		key.Fields = append(key.Fields, d.keys[id])
	}
	row := key.RowType()
	codec := batch.TypeOf(row).Codec
	var encoded []byte
	var sets []keyset
	for _, file := range files {
		if d.keysets[file.Path] == nil {
			set := keyset{}
			err := d.each(file.whole(), key.Fields, row, func(_ int64, p batch.Ref) {
				encoded = codec.Append(encoded[:0], p)
				set[string(encoded)] = struct{}{}
			})
			if err != nil {
				return err
			}
			d.keysets[file.Path] = set
		}
		sets = append(sets, d.keysets[file.Path])
	}
	all := union(sets)
	return d.each(split.Split, key.Fields, row, func(position int64, p batch.Ref) {
		encoded = codec.Append(encoded[:0], p)
		if _, found := all[string(encoded)]; found {
			deleted.Set(uint64(position))
		}
	})
}

// union lets a row be looked up once, however many delete files there are.
func union(sets []keyset) keyset {
	if len(sets) == 1 {
		return sets[0]
	}
	all := keyset{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// each visits all the rows of a split, as structs whose fields are some columns in their order.
func (d *deletes) each(split table.Split, fields []columns.Stored, row reflect.Type, visit func(position int64, p batch.Ref)) error {
	root := columns.Stored{Type: columns.StoredStruct, Fields: slices.Clone(fields)}
	q := table.Query{Format: parquetio.Format{}, Schema: &table.Schema{Columns: root, Binding: columns.InOrder}}
	numbered := func(rows batch.Batch, first int64) error {
		for i := range rows.Len {
			visit(first+int64(i), rows.Ref(i))
		}
		return d.files.Context.Err()
	}
	return q.Read(d.files, []table.Split{split}, row, table.Output{Metrics: new(task.Metrics), Bad: refuseBad, Numbered: numbered})
}
