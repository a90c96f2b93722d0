//go:build integration

package outagetest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/flint/flint"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/sqlsink"
)

type row struct {
	ID      int64
	Day     int64
	Version int64 // 0 in oldRows, and 1 in newRows
}

const partitions = 2

// A job finds oldRows in its target, and reads newRows from its store. The two share some ids, and the day 1.
var (
	oldRows = makeRows(20, 40, func(id int64) row { return row{ID: id, Day: id % 2} })
	newRows = makeRows(0, 30, func(id int64) row { return row{ID: id, Day: 1 + id/20, Version: 1} })

	bothRows     = slices.Concat(oldRows, newRows)
	replacedDays = slices.Concat(only(oldRows, func(r row) bool { return r.Day == 0 }), newRows)
)

func makeRows(from, to int64, build func(id int64) row) (rows []row) {
	for id := from; id < to; id++ {
		rows = append(rows, build(id))
	}
	return rows
}

func only(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

func isNew(r row) bool { return r.Version == 1 }

func sorted(rows []row) []row {
	return slices.SortedFunc(slices.Values(rows), func(a, b row) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.ID, b.ID))
	})
}

func same(a, b []row) bool { return slices.Equal(sorted(a), sorted(b)) }

// within reports whether all has each of some, and some has none twice.
func within(some, all []row) bool {
	return same(some, only(all, func(r row) bool { return slices.Contains(some, r) }))
}

// kind is a kind of job, with its model.
type kind struct {
	name          string
	before, after []row

	prepare func(*job) error // puts before in the target
	run     func(*job) error
	read    func(*job) ([]row, error) // the target, with no proxy

	// allowsPart, if set, returns nil for rows between before and after that the manual allows a failed job to leave.
	allowsPart func(*job, []row) error
	// confirm, if set, checks what else a success promises.
	confirm func(*job) error
}

func (k kind) checkDone(j *job) error {
	got, err := k.read(j)
	switch {
	case err != nil:
		return fmt.Errorf("read the result: %w", err)
	case !same(got, k.after):
		return fmt.Errorf("got the rows %v, want %v", sorted(got), sorted(k.after))
	case k.confirm != nil:
		return k.confirm(j)
	}
	return nil
}

func (k kind) checkFailed(j *job) (outcome, error) {
	got, err := k.read(j)
	switch {
	case err != nil:
		return wrong, fmt.Errorf("read what is left: %w", err)
	case same(got, k.before):
		return unchanged, nil
	case same(got, k.after):
		return whole, nil
	case k.allowsPart == nil:
		return wrong, fmt.Errorf("it is half done, with the rows %v", sorted(got))
	}
	if err := k.allowsPart(j, got); err != nil {
		return wrong, fmt.Errorf("%w; the rows are %v", err, sorted(got))
	}
	return partly, nil
}

// job is one run of a kind, and its second run if the first fails.
type job struct {
	ctx   context.Context
	store *store
	lane  *lane
	name  string // of its table or folder, and its load's id
	// input gives newRows. Both runs use it, so an outage must not spoil an RDD either.
	input    flint.RDD[row]
	killNote string // the file that says that an executor has been killed; if empty, none is

	failure    error  // of the first run
	checkpoint string // the folder that a checkpoint has returned
	collected  []row
}

func (s *scenario) newJob(ctx context.Context, l *lane, name, killNote string) *job {
	j := &job{ctx: ctx, store: s.store, lane: l, name: name, killNote: killNote}
	if s.store.pool != nil {
		j.input = sqlsink.Query[row](l.sc, l.db, "SELECT * FROM input", "id", flint.Partitions(partitions))
	} else {
		j.input = jsonl.Read[row](l.sc, s.store.root+"/input", flint.Partitions(partitions))
	}
	if killNote != "" {
		j.input = flint.Map(j.input, func(r row) row {
			if r.ID == 25 && os.Mkdir(killNote, 0o700) == nil {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
			return r
		})
	}
	return j
}

func (j *job) killed() bool {
	_, err := os.Stat(j.killNote)
	return err == nil
}

func (j *job) failureSays(text string) bool {
	return j.failure != nil && strings.Contains(j.failure.Error(), text)
}

func nothing(*job) error { return nil }
