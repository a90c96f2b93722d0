package flint_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flint/flint"
)

// crowd lets the calls of one task wait for each other. Each attempt has its own copy.
type crowd struct{ inFlight, most, started atomic.Int64 }

func (c *crowd) enter() (leave func()) {
	c.started.Add(1)
	now := c.inFlight.Add(1)
	for most := c.most.Load(); now > most && !c.most.CompareAndSwap(most, now); {
		most = c.most.Load()
	}
	return func() { c.inFlight.Add(-1) }
}

// awaitStarts returns once so many calls have started, or the task has ended.
func (c *crowd) awaitStarts(tc *flint.TaskContext, n int64) {
	for c.started.Load() < n && tc.Context().Err() == nil {
		time.Sleep(100 * time.Microsecond)
	}
}

func TestConcurrentCallsKeepToTheirLimitAndTheirOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		const limit = 8
		calls := new(crowd)
		results := flint.MapConcurrent(a.nums(600, 3), limit, func(tc *flint.TaskContext, i int) (ints, error) {
			defer calls.enter()()
			calls.awaitStarts(tc, limit) // so with fewer in flight the job never ends
			time.Sleep(time.Duration(i*7%5) * 100 * time.Microsecond)
			return flint.KV(i, int(calls.most.Load())), nil
		})
		all := must(results.Collect(ctx))
		for i, result := range all {
			if result.Key != i || result.Value > limit {
				t.Fatalf("result %d is that of %d, and saw %d calls in flight", i, result.Key, result.Value)
			}
		}
		got(len(all), nil).is(t, "600")
	})
}

func TestOthersGoOnPastASlowCallAsFarAsTheWindow(t *testing.T) {
	const limit = 3
	a, calls := start(t, local), new(crowd)
	startedMeanwhile := flint.MapConcurrent(a.nums(1000, 1), limit, func(tc *flint.TaskContext, i int) (int64, error) {
		defer calls.enter()()
		if i == 0 {
			calls.awaitStarts(tc, 4*limit)
			time.Sleep(20 * time.Millisecond) // in which no more may start
		}
		return calls.started.Load(), nil
	})
	got(must(startedMeanwhile.Collect(ctx))[0], nil).is(t, "12")
}

func TestTheFirstFailureOfAConcurrentCallIsTheTasks(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		// The calls before the one that fails wait for the context to end, and then fail too.
		failing := func(fail func() error) error {
			_, err := flint.MapConcurrent(a.nums(100, 1), 4, func(tc *flint.TaskContext, i int) (int, error) {
				switch {
				case i == 3:
					return 0, fail()
				case i > 3:
					panic("a call started after the failure")
				}
				<-tc.Context().Done()
				return 0, errors.New("interrupted")
			}).Collect(ctx)
			return err
		}
		err := failing(func() error { return flint.Permanent(io.ErrUnexpectedEOF) })
		if failure, _ := errors.AsType[*flint.TaskError](err); !errors.Is(err, io.ErrUnexpectedEOF) || failure.Attempts != 1 {
			t.Errorf("got %v", err)
		}
		got(0, err).fails(t, "MapConcurrent at mapconcurrent_test.go")
		got(0, failing(func() error { panic("boom") })).fails(t, "panic: boom", "MapConcurrent at", "mapconcurrent_test.go:")
		got(0, failing(func() error {
			runtime.Goexit()
			return nil
		})).fails(t, "runtime.Goexit")
	})
}

func TestTheStepsAroundAConcurrentMapFailInTheirOwnNames(t *testing.T) {
	a := start(t, local)
	explode := func(i int) int { return 1 / (i - 300) }
	pass := func(_ *flint.TaskContext, i int) (int, error) { return i, nil }
	rows(flint.MapConcurrent(flint.Map(a.nums(1000, 1), explode), 4, pass)).fails(t, " Map at", "divide by zero")
	rows(flint.Map(flint.MapConcurrent(a.nums(1000, 1), 4, pass), explode)).fails(t, " Map at", "divide by zero")
	rows(flint.MapConcurrent(a.nums(1, 1), 0, pass)).fails(t, "MapConcurrent at", "from 1 to")
}

