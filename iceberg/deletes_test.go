package iceberg_test

import (
	"bytes"
	"crypto/rand"
	"reflect"
	"slices"
	"testing"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	pq "github.com/parquet-go/parquet-go"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/scan"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/testing/proctest"
)

// foreignFile has parquet-go write rows, with ids for their first columns, and returns the file's path and size.
func foreignFile[T any](l lake, rows []T, ids ...int) (string, int64) {
	group := pq.Group{}
	for i, field := range pq.SchemaOf(new(T)).Fields() {
		group[field.Name()] = field
		if i < len(ids) {
			group[field.Name()] = pq.FieldID(field, ids[i])
		}
	}
	var content bytes.Buffer
	proctest.Must(l, pq.Write(&content, rows, pq.NewSchema(reflect.TypeFor[T]().Name(), group)))
	path := l.path + "/data/" + rand.Text() + ".parquet"
	proctest.Must(l, l.sc.Files().WriteFile(l.Context(), path, content.Bytes()))
	return path, int64(content.Len())
}

func (l lake) entry(spec ice.PartitionSpec, content ice.ManifestEntryContent, partition map[int]any, path string, rows int, size int64) *ice.DataFileBuilder {
	builder, err := ice.NewDataFileBuilder(spec, content, path, ice.ParquetFile, partition, nil, nil, int64(rows), size)
	proctest.Must(l, err)
	return builder
}

func (l lake) liveFiles(t *catalog.Table) []icetable.FileScanTask {
	tasks, err := scan.Files(vfs.For(l.Context(), nil), t, nil, ice.AlwaysTrue{})
	proctest.Must(l, err)
	return tasks
}

// deleteEqual deletes, in each partition, the rows that have one of some keys.
func deleteEqual[T any](l lake, keys []T, columns ...string) {
	l.change(func(t *catalog.Table, tx *icetable.Transaction) error {
		var ids []int
		for _, name := range columns {
			field, _ := t.Schema().FindFieldByName(name)
			ids = append(ids, field.ID)
		}
		delta := tx.NewRowDelta(nil)
		var seen []map[int]any
		for _, task := range l.liveFiles(t) {
			partition := task.File.Partition()
			if !slices.ContainsFunc(seen, func(p map[int]any) bool { return reflect.DeepEqual(p, partition) }) {
				seen = append(seen, partition)
				path, size := foreignFile(l, keys, ids...)
				delta.AddDeletes(l.entry(t.Spec(), ice.EntryContentEqDeletes, partition, path, len(keys), size).EqualityFieldIDs(ids).Build())
			}
		}
		return delta.Commit(l.Context())
	})
}

// deletePositions deletes the same positions in all files of a table with no partitions.
func deletePositions(l lake, positions ...int64) {
	type position struct {
		Path string `parquet:"file_path"`
		At   int64  `parquet:"pos"`
	}
	l.change(func(t *catalog.Table, tx *icetable.Transaction) error {
		var rows []position
		for _, task := range l.liveFiles(t) {
			for _, at := range positions {
				rows = append(rows, position{task.File.FilePath(), at})
			}
		}
		path, size := foreignFile(l, rows, 2147483546, 2147483545)
		return tx.NewRowDelta(nil).AddDeletes(l.entry(t.Spec(), ice.EntryContentPosDeletes, nil, path, len(rows), size).Build()).Commit(l.Context())
	})
}

type person struct {
	ID   int64
	Name *string
	Age  *int32
}

