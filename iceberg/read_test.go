package iceberg_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/internal/testing/faultfs"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestSnapshots(t *testing.T) {
	l := newLake(t)
	same(t, l.rows(iceberg.AppendedAfter(0)), nil)
	proctest.Must(t, l.append("a", events(0, 2, 1)))
	first := l.all()
	has(t, first, events(0, 2, 1)...)
	proctest.Eventually(t, "the clock moves", func() bool { return time.Since(l.snapshots()[0].Time) > time.Millisecond })
	proctest.Must(t, l.append("b", events(2, 4, 1, 2)))
	proctest.Must(t, l.replace("c", events(9, 10, 1)))
	proctest.Must(t, l.append("d", events(4, 6, 2)))
	proctest.Must(t, l.table.Compact(t.Context()))
	s := l.snapshots()

	has(t, first, events(0, 2, 1)...)
	same(t, l.rows(iceberg.AtSnapshot(s[1].ID)), inOrder(events(0, 4, 1), events(2, 4, 2)))
	same(t, l.rows(iceberg.AsOf(s[0].Time)), events(0, 2, 1))
	same(t, l.rows(iceberg.AppendedAfter(s[0].ID)), inOrder(events(2, 4, 1), events(2, 6, 2)))
	same(t, l.rows(iceberg.AppendedAfter(0), iceberg.AtSnapshot(s[2].ID), format.Where("id", "<", 3)), inOrder(events(0, 3, 1), events(2, 3, 2)))
	same(t, l.rows(iceberg.AppendedAfter(s[4].ID)), nil)
	fails(t, l.all(iceberg.AppendedAfter(s[3].ID), iceberg.AtSnapshot(s[1].ID)), "not an ancestor")
	fails(t, l.all(iceberg.AsOf(noon(1).AddDate(-50, 0, 0))), "no snapshot from 1976")
}

func TestColumnsAreFoundByTheirIDs(t *testing.T) {
	type old struct{ A, B, C int32 }
	type now struct {
		A, B int64
		C    *int32
	}
	sc, path := local(t), t.TempDir()
	l := lake{t, sc, path, fill(t, sc, path, []old{{1, 2, 3}})}
	for _, update := range []func(*icetable.UpdateSchema){
		func(u *icetable.UpdateSchema) { u.RenameColumn([]string{"A"}, "X").DeleteColumn([]string{"C"}) },
		func(u *icetable.UpdateSchema) { u.RenameColumn([]string{"B"}, "A") },
		func(u *icetable.UpdateSchema) {
			u.RenameColumn([]string{"X"}, "B").AddColumn([]string{"C"}, ice.PrimitiveTypes.Int32, "", false, nil)
			u.UpdateColumn([]string{"A"}, icetable.ColumnUpdate{FieldType: ice.Optional[ice.Type]{Valid: true, Val: ice.PrimitiveTypes.Int64}})
		},
	} {
		l.change(func(_ *catalog.Table, tx *icetable.Transaction) error {
			u := tx.UpdateSchema(true, false)
			update(u)
			return u.Commit()
		})
	}
	proctest.Must(t, appendOne(l, now{1 << 40, 5, new(int32(6))}))
	has(t, iceberg.Read[now](l.table), now{A: 2, B: 1}, now{1 << 40, 5, new(int32(6))})
	has(t, iceberg.Read[now](l.table, format.Where("A", "=", 2)), now{A: 2, B: 1})
	has(t, iceberg.Read[old](l.table, iceberg.AtSnapshot(l.snapshots()[0].ID), format.Where("A", "=", 1)), old{1, 2, 3})
	type zeroed struct {
		B int
		C int `flint:"optional"`
	}
	has(t, iceberg.Read[zeroed](l.table, format.Where("C", "=", 0)), zeroed{B: 1})
}

func TestOnlyTheFilesThatMayMatchAreTouched(t *testing.T) {
	system := faultfs.Folders(t)
	l := lakeAt(t, local(t), system.URL+"/events")
	proctest.Must(t, l.append("low", events(0, 5, 1, 2, 3, 4)))
	proctest.Must(t, l.append("high", events(5, 9, 1, 2, 3, 4)))
	var touched sync.Map
	system.SetHook(func(call faultfs.Call, do func() error) error {
		if strings.Contains(call.Path, "/data") {
			touched.Store(call.Path, true)
		}
		return do()
	})
	third := []flint.Option{format.Where("at", ">=", "2026-03-03"), format.Where("at", "<", "2026-03-04")}
	for want, opts := range map[int][]flint.Option{2: third, 1: append(third, format.Where("id", "in", 6, 7))} {
		touched.Clear()
		same(t, l.rows(opts...), map[int][]event{2: events(0, 9, 3), 1: events(6, 8, 3)}[want])
		if got := maps.Collect(touched.Range); len(got) != want {
			t.Errorf("touched %v; want %d files", got, want)
		}
	}
}

