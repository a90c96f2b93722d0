package format_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/internal/testing/proctest"
)

type visit struct {
	Day int `parquet:"day" csv:"day" json:"day"`
	ID  int
}

var byDay = format.FolderColumns("day")

// visits returns the ids from first to before last, on each of some days.
func visits(first, last int, days ...int) (all []visit) {
	for _, day := range days {
		for id := first; id < last; id++ {
			all = append(all, visit{day, id})
		}
	}
	return all
}

func inOrder(lists ...[]visit) []visit {
	return slices.SortedFunc(slices.Values(slices.Concat(lists...)), func(a, b visit) int { return cmp.Or(a.Day-b.Day, a.ID-b.ID) })
}

// daily is a folder of visits.
type daily struct {
	*testing.T
	sc   *flint.Context
	path string
	read func(*flint.Context, string, ...flint.Option) flint.RDD[visit]
	save func(context.Context, flint.RDD[visit], string, ...flint.Option) error
}

func newDaily(t *testing.T) daily {
	return daily{t, local(t), t.TempDir() + "/visits", parquet.Read[visit], parquet.Save[visit]}
}

func inEachFormat(t *testing.T, test func(daily)) {
	t.Run("parquet", func(t *testing.T) { test(newDaily(t)) })
	t.Run("csv", func(t *testing.T) {
		test(daily{t, local(t), t.TempDir() + "/visits", csv.Read[visit], csv.Save[visit]})
	})
	t.Run("jsonl", func(t *testing.T) {
		test(daily{t, local(t), t.TempDir() + "/visits", jsonl.Read[visit], jsonl.Save[visit]})
	})
}

func (d daily) write(rows []visit, opts ...flint.Option) error {
	return d.save(d.Context(), flint.Parallelize(d.sc, rows, flint.Partitions(2)), d.path, append(opts, byDay)...)
}

func (d daily) all(opts ...flint.Option) flint.RDD[visit] { return d.read(d.sc, d.path, opts...) }

func (d daily) rows() []visit {
	d.Helper()
	got, err := d.all().Collect(d.Context())
	proctest.Must(d, err)
	return inOrder(got)
}

