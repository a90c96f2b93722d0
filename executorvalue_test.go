package flint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flint/flint"
)

// journal is a file in which the processes of an application note what they do.
type journal string

func newJournal(t *testing.T) journal { return journal(filepath.Join(t.TempDir(), "journal")) }

func (j journal) note(word string) {
	file := must(os.OpenFile(string(j), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer file.Close()
	must(fmt.Fprintln(file, word))
}

func (j journal) read() []string {
	text, _ := os.ReadFile(string(j)) // there is no file before the first note
	return strings.Fields(string(text))
}

func (j journal) count(word string) int {
	return len(slices.DeleteFunc(j.read(), func(other string) bool { return other != word }))
}

// client cannot travel, and knows whether it can still be used.
type client struct {
	ctx    context.Context
	closed chan struct{}
}

func (c *client) usable() bool {
	select {
	case <-c.closed:
		return false
	default:
		return c.ctx.Err() == nil
	}
}

// newClient declares a client whose making and closing are noted under its name. prepare runs first.
func (j journal) newClient(a app, name string, prepare func(context.Context) error) flint.ExecutorValue[*client] {
	return flint.NewExecutorValue(a.Context, func(ctx context.Context) (*client, error) {
		if prepare != nil {
			if err := prepare(ctx); err != nil {
				return nil, err
			}
		}
		j.note("open-" + name)
		return &client{ctx, make(chan struct{})}, nil
	}, func(c *client) error {
		if c.usable() {
			j.note("close-" + name)
		}
		close(c.closed)
		return nil
	})
}

func useClient(a app, v flint.ExecutorValue[*client], tasks int) result {
	return got(a.nums(tasks, tasks).Filter(func(int) bool { return v.Value().usable() }).Count(ctx))
}

func TestAnExecutorValueIsMadeOnceSharedAndClosedAtTheEnd(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		j := newJournal(t)
		v := j.newClient(a, "a", func(context.Context) error {
			time.Sleep(20 * time.Millisecond) // in which other tasks come to need it
			return nil
		})
		j.newClient(a, "unused", nil)
		users := flint.MapPartitions(a.nums(16, 16), func(tc *flint.TaskContext, _ iter.Seq[int], yield func([2]string) bool) error {
			yield([2]string{tc.Executor(), fmt.Sprintf("%p %v", v.Value(), v.Value().usable())})
			return nil
		})
		seen := map[string]string{}
		for _, use := range slices.Concat(must(users.Collect(ctx)), must(users.Collect(ctx))) {
			if earlier, ok := seen[use[0]]; ok && earlier != use[1] || !strings.HasSuffix(use[1], "true") {
				t.Errorf("executor %s had %s after %s", use[0], use[1], earlier)
			}
			seen[use[0]] = use[1]
		}
		opened := slices.Repeat([]string{"open-a"}, len(seen))
		got(j.read(), nil).is(t, fmt.Sprint(opened))
		err := a.Close()
		got(j.read(), err).is(t, fmt.Sprint(append(opened, slices.Repeat([]string{"close-a"}, len(seen))...)))
		runtime.KeepAlive(users)
	})
}

func TestAFailureToMakeAnExecutorValueIsTriedAgain(t *testing.T) {
	for _, master := range []string{"local[1,4]", "local-cluster[1,1,256]"} {
		j, a := newJournal(t), start(t, master)
		v := j.newClient(a, "a", func(context.Context) error {
			j.note("try")
			switch j.count("try") {
			case 1:
				return errors.New("the server is starting")
			case 2:
				panic("it is still starting")
			}
			return nil
		})
		useClient(a, v, 1).is(t, "1")
		useClient(a, v, 3).is(t, "3")
		got(j.read(), nil).is(t, "[try try try open-a]")

		refused := useClient(a, j.newClient(a, "b", func(context.Context) error { return flint.Permanent(io.ErrClosedPipe) }), 1)
		refused.fails(t, "Filter at", "NewExecutorValue at executorvalue_test.go")
		if failure, _ := errors.AsType[*flint.TaskError](refused.err); !errors.Is(refused.err, io.ErrClosedPipe) || failure.Attempts != 1 {
			t.Errorf("got %v", refused.err)
		}
		runtime.KeepAlive(v)
	}
}