// unfinishedCalls is of use under a local master only.
var unfinishedCalls atomic.Int64

func TestTakeInterruptsTheCallsThatItDoesNotNeed(t *testing.T) {
	a := start(t, local)
	endless := flint.MapConcurrent(a.Range(0, 1<<60, 1, flint.Partitions(1)), 4, func(tc *flint.TaskContext, i int64) (int64, error) {
		unfinishedCalls.Add(1)
		defer unfinishedCalls.Add(-1)
		if i < 3 {
			return i, nil
		}
		<-tc.Context().Done()
		return 0, tc.Context().Err()
	})
	got(endless.Take(ctx, 3)).is(t, "[0 1 2]")
	got(unfinishedCalls.Load(), nil).is(t, "0")
}

func TestAConcurrentCallHasItsOwnRecord(t *testing.T) {
	a := start(t, local)
	buffer, calls := []int{0}, new(crowd)
	reused := flint.Map(a.nums(8, 1), func(i int) []int {
		buffer[0] = i
		return buffer
	})
	rows(flint.MapConcurrent(reused, 8, func(tc *flint.TaskContext, record []int) ([]int, error) {
		defer calls.enter()()
		calls.awaitStarts(tc, 8)
		record[0] *= 10
		return record, nil
	})).is(t, "[[0] [10] [20] [30] [40] [50] [60] [70]]")
}

func TestARetriedConcurrentMapCountsEachRecordOnce(t *testing.T) {
	for _, master := range []string{"local[2,4]", cluster} {
		a := start(t, master)
		calls := flint.NewAccumulator(a.Context, "calls", 0, add)
		flaky := flint.MapConcurrent(a.nums(1000, 2), 16, func(tc *flint.TaskContext, i int) (int, error) {
			calls.Add(1)
			if i%500 == 400 && tc.Attempt() < 2 {
				return 0, errors.New("busy")
			}
			return i, nil
		})
		rows(flaky).is(t, rows(a.nums(1000, 2)).text)
		got(calls.Value(), nil).is(t, "1000")
	}
}

// lockedLines is a log's output.
type lockedLines struct {
	mu    sync.Mutex
	lines []string
}

func (l *lockedLines) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func TestTheLoggerNamesTheTask(t *testing.T) {
	a, output := start(t, "local[2,2]"), new(lockedLines)
	defer log.SetOutput(log.Writer())
	log.SetOutput(output) // where slog's default logger writes
	wanted := must(flint.MapConcurrent(a.nums(2, 2), 1, func(tc *flint.TaskContext, i int) (string, error) {
		tc.Logger().Info("seen", "row", i)
		if tc.Attempt() < i {
			return "", errors.New("once more")
		}
		return fmt.Sprintf("INFO seen stage=%d partition=%d attempt=%[2]d executor=%s row=%[2]d\n", tc.Stage(), i, tc.Executor()), nil
	}).Collect(ctx))
	for _, want := range wanted {
		if !slices.ContainsFunc(output.lines, func(line string) bool { return strings.HasSuffix(line, want) }) {
			t.Errorf("%q lacks %q", output.lines, want)
		}
	}
}

// BenchmarkMapConcurrent makes 10,000 calls of 20 ms on two slots, each with 64 in flight. They cannot take less than 1.58 s.
func BenchmarkMapConcurrent(b *testing.B) {
	const calls = 10_000
	a := start(b, "local[2]")
	slow := flint.MapConcurrent(a.nums(calls, 2), 64, func(_ *flint.TaskContext, i int) (int, error) {
		time.Sleep(20 * time.Millisecond)
		return i, nil
	})
	for b.Loop() {
		if results := must(slow.Collect(ctx)); len(results) != calls || !slices.IsSorted(results) {
			b.Fatalf("got %d results, or in the wrong order", len(results))
		}
	}
}
