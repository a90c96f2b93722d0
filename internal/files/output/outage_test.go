package output

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/flint/flint/internal/files/retry"
	"github.com/flint/flint/internal/testing/faultfs"
)

const overwriteAdvice = "run it again with flint.Overwrite()"

// errAway is what a store returns once its retries are used up.
var errAway = retry.Caller{PolicyFor: func(error) *retry.Policy { return new(retry.Policy) }}.
	Do(files.Context, func() error { return errors.New("the store is away") })

// commitUntilAway saves the line "new" to /out. The store makes the commit's nth change, and is away from then on.
func commitUntilAway(t *testing.T, system *faultfs.System, overwrite bool, n int) error {
	job, err := Begin(files, system.URL+"/out", overwrite)
	check(t, err)
	receipts := write(t, job, 0, 1, "new")
	revive := system.FailAfter(n, errAway)
	defer revive()
	return job.Commit(receipts)
}

func TestASaveThatAnOutageLeavesInTheWaySaysSo(t *testing.T) {
	faultfs.Each(t, func(t *testing.T, newSystem func() *faultfs.System) {
		blocked := 0
		for n := 1; ; n++ {
			system := newSystem()
			failure := commitUntilAway(t, system, false, n)
			if failure == nil {
				break
			}
			if _, err := Begin(files, system.URL+"/out", false); err != nil {
				blocked++
				wantError(t, failure, overwriteAdvice)
			}
		}
		if blocked == 0 {
			t.Error("no outage left anything")
		}
	})
}

func TestAnOverwriteThatAnOutageStopsSaysWhereTheOldOutputIs(t *testing.T) {
	moved := 0
	for n := 1; ; n++ {
		system := faultfs.Folders(t)
		put(t, system.Dir+"/out/part-00000", "old\n")
		failure := commitUntilAway(t, system, true, n)
		if failure == nil {
			break
		}
		asides, err := filepath.Glob(system.Dir + "/*.replaced")
		check(t, err)
		for _, aside := range asides {
			moved++
			wantError(t, failure, filepath.Base(aside))
			wantTree(t, aside, map[string]string{"part-00000": "old\n"})
		}
	}
	if moved == 0 {
		t.Error("no outage came during the swap")
	}
}

func TestACompletionThatArrivesLateDoesNotJoinTheOldOutput(t *testing.T) {
	system := faultfs.Uploads(t)
	put(t, system.Dir+"/out/part-00000", "old\n")
	put(t, system.Dir+"/out/_SUCCESS", "")
	job, err := Begin(files, system.URL+"/out", true)
	check(t, err)
	receipts := write(t, job, 0, 1, "new")
	var late func() error
	system.SetHook(func(call faultfs.Call, do func() error) error {
		switch {
		case call.Op == "complete":
			late = do
			return errAway
		case call.Op == "remove" && late != nil:
			defer late() //nolint:errcheck // it fails if the upload has been aborted
		}
		return do()
	})
	wantError(t, job.Commit(receipts), "the store is away")
	wantTree(t, system.Dir, map[string]string{"out/": "", "out/_SUCCESS": "", "out/part-00000": "old\n"})
}
