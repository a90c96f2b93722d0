package iceberg_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/internal/testing/faultfs"
	"github.com/flint/flint/internal/testing/proctest"
)

func (l lake) hasLoads(want ...string) {
	l.Helper()
	if got, err := l.table.Loads(l.Context()); err != nil || !slices.Equal(got, want) {
		l.Errorf("got the loads %q, want %q: %v", got, want, err)
	}
}

func TestALoadIsAddedOnce(t *testing.T) {
	l := newLake(t)
	l.holds()
	for range 2 {
		proctest.Must(t, iceberg.Create[event](t.Context(), l.table))
		proctest.Must(t, l.append("monday", events(0, 9, 1, 2)))
		proctest.Must(t, l.append("a holiday", nil))
		proctest.Must(t, l.replace("a correction", events(20, 22, 2, 3)))
		l.holds(events(0, 9, 1), events(20, 22, 2, 3))
	}
	files := len(dataFiles(t, l.path))
	is(t, l.append("monday", events(1, 10, 1, 2)), flint.ErrLoadChanged)
	is(t, l.append("a holiday", events(0, 1, 1)), flint.ErrLoadChanged)
	l.hasLoads("a correction", "a holiday", "monday")
	history := l.snapshots()
	if len(history) != 2 || history[0].LoadID != "monday" || history[1].Operation != "overwrite" || len(dataFiles(t, l.path)) != files {
		t.Errorf("got %v and %q", history, dataFiles(t, l.path))
	}
}

func TestALoadOutlivesItsSnapshotButNotARollback(t *testing.T) {
	l := newLake(t)
	proctest.Must(t, l.append("a", events(0, 1, 1)))
	proctest.Must(t, l.append("b", events(1, 2, 1)))
	first := l.snapshots()[0].ID
	l.change(func(_ *catalog.Table, tx *icetable.Transaction) error { return tx.RollbackToSnapshot(first) })
	l.hasLoads("a")
	proctest.Must(t, l.table.ExpireSnapshots(t.Context(), 0))
	l.hasLoads("a")
	proctest.Must(t, l.append("b", events(1, 3, 1)))
	proctest.Must(t, l.table.Compact(t.Context()))
	proctest.Must(t, l.table.ExpireSnapshots(t.Context(), 0))
	proctest.Must(t, l.append("a", events(0, 1, 1)))
	l.hasLoads("a", "b")
	l.holds(events(0, 3, 1))
	if files := dataFiles(t, l.path); len(files) != 1 || len(l.snapshots()) != 1 {
		t.Errorf("got %q and %v", files, l.snapshots())
	}
	fails(t, l.all(iceberg.AtSnapshot(first)), "may have expired")
	fails(t, l.all(iceberg.AppendedAfter(0)), "have expired")
}

func TestRowsAreMergedIntoPartitions(t *testing.T) {
	l := newLake(t)
	proctest.Must(t, l.append("early", events(0, 3, 2)))
	proctest.Must(t, l.append("later", events(3, 5, 1, 2)))
	merge := func(id string, read ...flint.Option) error {
		merged := l.all(read...).Union(flint.Parallelize(l.sc, events(5, 7, 2)))
		return iceberg.ReplacePartitions(t.Context(), merged, l.table, id)
	}
	for _, partial := range []flint.Option{
		format.Where("id", ">=", 3), format.Where("id", ">=", 1), format.Where("at", ">=", "2026-03-02T01:00:00Z"),
	} {
		says(t, merge("partial", partial), "that the job has not read")
	}
	for range 2 {
		proctest.Must(t, merge("whole", format.Where("at", ">=", "2026-03-02")))
		l.holds(events(3, 5, 1), events(0, 7, 2))
	}
}

func TestAMergeOfRowsThatHaveChangedIsRefused(t *testing.T) {
	l := newLake(t)
	for i, meanwhile := range []func() error{
		func() error { return l.append("first rows", events(0, 2, 1)) },
		func() error {
			l.change(func(_ *catalog.Table, tx *icetable.Transaction) error {
				return tx.Delete(t.Context(), ice.AlwaysTrue{}, nil)
			})
			return nil
		},
	} {
		merged := l.all().Union(flint.Parallelize(l.sc, events(5, 6, 1)))
		_, err := merged.Count(t.Context())
		proctest.Must(t, errors.Join(err, meanwhile()))
		is(t, iceberg.ReplacePartitions(t.Context(), merged, l.table, fmt.Sprint(i)), flint.ErrConflict)
	}
	l.holds()
}

func TestATableWithNoPartitionsIsReplacedWhole(t *testing.T) {
	sc := local(t)
	table := fill(t, sc, t.TempDir(), events(0, 3, 1, 2))
	proctest.Must(t, iceberg.ReplacePartitions(t.Context(), flint.Parallelize(sc, events(7, 8, 5)), table, "all"))
	has(t, iceberg.Read[event](table), events(7, 8, 5)...)
}

