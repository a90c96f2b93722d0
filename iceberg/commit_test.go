package iceberg_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/internal/testing/faultfs"
	"github.com/flint/flint/internal/testing/proctest"
)

// action changes a table that holds before.
type action struct {
	run   func(lake) error
	after []event
}

var (
	before     = events(0, 4, 1, 2)
	appending  = action{func(l lake) error { return l.append("load", events(4, 6, 2, 3)) }, inOrder(before, events(4, 6, 2, 3))}
	replacing  = action{func(l lake) error { return l.replace("load", events(4, 6, 2, 3)) }, inOrder(events(0, 4, 1), events(4, 6, 2, 3))}
	compacting = action{func(l lake) error { return l.table.Compact(l.Context()) }, before}
	actions    = []action{appending, replacing, compacting}
)

// filled returns a table that holds before, in two files for each day.
func filled(t *testing.T, sc *flint.Context, system *faultfs.System) lake {
	l := lakeAt(t, sc, system.URL+"/events")
	proctest.Must(t, l.append("before", slices.Concat(events(0, 2, 1, 2), events(2, 4, 1, 2))))
	return l
}

func isCommit(call faultfs.Call) bool {
	return call.Op == "publish" && strings.HasSuffix(call.Path, ".metadata.json")
}

func TestACommitIsWholeAfterACrashAtEachStep(t *testing.T) {
	faultfs.Each(t, func(t *testing.T, newSystem func() *faultfs.System) {
		sc := local(t)
		for _, a := range actions {
			outcomes := map[int]int{}
			for steps := 0; ; steps++ {
				system := newSystem()
				l := filled(t, sc, system)
				revive := system.DieAfter(steps)
				err := a.run(l)
				if !revive() {
					proctest.Must(t, err)
					break
				}
				snapshots := len(l.snapshots())
				outcomes[snapshots]++
				l.holds([][]event{1: before, 2: a.after}[snapshots])
				proctest.Must(t, a.run(l))
				l.holds(a.after)
				if len(l.snapshots()) != 2 {
					t.Fatalf("after %d steps: %v", steps, l.snapshots())
				}
			}
			if outcomes[1] == 0 || outcomes[2] == 0 {
				t.Errorf("the crashes left %v snapshots", outcomes)
			}
		}
	})
}

func TestACommitWhoseAnswerWasLostCountsOnce(t *testing.T) {
	for _, answer := range []error{fs.ErrExist, errors.New("the connection broke")} {
		for _, a := range actions {
			system := faultfs.Uploads(t)
			l := filled(t, local(t), system)
			system.SetHook(func(call faultfs.Call, do func() error) error {
				if err := do(); err != nil || !isCommit(call) {
					return err
				}
				return answer
			})
			proctest.Must(t, a.run(l))
			l.holds(a.after)
			if len(l.snapshots()) != 2 {
				t.Errorf("got %v", l.snapshots())
			}
		}
	}
}

func TestWritersThatMeet(t *testing.T) {
	onDay := func(day int) func(lake) error {
		return func(l lake) error { return l.append("late", events(9, 10, day)) }
	}
	deleting := func(l lake) error {
		deleteEqual(l, []struct{ ID int64 }{{1}}, "id")
		return nil
	}
	withoutOne := slices.DeleteFunc(slices.Clone(before), func(e event) bool { return e.ID == 1 })
	merging := func(l lake) error { return iceberg.ReplacePartitions(l.Context(), l.all(), l.table, "merge") }
	adding := func(l lake) error { return iceberg.AddColumns[struct{ Note *string }](l.Context(), l.table) }
	renaming := func(l lake) error {
		for _, names := range [][2]string{{"id", "key"}, {"key", "ID"}} {
			l.change(func(_ *catalog.Table, tx *icetable.Transaction) error {
				return tx.UpdateSchema(true, false).RenameColumn(names[:1], names[1]).Commit()
			})
		}
		return nil
	}
	cases := map[string]struct {
		slow, quick func(lake) error
		want        []event
		err         error
	}{
		"two loads":                     {appending.run, onDay(2), inOrder(appending.after, events(9, 10, 2)), nil},
		"one load twice":                {appending.run, appending.run, appending.after, nil},
		"a load and a new column":       {appending.run, adding, appending.after, nil},
		"a new column and a load":       {adding, appending.run, appending.after, nil},
		"a load and a renamed column":   {appending.run, renaming, appending.after, nil},
		"a replacer and another day":    {replacing.run, onDay(1), inOrder(replacing.after, events(9, 10, 1)), nil},
		"a replacer and the same day":   {replacing.run, onDay(3), inOrder(before, events(9, 10, 3)), flint.ErrConflict},
		"a replacer and a compaction":   {replacing.run, compacting.run, replacing.after, nil},
		"a merge and a delete":          {merging, deleting, withoutOne, flint.ErrConflict},
		"a compaction and a load":       {compacting.run, appending.run, appending.after, nil},
		"a compaction and a replacer":   {compacting.run, replacing.run, replacing.after, flint.ErrConflict},
		"a compaction and a delete":     {compacting.run, deleting, withoutOne, flint.ErrConflict},
		"a compaction and a compaction": {compacting.run, compacting.run, before, flint.ErrConflict},
	}
	sc := local(t)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			system := faultfs.Folders(t)
			l := filled(t, sc, system)
			system.Once(isCommit, func() { proctest.Must(t, c.quick(l)) })
			is(t, c.slow(l), c.err)
			l.holds(c.want)
			proctest.Must(t, l.table.Compact(t.Context()))
			proctest.Must(t, l.table.ExpireSnapshots(t.Context(), 0))
			l.holds(c.want)
			days := slices.CompactFunc(slices.Clone(c.want), func(a, b event) bool { return a.At.Equal(b.At) })
			if files := dataFiles(t, system.Dir+"/events"); len(files) != len(days) {
				t.Errorf("%d days have the files %q", len(days), files)
			}
		})
	}
}

func TestAWriterThatSleptThroughManyCommitsLosesNothing(t *testing.T) {
	system := faultfs.Folders(t)
	l := lakeAt(t, local(t), system.URL+"/events", iceberg.Property("write.metadata.previous-versions-max", "1"))
	system.Once(isCommit, func() {
		for i := range int64(14) {
			proctest.Must(t, l.append(fmt.Sprint(i), events(i, i+1, 1)))
		}
	})
	proctest.Must(t, l.append("sleeper", events(14, 15, 1)))
	l.holds(events(0, 15, 1))
}

func TestManyWritersAtOnce(t *testing.T) {
	sc, path := local(t), t.TempDir()+"/events"
	var writers sync.WaitGroup
	for writer := range int64(6) {
		writers.Go(func() {
			l := lake{t, sc, path, iceberg.InFolder(sc, path)}
			err := iceberg.Create[event](t.Context(), l.table, iceberg.PartitionBy("days(at)"))
			for id := writer / 2 * 4; id < writer/2*4+4; id++ { // each load is run by two writers
				err = errors.Join(err, l.append(fmt.Sprint(id), events(id, id+1, 1, 2)))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	lakeAt(t, sc, path).holds(events(0, 12, 1, 2))
	if files := dataFiles(t, path); len(files) != 24 {
		t.Errorf("got %d files", len(files))
	}
}
