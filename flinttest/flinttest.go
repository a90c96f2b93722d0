// Package flinttest runs a program's own jobs in its tests, on threads and on real executor processes.
//
//	func TestMain(m *testing.M) { flinttest.Main(m) }
//
//	func TestCount(t *testing.T) {
//		flinttest.Run(t, nil, func(t *testing.T, sc *flint.Context) {
//			...
//		})
//	}
//
// [CheckSource] and [CheckSink] test a connector under retries, speculation and lost executors.
package flinttest

import (
	"flag"
	"os"
	"sync/atomic"
	"testing"

	"github.com/flint/flint"
)

// The two masters that tests run on. Each has two slots.
const (
	localMaster   = "local[2]"
	clusterMaster = "local-cluster[2,1,1024]"
)

var handedOver atomic.Bool

// Main hands over to the executor if this process is one, and otherwise runs the tests and exits. Call it from TestMain.
func Main(m *testing.M) {
	flag.Parse() // so that executors see the tests' own flags
	flint.Init()
	handedOver.Store(true)
	os.Exit(m.Run())
}

// NewContext starts an application on master, which ends with the test. settings may be nil.
//
// Unless settings has flint.task.retryWait, a failed task is retried within milliseconds.
// A pause that a task asks for with [flint.RetryAfter] is not shortened.
func NewContext(t testing.TB, master string, settings map[string]string) *flint.Context {
	t.Helper()
	if !handedOver.Load() {
		// Without it, each executor process would run the tests too.
		t.Fatal("flinttest: add this to the package's tests: func TestMain(m *testing.M) { flinttest.Main(m) }")
	}
	conf := flint.NewConf().SetAppName(t.Name()).SetMaster(master).Set("spark.local.dir", localDir(t)).
		Set("spark.ui.showConsoleProgress", "false").Set("spark.ui.enabled", "false")
	if _, chosen := settings["flint.task.retryWait"]; !chosen {
		conf.Set("flint.task.retryWait", "1ms").Set("flint.task.maxRetryWait", "10ms")
	}
	for key, value := range settings {
		conf.Set(key, value)
	}
	sc, err := flint.NewContext(t.Context(), conf)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := sc.Close(); err != nil {
			t.Error(err)
		}
	})
	return sc
}

// Run runs test twice: as the subtest "local" on two threads, and as "cluster" on two executor
// processes, which catches a func that relies on a package-level variable of the driver's.
func Run(t *testing.T, settings map[string]string, test func(t *testing.T, sc *flint.Context)) {
	t.Helper()
	t.Run("local", func(t *testing.T) { test(t, NewContext(t, localMaster, settings)) })
	t.Run("cluster", func(t *testing.T) { test(t, NewContext(t, clusterMaster, settings)) })
}

// localDir is t.TempDir without the test's name, at whose commas spark.local.dir would be cut into several folders.
func localDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "flinttest")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
