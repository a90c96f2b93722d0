package flinttest_test

import (
	"os"
	"strings"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
)

func TestMain(m *testing.M) { flinttest.Main(m) }

func TestRunUsesThreadsAndThenProcesses(t *testing.T) {
	flinttest.Run(t, map[string]string{"spark.default.parallelism": "5"}, func(t *testing.T, sc *flint.Context) {
		pids, err := flint.Map(flint.Glom(sc.Range(0, 9, 1)), func([]int64) int { return os.Getpid() }).Collect(t.Context())
		if err != nil || len(pids) != 5 || (pids[0] == os.Getpid()) != strings.HasSuffix(t.Name(), "local") {
			t.Errorf("the driver is %d, and the tasks ran in %v: %v", os.Getpid(), pids, err)
		}
	})
}