func TestCancellingAJobInterruptsTheMakingOfAnExecutorValue(t *testing.T) {
	j, a := newJournal(t), start(t, local)
	v := j.newClient(a, "a", func(ctx context.Context) error {
		if j.note("try"); j.count("try") == 1 {
			<-ctx.Done() // and then it makes a client all the same, whose context has ended
		}
		return nil
	})
	job, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for j.count("try") == 0 && job.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	got(a.nums(1, 1).Filter(func(int) bool { return v.Value().usable() }).Count(job)).fails(t, "canceled")
	useClient(a, v, 4).is(t, "4")
	got(j.read(), nil).is(t, "[try open-a try open-a]")
	runtime.KeepAlive(v)
}

func TestAnExecutorValueIsClosedBeforeThoseThatItCaptured(t *testing.T) {
	use := func(a app, j journal) flint.ExecutorValue[*client] {
		pool := j.newClient(a, "pool", nil)
		store := j.newClient(a, "store", func(context.Context) error { return pool.Value().ctx.Err() })
		useClient(a, store, 4).is(t, "4")
		return store
	}
	const want = "[open-pool open-store close-store close-pool]"

	a, atTheEnd := start(t, local), newJournal(t)
	kept := use(a, atTheEnd)
	unreachable := newJournal(t)
	use(a, unreachable)
	eventually(t, "the values that the program has let go of are closed", func() bool {
		runtime.GC()
		return len(unreachable.read()) == 4
	})
	got(unreachable.read(), nil).is(t, want)
	got(atTheEnd.read(), nil).is(t, "[open-pool open-store]")
	err := a.Close()
	got(atTheEnd.read(), err).is(t, want)
	runtime.KeepAlive(kept)
}

func TestSIGTERMDoesNotInterruptTheClosingOfAnExecutorValue(t *testing.T) {
	j, a := newJournal(t), start(t, "local-cluster[1,1,256]")
	process := flint.NewExecutorValue(a.Context, func(context.Context) (int, error) { return os.Getpid(), nil }, func(pid int) error {
		err := syscall.Kill(pid, syscall.SIGTERM)
		time.Sleep(50 * time.Millisecond) // in which the signal arrives
		j.note("closed")
		return err
	})
	got(a.nums(1, 1).Filter(func(int) bool { return process.Value() == os.Getpid() }).Count(ctx)).is(t, "1")
	err := a.Close()
	got(j.read(), err).is(t, "[closed]")
	runtime.KeepAlive(process)
}

var packageLevelValue flint.ExecutorValue[*client]

func TestMistakesWithAnExecutorValue(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		packageLevelValue = newJournal(t).newClient(a, "a", nil)
		rows(a.nums(1, 1).Filter(func(int) bool { return packageLevelValue.Value().usable() })).fails(t, "package-level")

		useClient(a, flint.NewExecutorValue[*client](a.Context, nil, nil), 1).fails(t, "NewExecutorValue at", "is nil")
		closed := make(chan struct{})
		holdsChannel := func(ctx context.Context) (*client, error) { return &client{ctx, closed}, nil }
		useClient(a, flint.NewExecutorValue(a.Context, holdsChannel, nil), 1).fails(t, "NewExecutorValue at", "chan")

		defer func() { got(0, fmt.Errorf("%v", recover())).fails(t, "only in a task") }()
		packageLevelValue.Value()
	})
}

func TestACloseThatFailsKeepsNoOtherFromRunning(t *testing.T) {
	j, a := newJournal(t), start(t, local)
	output := new(lockedLines)
	defer log.SetOutput(log.Writer())
	log.SetOutput(output)
	one := func(context.Context) (int, error) { return 1, nil }
	sound := j.newClient(a, "a", nil)
	fails := flint.NewExecutorValue(a.Context, one, func(int) error { return errors.New("stuck") })
	panics := flint.NewExecutorValue(a.Context, one, func(int) error { panic("broken") })
	useClient(a, sound, 1).is(t, "1")
	sums := flint.Map(a.nums(1, 1), func(int) int { return fails.Value() + panics.Value() })
	rows(sums).is(t, "[2]")
	err := a.Close()
	got(j.read(), err).is(t, "[open-a close-a]")
	got(0, errors.New(strings.Join(output.lines, ""))).fails(t, "error=stuck", "panic=broken", "executorvalue_test.go")
	runtime.KeepAlive([]any{sound, sums})
}