func TestPartitionsOfAnEarlierKindAreNotLeftBehind(t *testing.T) {
	sc, path := local(t), t.TempDir()
	l := lake{t, sc, path, fill(t, sc, path, events(0, 3, 1, 2))}
	l.change(func(_ *catalog.Table, tx *icetable.Transaction) error {
		return tx.UpdateSpec(true).AddField("at", ice.DayTransform{}, "day").Commit()
	})
	proctest.Must(t, l.replace("new day", events(0, 3, 3)))
	says(t, l.replace("old day", events(0, 3, 2)), "partitioned in another way")
	proctest.Must(t, l.table.Compact(t.Context()))
	l.holds(events(0, 3, 1, 2, 3))
}

func TestFilesEndAtTheirSizeAndSmallOnesAreJoined(t *testing.T) {
	l := newLake(t)
	rows := events(0, 100_000, 1, 2)
	err := iceberg.Append(t.Context(), flint.Parallelize(l.sc, rows, flint.Partitions(1)), l.table, "rows", flint.PartSize(100<<10))
	proctest.Must(t, err)
	has(t, l.all(flint.Partitions(7)), rows...)
	small := len(dataFiles(t, l.path))
	proctest.Must(t, l.table.Compact(t.Context(), flint.PartSize(100<<10)))
	proctest.Must(t, l.table.Compact(t.Context(), format.Where("at", "<", "2026-03-02")))
	proctest.Must(t, l.table.Compact(t.Context(), format.Where("at", "<", "2026-03-02")))
	if history := l.snapshots(); small < 10 || len(history) != 2 || history[1].Operation != "replace" {
		t.Errorf("%d files gave %v", small, history)
	}
	proctest.Must(t, l.table.ExpireSnapshots(t.Context(), 0))
	if left := len(dataFiles(t, l.path)); left != small/2+1 {
		t.Errorf("%d files of %d are left", left, small)
	}
	l.holds(rows)
}

func TestColumnsAreAdded(t *testing.T) {
	type item struct{ Name string }
	type order struct {
		ID    int32
		Items []item
	}
	type newItem struct {
		Name  string
		Count *int
	}
	type newOrder struct {
		ID    int64
		Items []newItem
		Note  flint.Optional[item]
	}
	sc, ctx := local(t), t.Context()
	table := fill(t, sc, t.TempDir(), []order{{1, []item{{"fig"}}}})
	later := flint.Parallelize(sc, []newOrder{{2, []newItem{{"pear", new(3)}}, some(item{"gift"})}})
	says(t, iceberg.Append(ctx, later, table, "later"), "no column Items.Count", "iceberg.AddColumns")
	fails(t, iceberg.Read[newOrder](table), "no column Items.Count", "optional")
	says(t, iceberg.AddColumns[struct{ Total int }](ctx, table), "Total", "flint.Optional")
	for range 2 {
		proctest.Must(t, iceberg.AddColumns[newOrder](ctx, table))
	}
	proctest.Must(t, iceberg.Append(ctx, later, table, "later"))
	proctest.Must(t, iceberg.Append(ctx, flint.Parallelize(sc, []order{{ID: 3}}), table, "an old program"))
	want := []newOrder{{1, []newItem{{Name: "fig"}}, flint.Optional[item]{}}, {2, []newItem{{"pear", new(3)}}, some(item{"gift"})}, {ID: 3}}
	has(t, iceberg.Read[newOrder](table), want...)
	proctest.Must(t, table.Compact(ctx))
	has(t, iceberg.Read[newOrder](table), want...)
}

func appendOne[T any](l lake, row T) error {
	return iceberg.Append(l.Context(), flint.Parallelize(l.sc, []T{row}), l.table, "one")
}

