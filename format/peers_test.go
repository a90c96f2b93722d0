//go:build integration

package format_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

type peerFlat struct {
	ID    int64                           `parquet:"id" csv:"id" json:"id"`
	Small int8                            `parquet:"small" csv:"small" json:"small"`
	Big   uint64                          `parquet:"big" csv:"big" json:"big"`
	Ratio *float64                        `parquet:"ratio" csv:"ratio" json:"ratio"`
	OK    bool                            `parquet:"ok" csv:"ok" json:"ok"`
	Text  string                          `parquet:"text" csv:"text" json:"text"`
	Price flint.Optional[decimal.Decimal] `parquet:"price,decimal(9:2)" csv:"price" json:"price"`
	Wide  decimal.Decimal                 `parquet:"wide,decimal(30:4)" csv:"wide" json:"wide"`
	Day   civil.Date                      `parquet:"day" csv:"day" json:"day"`
	At    time.Time                       `parquet:"at" csv:"at" json:"at"`
	City  flint.Optional[string]          `parquet:"city" csv:"city" json:"city"`
}

type peerPoint struct {
	X int32    `parquet:"x"`
	Y *float32 `parquet:"y"`
}

type peerLists struct {
	peerFlat
	Raw    []byte                    `parquet:"raw"`
	Lists  [][]*int64                `parquet:"lists"`
	Points []peerPoint               `parquet:"points"`
	Origin flint.Optional[peerPoint] `parquet:"origin"`
}

type peerNested struct {
	peerLists
	Tags map[string][]string `parquet:"tags"`
}

// peerRow follows the same formulas as testdata/peers.py.
func peerRow(i int) (r peerNested) {
	r.peerFlat = peerFlat{
		ID: int64(i), Small: int8(i%256 - 128), Big: 1<<63 - 1000 + uint64(i), OK: i%3 == 0, Text: fmt.Sprintf("\"%d\", é\n%d", i%50, i),
		Wide: dec(fmt.Sprint(i-1500, "000000000000000000.0001")), Day: civil.Date{Year: 1969, Month: 12, Day: 30}.AddDays(i % 3),
		At:   time.Date(1960, 1, 1+9*i, 0, 0, 0, 1000*i, time.UTC),
		City: []flint.Optional[string]{some("Zürich"), some("a/b=c 100%+"), {}, some("New York")}[i%4],
	}
	point := peerPoint{X: int32(i)}
	r.Tags = map[string][]string{"a": slices.Repeat([]string{"x"}, i%3)}
	if i%2 == 0 {
		point.Y, r.Tags = new(float32(0.5)), map[string][]string{}
	}
	r.Points = slices.Repeat([]peerPoint{point}, i%3)
	if i%3 != 0 {
		r.Origin = some(point)
	}
	if i%4 != 0 {
		r.Raw = bytes.Repeat([]byte{byte(i)}, i%3)
	}
	if i%5 != 0 {
		r.Price = some(decimal.New(int64(37*i-50_000), 2))
	}
	if i%6 != 0 {
		r.Lists = [][]*int64{{}, {new(int64(i))}, {new(int64(i)), nil}}[:i%4]
	}
	if i%7 != 0 {
		r.Ratio = new(float64(i) / 8)
	}
	return r
}

func TestIntegrationPeersAndFlintReadEachOthersFiles(t *testing.T) {
	var nesteds []peerNested
	var lists []peerLists
	var flats []peerFlat
	for i := range 3000 {
		r := peerRow(i)
		nesteds, lists, flats = append(nesteds, r), append(lists, r.peerLists), append(flats, r.peerFlat)
	}
	sc, dir := local(t), t.TempDir()
	rows := flint.Parallelize(sc, flats, flint.Partitions(1))
	proctest.Must(t, parquet.Save(t.Context(), flint.Parallelize(sc, nesteds, flint.Partitions(4)), dir+"/flint/nested"))
	proctest.Must(t, parquet.Save(t.Context(), rows, dir+"/flint/folders", format.FolderColumns("city", "day")))
	proctest.Must(t, csv.Save(t.Context(), rows, dir+"/flint/csv"))
	proctest.Must(t, jsonl.Save(t.Context(), rows, dir+"/flint/json"))
	python := filepath.Join(servers.Install(t, "tables"), "python")
	proctest.Start(t, exec.Command(python, "-I", servers.InModule(t, "format/testdata/peers.py"), dir)).Ends(0)

	each := func(pattern string, count int, check func(t *testing.T, path string)) {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(paths) != count {
			t.Errorf("%s matches %q", pattern, paths)
		}
		for _, path := range paths {
			t.Run(path[len(dir)+1:], func(t *testing.T) { check(t, path) })
		}
	}
	// Text need not keep a decimal's scale, nor a time's zone.
	plainly := func(rows flint.RDD[peerFlat]) flint.RDD[peerFlat] {
		return flint.SortBy(flint.Map(rows, func(r peerFlat) peerFlat {
			if r.At, r.Wide = r.At.UTC(), r.Wide.Round(4); r.Price.Present {
				r.Price.Value = r.Price.Value.Round(2)
			}
			return r
		}), func(r peerFlat) int64 { return r.ID })
	}
	each("nested/*", 7, func(t *testing.T, path string) {
		has(t, parquet.Read[peerNested](sc, path), nesteds...)
		has(t, parquet.Read[peerFlat](sc, path, format.Where("wide", "<", 0), format.Where("big", ">=", uint64(1<<63))), flats[1000:1500]...)
	})
	has(t, parquet.Read[peerLists](sc, dir+"/polars-lists.parquet"), lists...)
	each("flat/*", 6, func(t *testing.T, path string) {
		has(t, plainly(allWays[peerFlat]()[filepath.Ext(path)[1:]].read(sc, path)), flats...)
	})
	each("folders/*", 3, func(t *testing.T, path string) {
		has(t, plainly(parquet.Read[peerFlat](sc, path)), flats...)
		has(t, plainly(parquet.Read[peerFlat](sc, path, format.Where("city", "=", "a/b=c 100%+"), format.Where("id", "<", 6))), flats[1], flats[5])
	})
	each("few/*", 3, func(t *testing.T, path string) { has(t, plainly(parquet.Read[peerFlat](sc, path)), flats[:6]...) })
}

func TestIntegrationOtherToolsPassOverAJournal(t *testing.T) {
	d := newDaily(t)
	proctest.Must(t, d.write(before))
	for _, name := range []string{"append", "replace", "rewrite"} {
		proctest.Must(t, changes[name].run(d))
	}
	proctest.Must(t, d.write(visits(7, 9, 1), flint.Append("last")))
	d.holds(visits(4, 5, 1, 2, 3), visits(7, 9, 1))
	const script = `
import sys, duckdb, polars, pyarrow.dataset
folder = sys.argv[1]
for table in duckdb.sql(f"FROM '{folder}/**/*.parquet'").pl(), polars.read_parquet(folder), \
        polars.from_arrow(pyarrow.dataset.dataset(folder, partitioning="hive").to_table()):
    print(len(table), table["day"].sum(), table["ID"].sum())
`
	python := filepath.Join(servers.Install(t, "tables"), "python")
	proctest.Start(t, exec.Command(python, "-c", script, d.path)).Ends(0, "5 8 27\n5 8 27\n5 8 27\n")
}
