package format_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/internal/testing/faultfs"
	"github.com/flint/flint/internal/testing/proctest"
)

func (d daily) on(system *faultfs.System) daily {
	d.path = system.URL + "/visits"
	return d
}

// change is a save to a folder that holds before.
type change struct {
	run   func(daily) error
	after []visit
}

var (
	before  = visits(0, 4, 1, 2)
	changes = map[string]change{
		"append": {
			func(d daily) error { return d.write(visits(4, 6, 2, 3), flint.Append("load")) },
			inOrder(before, visits(4, 6, 2, 3)),
		},
		"replace": {
			func(d daily) error { return d.write(visits(4, 6, 1, 2, 3), format.ReplaceFolders()) },
			inOrder(visits(4, 6, 1, 2, 3)),
		},
		"rewrite": {
			func(d daily) error {
				even := d.all().Filter(func(v visit) bool { return v.ID%2 == 0 })
				return d.save(d.Context(), even, d.path, byDay, flint.ReplaceInput())
			},
			[]visit{{1, 0}, {1, 2}, {2, 0}, {2, 2}},
		},
	}
)

func TestAChangeIsWholeAfterACrashAtEachStep(t *testing.T) {
	faultfs.Each(t, func(t *testing.T, newSystem func() *faultfs.System) {
		base := newDaily(t)
		for name, c := range changes {
			undone, done := 0, 0
			for steps := 0; ; steps++ {
				system := newSystem()
				d := base.on(system)
				proctest.Must(t, d.write(before))
				revive := system.DieAfter(steps / 2)
				err := c.run(d)
				if !revive() {
					proctest.Must(t, err)
					break
				}
				// After each crash comes a read first, and then a save first.
				if steps%2 == 0 {
					switch got := d.rows(); {
					case slices.Equal(got, c.after):
						done++
					case slices.Equal(got, before) && err != nil:
						undone++
					default:
						t.Fatalf("%s, dead after %d steps with %v: got %v", name, steps/2, err, got)
					}
				}
				proctest.Must(t, c.run(d))
				d.holds(c.after)
			}
			if undone == 0 || done < 4 {
				t.Errorf("%s: %d crashes came before the commit, and %d after it", name, undone, done)
			}
		}
	})
}

func isCommit(call faultfs.Call) bool {
	return call.Op == "publish" && strings.Contains(call.Path, "/_flint/log/")
}

func TestACommitWhoseAnswerWasLostCountsOnce(t *testing.T) {
	faultfs.Each(t, func(t *testing.T, newSystem func() *faultfs.System) {
		for _, c := range changes {
			system := newSystem()
			d := newDaily(t).on(system)
			proctest.Must(t, d.write(before))
			system.SetHook(func(call faultfs.Call, do func() error) error {
				if err := do(); err != nil || !isCommit(call) {
					return err
				}
				return fs.ErrExist // as a second request finds
			})
			proctest.Must(t, c.run(d))
			d.holds(c.after)
		}
	})
}

// crashed returns a folder whose replacement was committed, and then got no further than to remove one old part.
func crashed(t *testing.T, system *faultfs.System) daily {
	d := newDaily(t).on(system)
	proctest.Must(t, d.write(before))
	system.SetHook(func(call faultfs.Call, do func() error) error {
		if isCommit(call) {
			defer system.DieAfter(3) // of which two remove an entry's staged copy and _SUCCESS
		}
		return do()
	})
	if err := changes["replace"].run(d); err == nil {
		t.Fatal("the save outlived its process")
	}
	system.SetHook(nil)
	return d
}

func TestEachWayToReadFinishesAChange(t *testing.T) {
	for _, path := range []string{"/day=3", "/day=3/*.parquet", "/day=[3]", "/../vis*/day=3", "/../**/day=3/*"} {
		d := crashed(t, faultfs.Folders(t))
		has(t, flint.SortBy(d.read(d.sc, d.path+path), func(v visit) int { return v.ID }), visits(4, 6, 3)...)
	}
}

func TestAReplacementFinishesAnAppendToOneOfItsFolders(t *testing.T) {
	system := faultfs.Folders(t)
	d := newDaily(t).on(system)
	system.SetHook(func(call faultfs.Call, do func() error) error {
		if isCommit(call) {
			defer system.DieAfter(0)
		}
		return do()
	})
	if d.save(t.Context(), flint.Parallelize(d.sc, visits(0, 2, 1)), d.path+"/day=1", flint.Append("id")) == nil {
		t.Fatal("the save outlived its process")
	}
	system.SetHook(nil)
	proctest.Must(t, d.write(visits(5, 6, 1), format.ReplaceFolders()))
	d.holds(visits(5, 6, 1))
}

func TestAReaderThatMayNotWriteSaysWhatToDo(t *testing.T) {
	system := faultfs.Folders(t)
	d := crashed(t, system)
	system.SetHook(func(call faultfs.Call, do func() error) error {
		if call.Changes {
			return fs.ErrPermission
		}
		return do()
	})
	fails(t, d.all(), "was committed, but is not yet all in place", "may write to the folder finishes it", "_flint/log/0000000001")
}

