package flint_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/testing/proctest"
)

const (
	local   = "local[4]"
	cluster = "local-cluster[2,2,256]"
)

// The examples' application.
var (
	ctx = context.Background()
	sc  *flint.Context
)

func TestMain(m *testing.M) {
	flint.Init()
	checkpoints, err := os.MkdirTemp("", "checkpoints")
	if err == nil {
		c := flint.NewConf().Set("spark.default.parallelism", "2").Set("spark.checkpoint.dir", checkpoints)
		sc, err = flint.NewContext(ctx, c.Set("flint.task.retryWait", "1ms"))
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(checkpoints)
	defer sc.Close()
	m.Run()
}

func TestEveryExampleOnACluster(t *testing.T) {
	examples := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^Example", "-test.v")
	examples.Env = append(os.Environ(), conf.SubmitVariable+"=spark.master="+cluster)
	if out, err := examples.CombinedOutput(); err != nil || strings.Count(string(out), "--- PASS: Example") < 80 {
		t.Errorf("%v\n%s", err, out)
	}
}

// app is an application with a record of its events.
type app struct {
	*flint.Context
	*recorder
	scratch string
}

// start takes settings in the form key=value.
func start(t testing.TB, master string, settings ...string) app {
	t.Helper()
	a := app{recorder: &recorder{}, scratch: proctest.LocalDir(t)}
	c := flint.NewConf().SetMaster(master).Set("spark.local.dir", a.scratch).Set("spark.log.level", "ERROR").Set("spark.ui.enabled", "false").
		Set("spark.scheduler.listenerbus.eventqueue.capacity", "1000000").Set("flint.task.retryWait", "1ms")
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		c.Set(key, value)
	}
	var err error
	if a.Context, err = flint.NewContextWithListeners(t.Context(), c, a.recorder); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Close(); err != nil || len(a.files()) > 0 {
			t.Errorf("Close returned %v and left %q", err, a.files())
		}
	})
	return a
}

func everywhere(t *testing.T, test func(t *testing.T, a app), settings ...string) {
	t.Run("local", func(t *testing.T) { test(t, start(t, local, settings...)) })
	t.Run("cluster", func(t *testing.T) { test(t, start(t, cluster, settings...)) })
}

// files lists the application's temporary files.
func (a app) files() (paths []string) {
	_ = filepath.WalkDir(a.scratch, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil // files come and go meanwhile
	})
	return paths
}

type recorder struct {
	mu     sync.Mutex
	events []event.Event
}

func (r *recorder) OnLost(int) {}

func (r *recorder) OnEvent(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

// take returns the events since it was last called. A job of no tasks marks the end of those that are on their way.
func (a app) take(t *testing.T) (events []event.Event) {
	t.Helper()
	must(flint.Empty[int](a.Context).Count(flint.WithJobGroup(ctx, "mark")))
	eventually(t, "the mark arrives", func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		mark := slices.IndexFunc(a.events, func(e event.Event) bool {
			job, ok := e.(event.JobStarted)
			return ok && job.Group == "mark"
		})
		if mark >= 0 {
			events, a.events = a.events[:mark], a.events[mark+1:]
		}
		return mark >= 0
	})
	return events
}

func only[E event.Event](events []event.Event) (found []E) {
	for _, e := range events {
		if wanted, ok := e.(E); ok {
			found = append(found, wanted)
		}
	}
	return found
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// parts makes an RDD with the given partitions.
func parts[T any](a app, partitions ...[]T) flint.RDD[T] {
	return flint.FlatMap(flint.Parallelize(a.Context, partitions, flint.Partitions(len(partitions))), func(p []T) []T { return p })
}

func (a app) nums(n, partitions int) flint.RDD[int] {
	return flint.Map(a.Range(0, int64(n), 1, flint.Partitions(partitions)), func(i int64) int { return int(i) })
}

// pairs has each i below n under the key i mod keys.
func (a app) pairs(n, keys, partitions int) flint.RDD[ints] {
	return flint.KeyBy(a.nums(n, partitions), func(i int) int { return i % keys })
}

type ints = flint.Pair[int, int]

func add(a, b int) int { return a + b }

func same[T any](x T) T { return x }

func constant(n int) func() int { return func() int { return n } }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// result is what an action returned, as it prints.
type result struct {
	text string
	err  error
}

func got[T any](value T, err error) result { return result{fmt.Sprint(value), err} }

func rows[T any](r flint.RDD[T]) result { return got(r.Collect(ctx)) }

func byPartition[T any](r flint.RDD[T]) result { return rows(flint.Glom(r)) }

// anyOrder is rows, in the order of their text.
func anyOrder[T any](r flint.RDD[T]) result {
	all, err := r.Collect(ctx)
	texts := make([]string, len(all))
	for i, row := range all {
		texts[i] = fmt.Sprint(row)
	}
	slices.Sort(texts)
	return got(texts, err)
}

func (r result) is(t *testing.T, want string) {
	t.Helper()
	if r.err != nil || r.text != want {
		t.Errorf("got %.500s, %v; want %.500s", r.text, r.err, want)
	}
}

func (r result) fails(t *testing.T, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if r.err == nil || !strings.Contains(r.err.Error(), mention) {
			t.Errorf("got %.500s, %v; want an error that mentions %q", r.text, r.err, mention)
		}
	}
}