func TestRowsThatDoNotFitAreRefused(t *testing.T) {
	type strict struct {
		N int32
		F float32
	}
	sc, path := local(t), t.TempDir()
	l := lake{t, sc, path, fill(t, sc, path, []strict{{1, 1}})}
	says(t, appendOne(l, struct{ N int }{1}), "requires the column F")
	says(t, appendOne(l, struct{ N, F string }{}), "column N", "type int", "string")
	says(t, appendOne(l, struct{ N, F []int }{}), "column N", "[]int")
	type loose struct {
		N *uint64
		F float64
	}
	says(t, appendOne(l, loose{nil, 1}), "column N", "requires a value")
	says(t, appendOne(l, loose{new(uint64(1 << 31)), 1}), "2147483648 does not fit")
	says(t, appendOne(l, loose{new(uint64(1 << 63)), 1}), "too large")
	says(t, appendOne(l, loose{new(uint64(2)), 0.1}), "column F", "too many digits")
	proctest.Must(t, appendOne(l, loose{new(uint64(2)), 0.5}))
	has(t, iceberg.Read[strict](l.table), strict{1, 1}, strict{2, 0.5})
	if files := dataFiles(t, path); len(files) != 2 {
		t.Errorf("got %q", files)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	l, ctx := newLake(t), t.Context()
	missing := iceberg.InFolder(l.sc, t.TempDir()+"/missing")
	_, err := iceberg.Read[event](missing).Count(ctx)
	is(t, err, fs.ErrNotExist)
	says(t, iceberg.Append(ctx, l.all(), missing, "id"), "iceberg.Append", "/missing", "iceberg.Create")
	says(t, l.append("", nil), "0 bytes")
	texts := fill(t, l.sc, t.TempDir(), []struct{ S string }{})
	says(t, iceberg.Append(ctx, flint.Parallelize(l.sc, []struct{ S string }{{"\xff"}}), texts, "id"), "column S", "UTF-8")
	says(t, iceberg.Append(ctx, l.all(), l.table, "id", flint.Overwrite()), "does not take the option Overwrite")
	says(t, iceberg.Table{}.Compact(ctx), "InFolder")
	fails(t, iceberg.Read[event](iceberg.InRESTCatalog(l.sc, "http://127.0.0.1:1", "events", nil)), "NAMESPACE.TABLE")
	for term, mention := range map[string]string{
		"week(at)": "bucket(N, c)", "day(id)": "cannot be partitioned by day", "when": "no column when", "bucket(0, id)": "bucket",
	} {
		says(t, iceberg.Create[event](ctx, missing, iceberg.PartitionBy(term)), term, mention)
	}
	says(t, iceberg.Create[event](ctx, iceberg.InFolder(l.sc, t.TempDir()+"/my table")), "no spaces")

	proctest.Must(t, l.append("rows", events(0, 2, 1)))
	fails(t, parquet.Read[event](l.sc, l.path), "package iceberg")
	says(t, parquet.Save(ctx, l.all(), l.path, flint.Append("id")), `holds the folder "data"`)
	plain := t.TempDir() + "/plain"
	proctest.Must(t, parquet.Save(ctx, l.all(), plain))
	says(t, iceberg.Create[event](ctx, iceberg.InFolder(l.sc, plain)), "needs one of its own")

	copied := t.TempDir()
	proctest.Must(t, os.CopyFS(copied, os.DirFS(l.path)))
	says(t, iceberg.Append(ctx, l.all(), iceberg.InFolder(l.sc, copied), "id"), "copied or moved")
	frozen := iceberg.InFolder(l.sc, l.path+"/metadata/v2.metadata.json")
	has(t, iceberg.Read[event](frozen), events(0, 2, 1)...)
	says(t, frozen.Compact(ctx), "can only be read")

	l.change(func(_ *catalog.Table, tx *icetable.Transaction) error { return tx.UpgradeFormatVersion(3) })
	l.holds(events(0, 2, 1))
	says(t, l.append("more", nil), "format version 3")
}

func TestAnAppendConforms(t *testing.T) {
	flinttest.CheckSink(t, quiet, events(0, 20, 1, 2), func(t *testing.T) (func(context.Context, flint.RDD[event]) error, func() []event) {
		l := newLake(t)
		write := func(ctx context.Context, rows flint.RDD[event]) error {
			return iceberg.Append(ctx, rows, l.table, "load")
		}
		return write, func() []event { return l.rows() }
	})
}

func TestOldVersionsGoAndTheHintIsMended(t *testing.T) {
	l := newLake(t, iceberg.Property("write.metadata.previous-versions-max", "3"), iceberg.Property("commit.manifest.min-count-to-merge", "4"))
	for i := range int64(15) {
		proctest.Must(t, l.append(fmt.Sprint(i), events(i, i+1, 1)))
	}
	same(t, l.rows(iceberg.AppendedAfter(l.snapshots()[2].ID)), events(3, 15, 1))
	if versions, _ := filepath.Glob(l.path + "/metadata/v*.json"); len(versions) != 11 {
		t.Errorf("got %q", versions)
	}
	hint := l.path + "/metadata/version-hint.text"
	for _, text := range []string{"12\n", "1", "", "99"} {
		proctest.Must(t, os.WriteFile(hint, []byte(text), 0o600))
		l.holds(events(0, 15, 1))
		proctest.Must(t, l.append("0", events(0, 1, 1)))
		if got, err := os.ReadFile(hint); string(got) != "16" {
			t.Errorf("got the hint %q: %v", got, err)
		}
	}
}

// The sample has the loads "first" and "second", by Flint's records of version 1.
func TestLoadRecordsOfVersion1(t *testing.T) {
	dir := t.TempDir()
	proctest.Must(t, os.CopyFS(dir, os.DirFS("testdata/loads-v1")))
	sc, path := local(t), faultfs.Serve(t, "sample", dir).URL+"/events"
	l := lake{t, sc, path, iceberg.InFolder(sc, path)}
	l.hasLoads("first", "second")
	proctest.Must(t, l.append("first", events(0, 2, 1)))
	is(t, l.append("second", events(0, 2, 1)), flint.ErrLoadChanged)
	l.holds(events(0, 2, 1), events(2, 4, 2))
}