func TestAListingThatStraddlesAChangeIsMadeAgain(t *testing.T) {
	faultfs.Each(t, func(t *testing.T, newSystem func() *faultfs.System) {
		for _, c := range changes {
			system := newSystem()
			d := newDaily(t).on(system)
			proctest.Must(t, d.write(before))
			system.Once(func(call faultfs.Call) bool { return call.Op == "list" && strings.HasSuffix(call.Path, "day=2") }, func() {
				proctest.Must(t, c.run(d))
			})
			d.holds(c.after)
		}
	})
}

func TestAJobThatStraddlesAReplacementFails(t *testing.T) {
	d := newDaily(t)
	proctest.Must(t, d.write(before))
	listed := d.all()
	has(t, listed, before...)
	proctest.Must(t, changes["replace"].run(d))
	_, err := listed.Count(t.Context())
	is(t, err, connector.ErrChanged)
}

func TestWritersThatMeet(t *testing.T) {
	late := visits(9, 10, 2)
	appendLate := func(d daily) error { return d.write(late, flint.Append("late")) }
	merge := func(d daily) error { return d.save(d.Context(), d.all(), d.path, byDay, format.ReplaceFolders()) }
	mergeNewDay := func(d daily) error {
		rows := d.all(format.Where("day", "=", 3)).Union(flint.Parallelize(d.sc, visits(0, 1, 3)))
		return d.save(d.Context(), rows, d.path, byDay, format.ReplaceFolders())
	}
	appended, replaced, rewritten := changes["append"], changes["replace"], changes["rewrite"]
	cases := map[string]struct {
		slow, quick func(daily) error
		want        []visit
		err         error
	}{
		"two loads":              {appended.run, appendLate, inOrder(appended.after, late), nil},
		"one load twice":         {appended.run, appended.run, appended.after, nil},
		"two replacements":       {replaced.run, replaced.run, replaced.after, nil},
		"a rewrite and a load":   {rewritten.run, appendLate, inOrder(rewritten.after, late), nil},
		"two rewrites":           {rewritten.run, rewritten.run, rewritten.after, flint.ErrConflict},
		"a merge and a load":     {merge, appendLate, inOrder(before, late), flint.ErrConflict},
		"a merge of no files":    {mergeNewDay, appended.run, appended.after, flint.ErrConflict},
		"a merge and a replacer": {merge, replaced.run, replaced.after, flint.ErrConflict},
	}
	faultfs.Each(t, func(t *testing.T, newSystem func() *faultfs.System) {
		for name, c := range cases {
			system := newSystem()
			d := newDaily(t).on(system)
			proctest.Must(t, d.write(before))
			system.Once(isCommit, func() { proctest.Must(t, c.quick(d)) })
			if err := c.slow(d); !errors.Is(err, c.err) {
				t.Errorf("%s: got %v, want %v", name, err, c.err)
			}
			d.holds(c.want)
			if left, _ := filepath.Glob(system.Dir + "/visits/_flint/staged/*"); len(left) > 0 {
				t.Errorf("%s left %q", name, left)
			}
		}
	})
}

func TestReadersSeeWholeLoadsOfManyWriters(t *testing.T) {
	const writers, loads, rowsInLoad = 4, 8, 6
	d := newDaily(t)
	d.path = t.TempDir() + "/new/parents/visits"
	var running sync.WaitGroup
	var left atomic.Int32
	left.Store(writers)
	for writer := range writers {
		running.Go(func() {
			defer left.Add(-1)
			for load := range loads {
				id := writer/2*loads + load // each load is run by two writers
				if err := d.write(visits(2*id, 2*id+2, 1, 2, 3), flint.Append(fmt.Sprint(id))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for left.Load() > 0 {
		count, err := d.all().Count(t.Context())
		if err != nil && !errors.Is(err, fs.ErrNotExist) || count%rowsInLoad != 0 {
			t.Errorf("a reader saw %d rows: %v", count, err)
		}
	}
	running.Wait()
	d.holds(visits(0, writers*loads, 1, 2, 3))
}

// The sample has one load, and a second whose driver was killed just after its commit.
func TestAJournalOfVersion1(t *testing.T) {
	d := daily{t, local(t), t.TempDir() + "/visits", csv.Read[visit], csv.Save[visit]}
	proctest.Must(t, os.CopyFS(d.path, os.DirFS("testdata/journal-v1")))
	d.holds(visits(0, 2, 1), visits(2, 4, 2))
	proctest.Must(t, d.write(visits(0, 2, 1), flint.Append("first")))
	proctest.Must(t, d.write(visits(2, 4, 2), flint.Append("second")))
	is(t, d.write(visits(2, 4, 1), flint.Append("second")), flint.ErrLoadChanged)
	d.holds(visits(0, 2, 1), visits(2, 4, 2))
}

func TestAnEntryCannotReachOutsideItsFolder(t *testing.T) {
	for entry, mention := range map[string]string{
		"flint journal 2\nend\n":                       "from a newer Flint",
		"flint journal 1\nremove \"../secret\"\nend\n": "damaged at the line",
		"flint journal 1\nremove \"part-00000\"\n":     "damaged",
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel() // since each read waits for a writer that might be alive
			d := newDaily(t)
			d.put("../secret", "")
			d.put("_flint/log/0000000001", entry)
			fails(t, d.all(), mention)
			if _, err := os.Stat(d.path + "/../secret"); err != nil {
				t.Error(err)
			}
		})
	}
}