func TestDeletesApplyToOlderRowsOnly(t *testing.T) {
	const inFile = 1000
	sc, path, ctx := local(t), t.TempDir(), t.Context()
	var people []person
	for id := range int64(2 * inFile) {
		people = append(people, person{id, []*string{nil, new("ann"), new("bob")}[id%3], new(int32(id % 5))})
	}
	people[300].Age = nil
	l := lake{t, sc, path, fill(t, sc, path, people)}
	type aged struct {
		ID  int64
		Age int32
	}
	fails(t, iceberg.Read[aged](l.table), ":301: column Age", "flint.Optional")

	type key struct {
		Name *string `parquet:",optional"`
		Age  int32
	}
	deletePositions(l, 0, 255, 256, 300, inFile-1)
	deleteEqual(l, []key{{nil, 1}, {new("ann"), 2}}, "Name", "Age")
	deleteEqual(l, []key{{new("bob"), 4}}, "Name", "Age")
	deleteEqual(l, []struct{ ID int64 }{{3}, {1500}}, "ID")
	proctest.Must(t, iceberg.Append(ctx, flint.Parallelize(sc, people[3:4]), l.table, "again"))
	l.change(func(_ *catalog.Table, tx *icetable.Transaction) error {
		return tx.UpdateSchema(true, false).DeleteColumn([]string{"Name"}).Commit()
	})

	var want []aged
	for _, p := range append(people, people[3]) {
		byPosition := slices.Contains([]int64{0, 255, 256, 300, inFile - 1}, p.ID%inFile)
		byKey := p.ID%15 == 6 || p.ID%15 == 7 || p.ID%15 == 14 || p.ID == 1500 || p.ID == 3 && len(want) < inFile
		if !byPosition && !byKey {
			want = append(want, aged{p.ID, *p.Age})
		}
	}
	for range 2 {
		has(t, iceberg.Read[aged](l.table, flint.Partitions(5)), want...)
		threes := slices.DeleteFunc(slices.Clone(want), func(a aged) bool { return a.Age != 3 })
		has(t, iceberg.Read[aged](l.table, format.Where("age", "=", 3)), threes...)
		proctest.Must(t, l.table.Compact(ctx, format.Where("age", ">=", 3)))
		proctest.Must(t, l.table.ExpireSnapshots(ctx, 0))
	}
	if files := dataFiles(t, path); len(files) != 1 {
		t.Errorf("got %q", files)
	}
}

func TestFilesThatCameFromHive(t *testing.T) {
	type sale struct {
		Item string
		Shop *string
	}
	sc, path := local(t), t.TempDir()
	l := lake{t, sc, path, fill(t, sc, path, []sale(nil), iceberg.PartitionBy("shop"))}
	l.change(func(t *catalog.Table, tx *icetable.Transaction) error {
		path, size := foreignFile(l, []struct{ Item string }{{"fig"}})
		file := l.entry(t.Spec(), ice.EntryContentData, map[int]any{1000: "a/b%20"}, path, 1, size).Build()
		return tx.AddDataFiles(l.Context(), []ice.DataFile{file}, nil, icetable.WithoutAutoNameMapping())
	})
	fails(t, iceberg.Read[sale](l.table), "no field ids", "schema.name-mapping.default")
	l.change(func(_ *catalog.Table, tx *icetable.Transaction) error {
		return tx.SetProperties(ice.Properties{icetable.DefaultNameMappingKey: `[{"field-id":1,"names":["old","Item"]}]`})
	})
	has(t, iceberg.Read[sale](l.table), sale{"fig", new("a/b%20")})
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	type nested struct{ In struct{ ID int64 } }
	for mention, spoil := range map[string]func(lake, *catalog.Table, *icetable.Transaction) error{
		"is ORC": func(l lake, t *catalog.Table, tx *icetable.Transaction) error {
			file, _ := ice.NewDataFileBuilder(t.Spec(), ice.EntryContentData, l.path+"/x.orc", ice.OrcFile, nil, nil, nil, 1, 1)
			return tx.AddDataFiles(l.Context(), []ice.DataFile{file.Build()}, nil)
		},
		"is encrypted": func(l lake, t *catalog.Table, tx *icetable.Transaction) error {
			file := l.entry(t.Spec(), ice.EntryContentData, nil, l.path+"/x", 1, 1).KeyMetadata([]byte("key"))
			return tx.AddDataFiles(l.Context(), []ice.DataFile{file.Build()}, nil)
		},
		"not by nested ones": func(l lake, t *catalog.Table, tx *icetable.Transaction) error {
			file := l.entry(t.Spec(), ice.EntryContentEqDeletes, nil, l.path+"/x", 1, 1).EqualityFieldIDs([]int{2})
			return tx.NewRowDelta(nil).AddDeletes(file.Build()).Commit(l.Context())
		},
	} {
		sc, path := local(t), t.TempDir()
		l := lake{t, sc, path, fill(t, sc, path, make([]nested, 1))}
		l.change(func(t *catalog.Table, tx *icetable.Transaction) error { return spoil(l, t, tx) })
		fails(t, iceberg.Read[nested](l.table), mention)
	}

	l := newLake(t)
	proctest.Must(t, l.append("rows", events(0, 1, 1)))
	l.change(func(_ *catalog.Table, tx *icetable.Transaction) error { return tx.UpgradeFormatVersion(3) })
	l.change(func(_ *catalog.Table, tx *icetable.Transaction) error {
		return tx.UpdateSchema(true, false).AddColumn([]string{"n"}, ice.PrimitiveTypes.Int32, "", false, ice.Int32Literal(7)).Commit()
	})
	l.holds(events(0, 1, 1))
	fails(t, iceberg.Read[struct{ N *int32 }](l.table), "column n", "initial default")
}
