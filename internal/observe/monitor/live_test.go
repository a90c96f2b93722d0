package monitor_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestRealFaultsAreDiagnosedFromTheLog(t *testing.T) {
	const ms = time.Millisecond
	count := func(rdd flint.RDD[int64]) { must(rdd.Count(t.Context())) }
	for kind, c := range map[diagnose.Kind]struct {
		master   string
		settings map[string]string
		run      func(*flint.Context)
		evidence string
	}{
		"": {"local[2]", nil, func(sc *flint.Context) {
			cached := working(numbers(sc, 8), always(50*ms)).Cache()
			count(flint.SortBy(cached, func(i int64) int64 { return -i }))
			count(cached)
		}, ""},
		diagnose.Skew: {cluster, nil, func(sc *flint.Context) { must(skewed(sc, "unknown").Count(t.Context())) }, `"unknown" (about`},
		diagnose.SlowExecutor: {cluster, nil, func(sc *flint.Context) {
			count(working(numbers(sc, 60), func(tc *flint.TaskContext, _ int) time.Duration {
				return map[string]time.Duration{"0": 20 * ms, "1": 400 * ms}[tc.Executor()]
			}))
		}, "Executor 1 "},
		diagnose.WastedSpeculation: {"local[2]", map[string]string{"spark.speculation": "true", "spark.speculation.interval": "10ms"}, func(sc *flint.Context) {
			count(working(numbers(sc, 4), func(tc *flint.TaskContext, _ int) time.Duration {
				return time.Duration(tc.Partition()/3*(1+9*tc.Attempt())) * 2 * time.Second
			}))
		}, "1 extra attempt"},
		diagnose.TooFewPartitions:  {"local[4]", nil, func(sc *flint.Context) { count(working(numbers(sc, 1), always(500*ms))) }, "1 partition for 4 slots"},
		diagnose.TooManyPartitions: {cluster, nil, func(sc *flint.Context) { count(numbers(sc, 15_000)) }, "15,000 tasks"},
		diagnose.Spilling: {"local[2]", map[string]string{"spark.driver.memory": "32m", "flint.memory.limitHeap": "false"}, func(sc *flint.Context) {
			count(flint.SortBy(sc.Range(0, 4e6, 1, flint.Partitions(2)), func(i int64) int64 { return i * 0x1e3779b97f4a7c15 }))
		}, "ran out of memory"},
		diagnose.LocalityWait: {cluster, map[string]string{"spark.locality.wait": "1h"}, func(sc *flint.Context) {
			one := numbers(sc, 1).Cache()
			count(one)
			count(working(one.Union(one, one, one), always(200*ms)))
		}, "near their data"},
		diagnose.SampledTwice: {"local[2]", nil, func(sc *flint.Context) {
			count(flint.SortBy(working(sc.Range(0, 1000, 1, flint.Partitions(2)), always(300*ms)), func(i int64) int64 { return -i }))
		}, "to sample the keys"},
		diagnose.RetryWait: {"local[2]", map[string]string{"flint.task.retryWait": "100ms"}, func(sc *flint.Context) {
			count(flint.MapPartitions(numbers(sc, 2), func(tc *flint.TaskContext, _ iter.Seq[int64], _ func(int64) bool) error {
				if tc.Attempt() < 2 {
					return errors.New("503 from the orders service")
				}
				return nil
			}))
		}, "503 from the orders service"},
		diagnose.Recomputing: {"local[2]", nil, func(sc *flint.Context) {
			slow := working(numbers(sc, 2), always(200*ms))
			for limit := range int64(3) {
				count(slow.Filter(func(i int64) bool { return i > limit }))
			}
		}, "3 stages computed it"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			sc, logs := start(t, c.master, c.settings)
			c.run(sc)
			proctest.Must(t, sc.Close())
			findings := must(monitor.Load(files(t), filepath.Join(logs, sc.ApplicationID()))).Findings()
			i := slices.IndexFunc(findings, func(f diagnose.Finding) bool { return f.Kind == kind })
			if kind == "" && len(findings) > 0 || kind != "" && (i < 0 || !strings.Contains(findings[i].Evidence, c.evidence) || !strings.Contains(findings[i].Where, "_test.go:")) {
				t.Errorf("got %+v", findings)
			}
		})
	}
}

