package faulttest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
)

// inBackground starts an action, and returns a func that waits for its error.
func inBackground(ctx context.Context, r flint.RDD[int]) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		_, err := r.Count(ctx)
		done <- err
	}()
	return func() error { return <-done }
}

func TestACopyOvertakesAStraggler(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		a := start(t, master, "spark.speculation=true")
		b := a.board
		wantEachOnce(t, collect(t, midway(a.numbers(100, 4), func(tc *flint.TaskContext) {
			if tc.Partition() == 1 && b.post("straggles") {
				<-tc.Context().Done()
				b.post("killed")
			}
		})), 100)
		b.await(t.Context(), 1, "killed")
	})
}

func TestALoserThatIgnoresItsKillCannotKeepItsSlot(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		a := start(t, master, "spark.speculation=true", "spark.task.reaper.killTimeout=100ms")
		b := a.board
		wantEachOnce(t, collect(t, midway(a.numbers(100, 4), func(tc *flint.TaskContext) {
			if tc.Partition() == 1 && b.post("straggles") {
				b.await(context.Background(), 2, "together")
			}
		})), 100)
		// These two end only if both slots are in use at once.
		wantEachOnce(t, collect(t, midway(a.numbers(2, 2), func(tc *flint.TaskContext) {
			b.post("together", tc.Partition())
			b.await(tc.Context(), 2, "together")
		})), 2)
	})
}

// overtakes reports whether a short job runs before the last task of a long one that began earlier.
func overtakes(t *testing.T, master string, settings ...string) bool {
	a := start(t, master, settings...)
	b := a.board
	const tasks = 100
	long := inBackground(flint.WithPool(t.Context(), "batch"), midway(a.numbers(tasks, tasks), func(tc *flint.TaskContext) {
		b.post("long", tc.Partition())
		if b.count("short") == 0 {
			time.Sleep(10 * time.Millisecond)
		}
	}))
	b.await(t.Context(), 1, "long")
	begun, err := flint.Map(a.numbers(1, 1), func(int) int {
		defer b.post("short")
		return b.count("long")
	}).Collect(flint.WithPool(t.Context(), "urgent"))
	if err := errors.Join(err, long()); err != nil {
		t.Fatal(err)
	}
	return begun[0] < tasks-1 // the other slot's task may not have posted yet
}

func TestAShortJobOvertakesUnderFAIRAndWaitsUnderFIFO(t *testing.T) {
	t.Parallel()
	pools := filepath.Join(t.TempDir(), "fairscheduler.xml")
	text := `<allocations><pool name="batch"><weight>1000</weight></pool><pool name="urgent"><minShare>1</minShare></pool></allocations>`
	if err := os.WriteFile(pools, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	onBothBackends(t, func(t *testing.T, master string) {
		if overtakes(t, master) {
			t.Error("under FIFO the short job did not wait")
		}
		if !overtakes(t, master, "spark.scheduler.mode=FAIR", "spark.scheduler.allocation.file="+pools) {
			t.Error("under FAIR the short job waited")
		}
	})
}

func TestATaskThatFailsEverywhereFailsItsJobOnly(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		a := start(t, master, "spark.blacklist.enabled=true", "spark.task.maxFailures=4")
		_, err := flint.TryMap(a.numbers(1, 1), func(int) (int, error) { return 0, errors.New("a poisoned row") }).Collect(t.Context())
		if failure, ok := errors.AsType[*flint.TaskError](err); !ok || failure.Attempts != 4 || !strings.Contains(err.Error(), "a poisoned row") {
			t.Errorf("got %#v", err)
		}
		wantEachOnce(t, collect(t, a.numbers(10, 4)), 10)
	})
}

// held returns an RDD whose one task runs until it is killed or the board says "go".
func held(a app, name string) flint.RDD[int] {
	b := a.board
	return midway(a.numbers(1, 1), func(tc *flint.TaskContext) {
		b.post("running ", name)
		if b.await(tc.Context(), 1, "go"); tc.Context().Err() != nil {
			b.post("killed ", name)
		}
	})
}

func TestCancellationReachesTheRightTasks(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		for _, by := range []string{"context", "group", "all"} {
			a := start(t, master)
			ctx, cancel := context.WithCancel(flint.WithJobGroup(t.Context(), "nightly"))
			defer cancel()
			target, other := inBackground(ctx, held(a, "target")), inBackground(t.Context(), held(a, "other"))
			a.board.await(t.Context(), 2, "running")
			map[string]func(){"context": cancel, "group": func() { a.CancelJobGroup("nightly") }, "all": a.CancelAllJobs}[by]()
			if err := target(); !errors.Is(err, context.Canceled) {
				t.Errorf("by %s: the job got %v", by, err)
			}
			a.board.await(t.Context(), 1, "killed target")
			a.board.post("go")
			var want error
			if by == "all" {
				want = context.Canceled
			}
			if err := other(); !errors.Is(err, want) {
				t.Errorf("by %s: the other job got %v", by, err)
			}
			wantEachOnce(t, collect(t, a.numbers(10, 4)), 10)
		}
	})
}

func TestAStageThatAnotherJobNeedsOutlivesACancellation(t *testing.T) {
	t.Parallel()
	a := start(t, cluster)
	shared := flint.Repartition(held(a, "map"), 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := inBackground(ctx, shared)
	a.board.await(t.Context(), 1, "running map")
	// The second job has a stage of its own too, whose start shows that it has been submitted.
	second := inBackground(t.Context(), shared.Union(flint.Repartition(held(a, "own"), 1)))
	a.board.await(t.Context(), 1, "running own")
	cancel()
	if err := first(); !errors.Is(err, context.Canceled) {
		t.Errorf("the first job got %v", err)
	}
	a.board.post("go")
	if err := second(); err != nil || a.board.count("killed") > 0 {
		t.Errorf("the second job got %v, and %d tasks were killed", err, a.board.count("killed"))
	}
}
