package iceberg_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestMain(m *testing.M) { flinttest.Main(m) }

var quiet = map[string]string{"spark.log.level": "ERROR"}

func local(t *testing.T) *flint.Context { return flinttest.NewContext(t, "local[2]", quiet) }

type event struct {
	ID int64     `iceberg:"id"`
	At time.Time `iceberg:"at"`
}

func noon(day int) time.Time { return time.Date(2026, 3, day, 12, 0, 0, 0, time.UTC) }

// events returns the ids from first to before last, on each of some days.
func events(first, last int64, days ...int) (all []event) {
	for _, day := range days {
		for id := first; id < last; id++ {
			all = append(all, event{id, noon(day)})
		}
	}
	return all
}

func inOrder(lists ...[]event) []event {
	byTimeAndID := func(a, b event) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) }
	return slices.SortedFunc(slices.Values(slices.Concat(lists...)), byTimeAndID)
}

// lake is a table of events by day.
type lake struct {
	*testing.T
	sc    *flint.Context
	path  string
	table iceberg.Table
}

func newLake(t *testing.T, opts ...flint.Option) lake {
	return lakeAt(t, local(t), t.TempDir()+"/events", opts...)
}

func lakeAt(t *testing.T, sc *flint.Context, path string, opts ...flint.Option) lake {
	t.Helper()
	l := lake{t, sc, path, iceberg.InFolder(sc, path)}
	proctest.Must(t, iceberg.Create[event](t.Context(), l.table, append(opts, iceberg.PartitionBy("day(at)"))...))
	return l
}

func (l lake) append(id string, rows []event) error {
	return iceberg.Append(l.Context(), flint.Parallelize(l.sc, rows, flint.Partitions(2)), l.table, id)
}

func (l lake) replace(id string, rows []event) error {
	return iceberg.ReplacePartitions(l.Context(), flint.Parallelize(l.sc, rows, flint.Partitions(2)), l.table, id)
}

func (l lake) all(opts ...flint.Option) flint.RDD[event] {
	return iceberg.Read[event](l.table, opts...)
}

func (l lake) rows(opts ...flint.Option) []event {
	l.Helper()
	got, err := l.all(opts...).Collect(l.Context())
	proctest.Must(l, err)
	return inOrder(got)
}

func (l lake) holds(want ...[]event) {
	l.Helper()
	same(l.T, l.rows(), inOrder(want...))
}

func (l lake) snapshots() []iceberg.Snapshot {
	l.Helper()
	history, err := l.table.Snapshots(l.Context())
	proctest.Must(l, err)
	return history
}

// change commits by the library, as another tool would.
func (l lake) change(stage func(*catalog.Table, *icetable.Transaction) error) {
	l.Helper()
	c, base, err := catalog.Load(vfs.For(l.Context(), nil), catalog.Address{Name: l.path})
	proctest.Must(l, err)
	proctest.Must(l, catalog.Commit(c, base, otherTool(stage)))
}

type otherTool func(*catalog.Table, *icetable.Transaction) error

func (otherTool) Made(*catalog.Table) (bool, error) { return false, nil }

func (stage otherTool) Stage(t *catalog.Table, tx *icetable.Transaction) error { return stage(t, tx) }

func dataFiles(t *testing.T, folder string) (names []string) {
	err := filepath.WalkDir(folder+"/data", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, path)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		proctest.Must(t, err)
	}
	return names
}

// same compares rows as JSON, which follows pointers and tells nil from empty.
func same[T any](t *testing.T, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d:\n%.600s\n%.600s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
	for i := range got {
		gotText, gotErr := json.Marshal(got[i])
		wantText, wantErr := json.Marshal(want[i])
		if err := errors.Join(gotErr, wantErr); err != nil || string(gotText) != string(wantText) {
			t.Fatalf("row %d: %v\ngot  %s\nwant %s", i, err, gotText, wantText)
		}
	}
}

func has[T any](t *testing.T, rows flint.RDD[T], want ...T) {
	t.Helper()
	got, err := rows.Collect(t.Context())
	proctest.Must(t, err)
	same(t, got, want)
}

func fails[T any](t *testing.T, rows flint.RDD[T], mentions ...string) {
	t.Helper()
	_, err := rows.Count(t.Context())
	says(t, err, mentions...)
}

func says(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if err == nil || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "4 times") {
			t.Errorf("got %v; want an error at the first try that mentions %q", err, mention)
		}
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func some[T any](value T) flint.Optional[T] { return flint.Optional[T]{Value: value, Present: true} }

// fill makes a table of some rows.
func fill[T any](t *testing.T, sc *flint.Context, path string, rows []T, opts ...flint.Option) iceberg.Table {
	t.Helper()
	table := iceberg.InFolder(sc, path)
	proctest.Must(t, iceberg.Create[T](t.Context(), table, opts...))
	proctest.Must(t, iceberg.Append(t.Context(), flint.Parallelize(sc, rows, flint.Partitions(2)), table, "rows"))
	return table
}