type point struct {
	X int32    `iceberg:"x"`
	Y *float32 `iceberg:"y"`
}

// mixed has a column of each type. testdata/peers.py has the same formulas.
type mixed struct {
	ID     int64                           `iceberg:"id"`
	Small  int32                           `iceberg:"small"`
	Ratio  *float64                        `iceberg:"ratio"`
	OK     bool                            `iceberg:"ok"`
	Text   string                          `iceberg:"text"`
	City   flint.Optional[string]          `iceberg:"city"`
	Price  flint.Optional[decimal.Decimal] `iceberg:"price,decimal(9:2)"`
	Wide   decimal.Decimal                 `iceberg:"wide,decimal(30:4)"`
	Day    civil.Date                      `iceberg:"day"`
	At     time.Time                       `iceberg:"at"`
	Raw    []byte                          `iceberg:"raw"`
	Lists  [][]*int64                      `iceberg:"lists"`
	Origin flint.Optional[point]           `iceberg:"origin"`
	Tags   map[string][]string             `iceberg:"tags"`
}

func mixedRows(n int) (rows []mixed) {
	for i := range n {
		r := mixed{
			ID: int64(i), Small: int32(i%7 - 3), OK: i%3 == 0, Text: fmt.Sprint(strings.Repeat("é", i%20), i%4),
			City: []flint.Optional[string]{some("Zürich"), some("a/b=c 100%+"), {}, some("")}[i%4],
			Wide: decimal.MustParse(fmt.Sprint(i-n/2, "000000000000000000.0001")),
			Day:  civil.Date{Year: 1969, Month: 12, Day: 30}.AddDays(i % 3),
			At:   time.Date(1969, 12, 29, 7*(i%20), 0, 0, 1000*i, time.UTC),
			Raw:  slices.Repeat([]byte{255}, i%20),
			Tags: map[string][]string{"a": slices.Repeat([]string{"x"}, i%3)},
		}
		if i%5 != 0 {
			r.Ratio, r.Price = new(float64(i-n/2)/4), some(decimal.New(int64(i%9-4)*125, 2))
			r.Lists, r.Origin = [][]*int64{{new(int64(i)), nil}, {}, nil}, some(point{X: int32(i % 2)})
		}
		rows = append(rows, r)
	}
	return rows
}

func byID(rows flint.RDD[mixed]) flint.RDD[mixed] {
	return flint.SortBy(rows, func(r mixed) int64 { return r.ID })
}

var partitionings = [][]string{
	{}, {"small", "ok"}, {"city", "day"}, {"price"}, {"year(at)", "month(day)"}, {"day(at)"}, {"hour(at)"}, {"origin.x"},
	{"bucket(3, id)", "bucket(2, text)"}, {"bucket(2, wide)", "bucket(2, at)", "bucket(2, raw)"},
	{"truncate(2, text)", "truncate(2, small)"}, {"truncate(300, price)"}, {"truncate(2, raw)"},
}

func TestEachTypeAndPartitioningOnExecutors(t *testing.T) {
	sc, rows := flinttest.NewContext(t, "local-cluster[2,1,256]", quiet), mixedRows(60)
	for _, terms := range append(partitionings, []string{"at"}, []string{"ratio"}, []string{"raw"}, []string{"wide"}) {
		t.Log(terms)
		table := fill(t, sc, t.TempDir(), rows, iceberg.PartitionBy(terms...))
		proctest.Must(t, table.Compact(t.Context()))
		has(t, byID(iceberg.Read[mixed](table)), rows...)
		proctest.Must(t, iceberg.ReplacePartitions(t.Context(), flint.Parallelize(sc, rows), table, "again"))
		has(t, byID(iceberg.Read[mixed](table)), rows...)
	}
}