func TestTheLivePagesAndTheLogAgree(t *testing.T) {
	sc, logs := start(t, cluster, map[string]string{"spark.eventLog.compress": "true", "spark.hadoop.fs.s3a.secret.key": "hush"})
	sums := flint.ReduceByKey(flint.KeyBy(numbers(sc, 3), func(i int64) int64 { return i % 5 }), func(a, b int64) int64 { return a + b }).Cache()
	must(sums.Count(t.Context()))
	must(sums.Count(flint.WithJobGroup(t.Context(), "again")))
	if _, err := flint.Map(numbers(sc, 1), func(int64) int { panic("boom") }).Count(t.Context()); err == nil {
		t.Fatal("the job succeeded")
	}
	api := "/api/v1/applications/" + sc.ApplicationID()
	proctest.Eventually(t, "the failure shows", func() bool { return len(objects(t, get(t, sc.WebURL()+api+"/jobs?status=failed"))) == 1 })
	live := map[string]string{}
	for path, wanted := range map[string][]string{
		"/jobs": {`"numSkippedStages":1`, `"jobGroup":"again"`, `"numFailedTasks":4`}, "/storage/rdd": {`"numCachedPartitions":3`}, "/environment": {"spark.master"},
		"/stages/0": {`"shuffleWriteRecords":15`}, "/stages/1/0": {`"shuffleReadRecords":15`},
	} {
		live[path] = get(t, sc.WebURL()+api+path)
		mentions(t, live[path], wanted...)
	}
	mentions(t, get(t, sc.WebURL()+"/stages/4/0?draw"), "boom", "live_test.go")
	mentions(t, get(t, sc.WebURL()+"/executors/1/profile/heap"), "\x1f\x8b")
	if settings := get(t, sc.WebURL()+"/settings/?draw"); strings.Contains(settings+live["/environment"], "hush") || !strings.Contains(settings, "the program") {
		t.Errorf("got %s", settings)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	metrics, err := parser.TextToMetricFamilies(strings.NewReader(get(t, sc.WebURL()+"/metrics")))
	if err != nil || metrics["flint_jobs_total"].Metric[0].Counter.GetValue() != 2 || metrics["flint_slots"].Metric[0].Gauge.GetValue() != 2 {
		t.Errorf("got %v, %v", metrics, err)
	}

	proctest.Must(t, sc.Close())
	runtime.KeepAlive(sums) // or its blocks would be released
	past := history(t, logs)
	mentions(t, get(t, past+"/api/v1/applications?status=completed"), sc.ApplicationID())
	for path, want := range live {
		// The log has some times to the millisecond only, and lacks the ports of executors.
		strip := func(text string) string { return notInTheLog.ReplaceAllString(text, "") }
		if got := get(t, past+api+path); strip(got) != strip(want) {
			t.Errorf("%s:\nlog  %s\nlive %s", path, got, want)
		}
	}
}

func TestOnlyThePagesThemselvesCanKill(t *testing.T) {
	sc, _ := start(t, "local", nil)
	ended := make(chan error, 1)
	go func() {
		_, err := working(numbers(sc, 2), always(time.Hour)).Count(t.Context())
		ended <- err
	}()
	proctest.Eventually(t, "a task waits", func() bool { return strings.Contains(get(t, sc.WebURL()+"/stages/0/0?draw"), "every slot is busy") })
	kill := sc.WebURL() + "/jobs/0/kill"
	for _, forged := range [][]string{{http.MethodGet}, {http.MethodPost, "Sec-Fetch-Site: cross-site"}, {http.MethodPost, "Origin: https://other.example"}, {http.MethodPost, "Host: other.example"}} {
		if status, _ := request(t, forged[0], kill, forged[1:]...); status < 400 || len(ended) > 0 {
			t.Errorf("%q got %d", forged, status)
		}
	}
	request(t, http.MethodPost, kill, "Sec-Fetch-Site: same-origin")
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestThePagesTakeTheNextPortAndCanNeedAToken(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	sc, _ := start(t, "local", map[string]string{"spark.ui.port": fmt.Sprint(taken.Addr().(*net.TCPAddr).Port), "flint.ui.token": "sesame"})
	for token, want := range map[string]int{"sesame": http.StatusOK, "other": http.StatusUnauthorized} {
		if status, _ := request(t, http.MethodGet, sc.WebURL()+"/metrics", "Authorization: Bearer "+token); status != want {
			t.Errorf("%s got %d", token, status)
		}
	}
}

func TestAnUnwritableLogFolderFailsTheStart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	proctest.Must(t, os.WriteFile(file, nil, 0o600))
	_, err := flint.NewContext(t.Context(), flint.NewConf().Set("spark.eventLog.enabled", "true").Set("spark.eventLog.dir", file+"/logs"))
	mentions(t, fmt.Sprint(err), file+"/logs", "spark.eventLog.dir")
}

func TestAStalledListenerStallsNoJob(t *testing.T) {
	sc, _ := start(t, "local[2]", map[string]string{"spark.scheduler.listenerbus.eventqueue.capacity": "10"})
	var heard, lost int
	var last flint.JobEvent
	resume := make(chan struct{})
	count := func(flint.TaskEvent) { heard++ }
	sc.AddListener(flint.Listener{
		JobStarted: func(flint.JobEvent) { <-resume; panic("a listener's own bug") }, JobEnded: func(e flint.JobEvent) { last = e },
		TaskStarted: count, TaskEnded: count, Lost: func(n int) { lost += n },
	})
	must(numbers(sc, 500).Count(t.Context()))
	close(resume)
	if proctest.Must(t, sc.Close()); heard > 10 || heard+lost < 1000 || last.Name != "Count" {
		t.Errorf("it heard %d events and lost %d; the last was %+v", heard, lost, last)
	}
}
