package driver

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/scheduler/dag"
)

const (
	cluster     = "local-cluster[2,1,64]"
	oneExecutor = "local-cluster[1,1,64]"
	// prologue names a variable that says what an executor does before the hand-over.
	prologue = "FLINT_TEST_PROLOGUE"
)

func TestMain(m *testing.M) {
	if agent.IsExecutor() {
		fmt.Println("before the hand-over")
		switch os.Getenv(prologue) {
		case "exit":
			fmt.Fprintln(os.Stderr, "no licence file\x1b[2J")
			os.Exit(3)
		case "hang":
			time.Sleep(time.Hour)
		}
	}
	ServeIfExecutor(newFakeEngine)
	goleak.VerifyTestMain(m)
}

func onBothBackends(t *testing.T, test func(t *testing.T, master string)) {
	t.Run("local", func(t *testing.T) { test(t, "local[2]") })
	t.Run("cluster", func(t *testing.T) { test(t, cluster) })
}

// transcript is a writer that a test can read meanwhile.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

// app is a driver on the fake engine.
type app struct {
	*Driver
	t              testing.TB
	scratch        string
	stdout, stderr transcript
	merged         transcript
}

func settingsOf(t testing.TB, pairs ...string) *conf.Settings {
	t.Helper()
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	settings, err := conf.New(conf.Layer{Origin: "the test", Values: values})
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

// tryStart starts an application that must leave no file. Settings are written key=value.
func tryStart(ctx context.Context, t testing.TB, master string, settings ...string) (a *app, err error) {
	t.Helper()
	a = &app{t: t, scratch: t.TempDir()}
	usual := []string{"spark.master=" + master, "spark.local.dir=" + a.scratch, "flint.task.retryWait=1ms"}
	a.Driver, err = Start(ctx, Options{
		Settings:  settingsOf(t, append(usual, settings...)...),
		NewEngine: newFakeEngine, Stdout: &a.stdout, Stderr: &a.stderr,
		EncodeStage: func(stage *dag.Stage) StageCode {
			if stage.Shuffle != nil {
				return StageCode{Code: stage.Shuffle.Writer, Input: stage.RDD.Split}
			}
			return StageCode{Code: stage.Action, Input: stage.RDD.Split}
		},
		MergeAccumulators: func(updates []byte) error {
			_, err := fmt.Fprint(&a.merged, len(updates), " ")
			return err
		},
		Broadcast: func(id int64) ([]byte, bool) { return pattern(int(max(0, id))), id >= 0 },
	})
	t.Cleanup(func() {
		if a.Driver != nil {
			if err := a.Close(); err != nil {
				t.Error(err)
			}
		}
		if left, _ := os.ReadDir(a.scratch); len(left) > 0 {
			t.Errorf("files are left: %v", left)
		}
		if strings.Contains(a.stderr.String(), "DATA RACE") {
			t.Error(a.stderr.String())
		}
	})
	return a, err
}

func start(t testing.TB, master string, settings ...string) *app {
	t.Helper()
	a, err := tryStart(context.Background(), t, master, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// jobOf runs a program of the fake engine in each of n partitions, whose input is their number.
func jobOf(program string, n int) Job {
	rdd := &lineage.RDD{Name: "Fake", Partitions: n, Split: func(p int) []byte { return []byte(strconv.Itoa(p)) }}
	job := Job{Job: dag.Job{RDD: rdd, Action: []byte(program), Name: "Test"}}
	for p := range n {
		job.Partitions = append(job.Partitions, p)
	}
	return job
}

func (a *app) try(ctx context.Context, job Job) ([]string, error) {
	results := make([]string, len(job.Partitions))
	job.OnResult = func(index int, value []byte) error {
		results[index] = string(value)
		return nil
	}
	_, err := a.RunJob(ctx, job)
	return results, err
}

func (a *app) runJob(job Job) []string {
	a.t.Helper()
	results, err := a.try(context.Background(), job)
	if err != nil {
		a.t.Fatal(err)
	}
	return results
}

func (a *app) run(program string, n int) []string {
	a.t.Helper()
	return a.runJob(jobOf(program, n))
}

func (a *app) expect(program, want string) {
	a.t.Helper()
	if got := a.run(program, 1)[0]; got != want {
		a.t.Errorf("%.40s gave %.200q, want %.200q", program, got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