func TestIdentifiersAndFixedBytes(t *testing.T) {
	type row struct {
		ID    uuid.UUID `iceberg:"id,uuid"`
		Hash  [3]byte
		Wait  time.Duration
		Cents int64     `flint:"scale(2)"`
		Day   time.Time `flint:"date"`
	}
	sc := local(t)
	rows := []row{{uuid.UUID{200}, [3]byte{1}, time.Hour, -1250, time.Date(2026, 3, 5, 0, 0, 0, 0, time.UTC)}}
	table := fill(t, sc, t.TempDir(), rows, iceberg.PartitionBy("id", "hash", "cents", "day"))
	proctest.Must(t, iceberg.Append(t.Context(), flint.Parallelize(sc, rows), table, "twice"))
	proctest.Must(t, table.Compact(t.Context()))
	has(t, iceberg.Read[row](table, format.Where("id", "=", rows[0].ID), format.Where("cents", "=", -12.5)), rows[0], rows[0])
	proctest.Must(t, iceberg.ReplacePartitions(t.Context(), flint.Parallelize(sc, rows), table, "once"))
	has(t, iceberg.Read[row](table), rows...)
}

// The model is the same condition on a table that has one file and no statistics.
func TestPruningLosesNoRow(t *testing.T) {
	sc, rows := local(t), mixedRows(120)
	rows[7].Ratio, rows[8].Ratio = new(math.NaN()), new(math.Copysign(0, -1))
	rows[9].Text = strings.Repeat("\U0010ffff", 20)
	model := fill(t, sc, t.TempDir(), rows, iceberg.Property("write.metadata.metrics.default", "none"))
	ids := func(table iceberg.Table, where flint.Option) []int64 {
		got, err := flint.Map(iceberg.Read[mixed](table, where), func(r mixed) int64 { return r.ID }).Collect(t.Context())
		proctest.Must(t, err)
		return slices.Sorted(slices.Values(got))
	}
	random, matched := rand.New(rand.NewPCG(1, 2)), 0
	for _, terms := range partitionings {
		table := fill(t, sc, t.TempDir(), rows, iceberg.PartitionBy(terms...))
		for range 25 {
			r, operator := rows[1+random.IntN(len(rows)-1)], []string{"<", "<=", "=", ">=", ">", "in"}[random.IntN(6)]
			conditions := []flint.Option{
				format.Where("id", operator, r.ID), format.Where("small", operator, r.Small), format.Where("ok", operator, r.OK),
				format.Where("ratio", operator, float64(r.ID-60)/4), format.Where("ratio", operator, 0),
				format.Where("text", operator, r.Text), format.Where("city", operator, r.City.Value),
				format.Where("price", operator, r.Price.Value), format.Where("price", operator, "1.251"),
				format.Where("wide", operator, r.Wide), format.Where("day", operator, r.Day),
				format.Where("at", operator, r.At), format.Where("at", operator, r.At.Add(1)),
				format.Where("at", operator, r.At.Truncate(24*time.Hour)), format.Where("small", "in", r.Small, 2),
			}
			at := random.IntN(len(conditions))
			got, want := ids(table, conditions[at]), ids(model, conditions[at])
			if matched += len(want); !slices.Equal(got, want) {
				t.Fatalf("by %q, condition %d with %s and row %d: got %v, want %v", terms, at, operator, r.ID, got, want)
			}
		}
	}
	if matched == 0 {
		t.Error("no row matched")
	}
}

func TestAReadConforms(t *testing.T) {
	l := newLake(t)
	rows := events(0, 10, 1, 2, 3, 4)
	proctest.Must(t, l.append("rows", rows))
	flinttest.CheckSource(t, quiet, rows, func(sc *flint.Context) flint.RDD[event] {
		return iceberg.Read[event](iceberg.InFolder(sc, l.path))
	})
}

func TestAPanicNamesTheDataFileOfItsRow(t *testing.T) {
	l := newLake(t)
	proctest.Must(t, l.append("load", []event{{1, noon(1)}, {2, noon(2)}, {3, noon(3)}}))
	ids := flint.Map(l.all().Coalesce(1), func(e event) int64 { return e.ID })
	_, err := flint.Map(ids, func(id int64) int64 { return 1 / (id - 2) }).Count(t.Context())
	named := regexp.MustCompile(`\(while reading (\S+)\)`).FindStringSubmatch(fmt.Sprint(err))
	if named == nil {
		t.Fatalf("got %v", err)
	}
	if rows, err := parquet.Read[event](l.sc, named[1]).Collect(t.Context()); len(rows) != 1 || rows[0].ID != 2 {
		t.Errorf("%s has %v: %v", named[1], rows, err)
	}
}
