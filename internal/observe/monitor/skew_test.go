package monitor_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/testing/proctest"
)

// mostlyUnknown has 97 of each 100 rows under one key.
func mostlyUnknown(sc *flint.Context, rows int64, maps int) flint.RDD[flint.Pair[string, int64]] {
	return flint.KeyBy(sc.Range(0, rows, 1, flint.Partitions(maps)), func(i int64) string {
		if i*37%100 < 97 {
			return "unknown"
		}
		return fmt.Sprint(i)
	})
}

// hangsOnTheHotKey stands for a costly step.
func hangsOnTheHotKey[K comparable, V any](rdd flint.RDD[flint.Pair[K, V]], hot K) flint.RDD[flint.Pair[K, V]] {
	found := rdd.Filter(func(p flint.Pair[K, V]) bool { return p.Key == hot })
	return working(found, func(_ *flint.TaskContext, rows int) time.Duration { return time.Duration(min(rows, 1)) * time.Hour })
}

var hotShare = regexp.MustCompile(`\(about (\d+)% of the shuffle's rows\)`)

func TestSkewIsDiagnosedWhileItsTaskRunsAndAfterTheJobIsKilled(t *testing.T) {
	into := flint.Partitions(8)
	grouped := func(sc *flint.Context, rows int64, maps int) func() {
		return inBackground(t, sc, hangsOnTheHotKey(flint.GroupByKey(mostlyUnknown(sc, rows, maps), into), "unknown"))
	}
	for name, c := range map[string]struct {
		master     string
		run        func(*flint.Context) (kill func())
		where, fix string
	}{
		"on a cluster":         {cluster, func(sc *flint.Context) func() { return grouped(sc, 200_000, 4) }, "GroupByKey", "ReduceByKey"},
		"many small map tasks": {"local[2]", func(sc *flint.Context) func() { return grouped(sc, 20_000, 400) }, "GroupByKey", "ReduceByKey"},
		"5,000 rows":           {"local[2]", func(sc *flint.Context) func() { return grouped(sc, 5000, 8) }, "GroupByKey", "ReduceByKey"},
		"behind a cached PartitionBy": {"local[2]", func(sc *flint.Context) func() {
			placed := flint.PartitionBy(mostlyUnknown(sc, 50_000, 4), into).Cache()
			must(placed.Count(t.Context()))
			return inBackground(t, sc, hangsOnTheHotKey(flint.GroupByKey(placed), "unknown"))
		}, "GroupByKey", "with no PartitionBy before it"},
		"a join of packed numbers": {"local[2]", func(sc *flint.Context) func() {
			hot := flint.Map(mostlyUnknown(sc, 100_000, 4), func(p flint.Pair[string, int64]) flint.Pair[int64, int64] {
				key, _ := strconv.ParseInt(p.Key, 10, 64)
				return flint.Pair[int64, int64]{Key: key, Value: 1}
			})
			other := flint.KeyBy(sc.Range(0, 10, 1), func(i int64) int64 { return i })
			return inBackground(t, sc, hangsOnTheHotKey(flint.Join(hot, other, into), 0))
		}, "Join", "Broadcast"},
	} {
		t.Run(name, func(t *testing.T) {
			sc, logs := start(t, c.master, map[string]string{"flint.diagnosis.minCost": "1h"})
			kill := c.run(sc)
			proctest.Eventually(t, "the hot task runs", func() bool {
				page := get(t, sc.WebURL()+"/diagnosis/?draw")
				return strings.Contains(page, "Data skew: "+c.where) && strings.Contains(page, "Its task had read")
			})
			kill()
			proctest.Must(t, sc.Close())
			findings := must(monitor.Load(files(t), filepath.Join(logs, sc.ApplicationID()))).Findings()
			for _, f := range findings {
				if f.Kind != diagnose.Skew || !f.Foreseen {
					continue
				}
				mentions(t, f.Where+f.Fix, c.where+" at skew_test.go", c.fix)
				// The sample's error is about half a point.
				if share, _ := strconv.Atoi(append(hotShare.FindStringSubmatch(f.Evidence), "", "")[1]); share < 93 || share > 99 {
					t.Errorf("the key has 97%%: %s", f.Evidence)
				}
				return
			}
			t.Errorf("got %+v", findings)
		})
	}
}

func TestRunningTasksShowTheirRowsAndBytes(t *testing.T) {
	const rows = 5120
	text := filepath.Join(t.TempDir(), "text")
	proctest.Must(t, os.WriteFile(text, []byte(strings.Repeat("123456789\n", 4*rows)), 0o600))
	stalls := func(lines flint.RDD[string]) flint.RDD[string] {
		return flint.MapPartitions(lines, func(tc *flint.TaskContext, in iter.Seq[string], _ func(string) bool) error {
			seen := 0
			for range in {
				if seen++; seen == rows {
					<-tc.Context().Done()
				}
			}
			return nil
		})
	}
	for _, master := range []string{"local", cluster} {
		sc, logs := start(t, master, quickly)
		api := "/api/v1/applications/" + sc.ApplicationID()
		// A task's counts lag by less than a batch, and its source may be a batch ahead.
		shows := func(url, stage, metrics, rowsField, bytesField string) {
			t.Helper()
			proctest.Eventually(t, master+" shows "+metrics, func() bool {
				var tasks []struct {
					Status      string
					TaskMetrics map[string]json.RawMessage
				}
				var read map[string]int
				_ = json.Unmarshal([]byte(get(t, url+api+"/stages/"+stage+"/0/taskList")), &tasks) // the stage may not be there yet
				return len(tasks) == 1 && tasks[0].Status == "RUNNING" && json.Unmarshal(tasks[0].TaskMetrics[metrics], &read) == nil &&
					read[rowsField] >= rows-256 && read[rowsField] <= rows+256 && read[bytesField] > 0
			})
		}
		lines := sc.TextFile(text, flint.Partitions(1))
		cancel := inBackground(t, sc, stalls(lines))
		shows(sc.WebURL(), "0", "inputMetrics", "recordsRead", "bytesRead")
		proctest.Eventually(t, "the log has the progress", func() bool {
			log := must(os.ReadFile(filepath.Join(logs, sc.ApplicationID()+".inprogress")))
			return strings.Contains(string(log), `"Counts":{"Records Read":`)
		})
		cancel()
		cancel = inBackground(t, sc, stalls(flint.Repartition(lines, 1)))
		shows(sc.WebURL(), "2", "shuffleReadMetrics", "recordsRead", "localBytesRead")
		cancel()
	}
}