func (d daily) holds(want ...[]visit) {
	d.Helper()
	if got, want := d.rows(), inOrder(want...); !slices.Equal(got, want) {
		d.Fatalf("got %d rows, want %d:\n%.300v\n%.300v", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (d daily) parts(folder string) []string {
	names, _ := filepath.Glob(filepath.Join(d.path, folder, "part-*"))
	return names
}

func is(t *testing.T, err, want error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
	mentionsAll(t, err, mentions...)
}

func TestALoadIsAppendedOnce(t *testing.T) {
	inEachFormat(t, func(d daily) {
		monday, tuesday := visits(0, 50, 1), visits(50, 60, 1, 2)
		for range 2 {
			proctest.Must(d, d.write(monday, flint.Append("monday")))
			proctest.Must(d, d.write(tuesday, flint.Append("tuesday/../a b")))
			proctest.Must(d, d.write(nil, flint.Append("a holiday")))
			d.holds(monday, tuesday)
		}
		reshuffled := flint.Repartition(flint.Parallelize(d.sc, monday), 7)
		proctest.Must(d, d.save(d.Context(), reshuffled, d.path, byDay, flint.Append("monday")))
		is(d.T, d.write(visits(0, 51, 1), flint.Append("monday")), flint.ErrLoadChanged, `"monday" had 50 rows, and now has 51`)
		is(d.T, d.write(visits(1, 51, 1), flint.Append("monday")), flint.ErrLoadChanged)
		is(d.T, d.write(monday, flint.Append("a holiday")), flint.ErrLoadChanged)
		d.holds(monday, tuesday)

		proctest.Must(d, d.write(tuesday, flint.Overwrite()))
		proctest.Must(d, d.write(monday, flint.Append("monday")))
		d.holds(monday, tuesday)
		if beside, _ := os.ReadDir(filepath.Dir(d.path)); len(beside) != 1 {
			d.Errorf("beside the folder lie %v", beside)
		}
	})
}

func TestTextIsAppendedAndRewritten(t *testing.T) {
	sc, ctx, path := local(t), t.Context(), t.TempDir()+"/lines"
	proctest.Must(t, sc.Range(0, 2, 1).SaveAsTextFile(ctx, path))
	for _, first := range []int64{2, 4, 2} {
		proctest.Must(t, sc.Range(first, first+2, 1).SaveAsTextFile(ctx, path, flint.Append(fmt.Sprint(first)), flint.Compression("gzip")))
	}
	proctest.Must(t, sc.TextFile(path).SaveAsTextFile(ctx, path, flint.ReplaceInput()))
	has(t, flint.SortBy(sc.TextFile(path), func(line string) string { return line }), "0", "1", "2", "3", "4", "5")
	if parts, _ := filepath.Glob(path + "/part-*"); len(parts) != 1 {
		t.Errorf("got %q", parts)
	}
}

func TestAJobThatReadsItsFolderCanRunAgain(t *testing.T) {
	d := newDaily(t)
	proctest.Must(t, d.write(visits(0, 5, 1)))
	for range 2 {
		fresh := flint.Subtract(flint.Parallelize(d.sc, visits(3, 9, 1)), d.all())
		proctest.Must(t, d.save(t.Context(), fresh, d.path, byDay, flint.Append("late")))
		d.holds(visits(0, 9, 1))
	}
}

func TestOnlyTheWrittenFoldersAreReplaced(t *testing.T) {
	inEachFormat(t, func(d daily) {
		proctest.Must(d, d.write(visits(0, 9, 1, 2, 3)))
		old := d.parts("day=2")
		for range 2 {
			proctest.Must(d, d.write(visits(20, 22, 2, 4), format.ReplaceFolders()))
			d.holds(visits(0, 9, 1, 3), visits(20, 22, 2, 4))
		}
		if slices.ContainsFunc(d.parts("day=2"), func(name string) bool { return slices.Contains(old, name) }) {
			d.Errorf("a new part has the name of an old one: %q", d.parts("day=2"))
		}
		proctest.Must(d, d.write(nil, format.ReplaceFolders()))
		d.holds(visits(0, 9, 1, 3), visits(20, 22, 2, 4))
	})
}

func TestSparksDynamicOverwrite(t *testing.T) {
	d := newDaily(t)
	d.sc = flinttest.NewContext(t, "local[2]", map[string]string{"spark.sql.sources.partitionOverwriteMode": "DYNAMIC"})
	proctest.Must(t, d.write(visits(0, 3, 1, 2), flint.Overwrite()))
	proctest.Must(t, d.write(visits(5, 6, 2), flint.Overwrite()))
	d.holds(visits(0, 3, 1), visits(5, 6, 2))
	proctest.Must(t, parquet.Save(t.Context(), flint.Parallelize(d.sc, visits(0, 1, 9)), d.path, flint.Overwrite()))
	d.holds(visits(0, 1, 9))
}

func (d daily) put(name, text string) {
	path := filepath.Join(d.path, name)
	proctest.Must(d, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

func TestFoldersOfOtherToolsAreReplacedByTheirValue(t *testing.T) {
	d := daily{t, local(t), t.TempDir(), csv.Read[visit], csv.Save[visit]}
	d.put("day=01/data_0.csv", "ID\n7\n")
	d.put("day=01/.notes", "kept")
	d.put("day=02/data_0.csv", "ID\n7\n")
	proctest.Must(t, d.write(visits(0, 2, 1), format.ReplaceFolders()))
	d.holds(visits(0, 2, 1), visits(7, 8, 2))
	if _, err := os.Stat(d.path + "/day=01/.notes"); err != nil {
		t.Error(err)
	}
	d.put("day=02/thesis.txt", "")
	mentionsAll(t, d.write(visits(0, 2, 1, 2), format.ReplaceFolders()), `"day=02/thesis.txt", which is no part`)
	d.holds(visits(0, 2, 1), visits(7, 8, 2))
}

func TestLateRowsAreMerged(t *testing.T) {
	for name, how := range map[string]flint.Option{"ReplaceInput": flint.ReplaceInput(), "ReplaceFolders": format.ReplaceFolders()} {
		t.Run(name, func(t *testing.T) {
			d := newDaily(t)
			proctest.Must(t, d.write(visits(0, 5, 1, 2)))
			merge := func(where flint.Option) error {
				merged := d.all(where).Union(flint.Parallelize(d.sc, visits(5, 7, 2, 3)))
				return d.save(t.Context(), merged, d.path, byDay, how, flint.LoadID("late"))
			}
			mentionsAll(t, merge(format.Where("id", ">", 1)), "that format.Where leaves out")
			for range 2 {
				proctest.Must(t, merge(format.Where("day", "in", 2, 3)))
				d.holds(visits(0, 5, 1), visits(0, 7, 2), visits(5, 7, 3))
			}
		})
	}
}

func TestARewriteCompactsAndDeletes(t *testing.T) {
	inEachFormat(t, func(d daily) {
		for i := range 20 {
			proctest.Must(d, d.write(visits(3*i, 3*i+3, 1, 2, 3), flint.Append(fmt.Sprint(i))))
		}
		kept := d.all(format.Where("day", ">", 1)).Filter(func(v visit) bool { return v.Day != 3 })
		proctest.Must(d, d.save(d.Context(), kept, d.path, byDay, flint.ReplaceInput()))
		proctest.Must(d, d.write(visits(0, 3, 1, 2, 3), flint.Append("0")))
		d.holds(visits(0, 60, 1, 2))
		if _, err := os.Stat(d.path + "/day=3"); len(d.parts("day=1")) != 20 || len(d.parts("day=2")) != 1 || err == nil {
			d.Errorf("got the parts %q", d.parts("*"))
		}
	})
}

func TestOnlyAWholeFolderGetsAnotherLayout(t *testing.T) {
	d := newDaily(t)
	proctest.Must(t, d.write(visits(0, 3, 1, 2)))
	mentionsAll(t, parquet.Save(t.Context(), d.all(format.Where("day", "=", 1)), d.path, flint.ReplaceInput()), "read all of the folder")
	proctest.Must(t, csv.Save(t.Context(), d.all(), d.path, flint.ReplaceInput()))
	has(t, csv.Read[visit](d.sc, d.path), visits(0, 3, 1, 2)...)
}

func TestPartsEndAtTheirSize(t *testing.T) {
	const size = 300 << 10
	inEachFormat(t, func(d daily) {
		rows := visits(0, 200_000, 1)
		proctest.Must(d, d.save(d.Context(), flint.Parallelize(d.sc, rows, flint.Partitions(1)), d.path, flint.PartSize(size)))
		got, err := d.all().Collect(d.Context())
		if err != nil || !slices.Equal(got, rows) {
			d.Errorf("got %d rows, or in another order: %v", len(got), err)
		}
		parts := d.parts("")
		if len(parts) < 3 || !strings.HasPrefix(filepath.Base(parts[1]), "part-00000-00001.") {
			d.Fatalf("got %q", parts)
		}
		for _, part := range parts[:len(parts)-1] {
			if info, _ := os.Stat(part); info.Size() < size*3/4 || info.Size() > size*5/4 {
				d.Errorf("%s has %d bytes", part, info.Size())
			}
		}
	})
}

func TestCoalesceToSizeGoesByTheInput(t *testing.T) {
	sc := local(t)
	numbers := sc.Range(0, 1000, 1, flint.Partitions(50)) // of 8 bytes each
	for bytes, want := range map[int64]int{1: 50, 2000: 4, 1999: 5, 1 << 20: 1} {
		partitions, err := flint.Glom(flint.CoalesceToSize(numbers, bytes)).Collect(t.Context())
		if all := slices.Concat(partitions...); err != nil || len(partitions) != want || len(all) != 1000 || !slices.IsSorted(all) {
			t.Errorf("%d bytes gave %d partitions, want %d: %v", bytes, len(partitions), want, err)
		}
	}
	fails(t, flint.CoalesceToSize(numbers, 0), "at least 1")
}

func TestTheErrorForAFolderThatExistsOffersToKeepIt(t *testing.T) {
	d := newDaily(t)
	proctest.Must(t, d.write(visits(0, 1, 1, 2, 3)))
	err := d.write(visits(0, 1, 4))
	is(t, err, fs.ErrExist, "flint.Append(loadID)", "format.ReplaceFolders()", `would delete all that it holds: 3 folders, from "day=1" to "day=3"`)
	if strings.Index(err.Error(), "Append") > strings.Index(err.Error(), "Overwrite") {
		t.Errorf("Overwrite comes first in %q", err)
	}
}

func TestChangesThatWouldSpoilAFolderAreRefused(t *testing.T) {
	d, ctx := newDaily(t), t.Context()
	proctest.Must(t, d.write(visits(0, 2, 1)))
	rows, again := flint.Parallelize(d.sc, visits(5, 6, 1)), flint.Append("again")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, again), `folders by ["day"]`, "FolderColumns")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, again, format.FolderColumns("ID")), `would by ["ID"]`)
	mentionsAll(t, csv.Save(ctx, rows, d.path, again, byDay), ".parquet", "writes .csv")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, format.ReplaceFolders()), "needs format.FolderColumns")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, byDay, again, flint.Overwrite()), "only one of")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, byDay, flint.Append("")), "0 bytes")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, byDay, flint.PartSize(128)), "128<<20")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, byDay, flint.ReplaceInput()), "it reads none")
	mentionsAll(t, parquet.Save(ctx, d.all(), d.path, byDay, flint.Overwrite()), "flint.ReplaceInput()")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, byDay, flint.LoadID("id")), "LoadID needs")
	mentionsAll(t, parquet.Save(ctx, rows, d.path+"/day=1", flint.ReplaceInput()), "save to the table's own folder")
	mentionsAll(t, parquet.Save(ctx, rows, d.parts("day=1")[0], again), "it is a file")
	d.holds(visits(0, 2, 1))
	d.put("_delta_log/0.json", "")
	mentionsAll(t, parquet.Save(ctx, rows, d.path, byDay, again), "Delta Lake")

	log := file(t, "app.log", "a line\n")
	mentionsAll(t, d.sc.TextFile(log).SaveAsTextFile(ctx, filepath.Dir(log), flint.ReplaceInput()), `"app.log", which is no part`)
}

func TestAnAppendConforms(t *testing.T) {
	flinttest.CheckSink(t, quiet, visits(0, 20, 1, 2), func(t *testing.T) (func(context.Context, flint.RDD[visit]) error, func() []visit) {
		d := newDaily(t)
		proctest.Must(t, d.write(visits(0, 3, 0)))
		write := func(ctx context.Context, rows flint.RDD[visit]) error {
			return parquet.Save(ctx, rows, d.path, byDay, flint.Append("load"))
		}
		return write, func() []visit { return d.rows()[3:] }
	})
}
