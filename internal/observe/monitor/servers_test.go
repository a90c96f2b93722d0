//go:build integration

package monitor_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

var (
	screenshots = flag.String("screenshots", "", "a folder to save the pages in")
	patience    = flag.Duration("patience", time.Minute, "how long to wait for a page to show something")
)

// troubled runs a skewed job, one that fails, and one that loses an executor and then uses the cache.
func troubled(t *testing.T, sc *flint.Context, text string) {
	must(skewed(sc, text).Count(t.Context()))
	if _, err := flint.Map(numbers(sc, 1), func(int64) int { panic(text) }).Count(t.Context()); err == nil {
		t.Fatal("the job succeeded")
	}
	byRest := func(rdd flint.RDD[int64]) flint.RDD[flint.Pair[int64, int64]] {
		return flint.ReduceByKey(flint.KeyBy(rdd, func(i int64) int64 { return i % 99 }), func(a, b int64) int64 { return a + b }, flint.Partitions(4))
	}
	cached := working(numbers(sc, 6), always(10*time.Millisecond)).Cache()
	t.Cleanup(func() { runtime.KeepAlive(cached) }) // or its blocks would be released
	joined := flint.Join(byRest(cached), byRest(numbers(sc, 4)))
	must(working(joined, func(tc *flint.TaskContext, _ int) time.Duration {
		if tc.Executor() == "1" {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return 20 * time.Millisecond
	}).Count(t.Context()))
}

func TestIntegrationSparksHistoryServerLoadsTheLog(t *testing.T) {
	sc, logs := start(t, cluster, nil)
	troubled(t, sc, "é")
	proctest.Must(t, sc.Close())
	port := proctest.FreePort(t)
	server := servers.Spark(t, "spark-class", "org.apache.spark.deploy.history.HistoryServer")
	server.Env = append(server.Env, "SPARK_HISTORY_OPTS=-Dspark.history.ui.port="+port+" -Dspark.history.fs.logDirectory="+logs)
	jvm := proctest.Start(t, server)
	jvm.Await("Bound HistoryServer")
	sparks, flints, app := "http://127.0.0.1:"+port, history(t, logs), sc.ApplicationID()
	proctest.Eventually(t, "it lists the log", func() bool { return strings.Contains(get(t, sparks+"/api/v1/applications?status=completed"), app) })
	for path, fields := range map[string][]string{
		"jobs": {"jobId", "name", "status", "numFailedTasks", "completionTime"}, "stages/1": {"status", "numCompleteTasks", "shuffleReadRecords"},
		"stages/2/0/taskList": {"taskId", "status", "executorId", "taskLocality"},
	} {
		path = "/api/v1/applications/" + app + "/" + path
		got, want := objects(t, get(t, sparks+path)), objects(t, get(t, flints+path))
		for i := range want {
			for _, field := range fields {
				if len(got) != len(want) || got[i][field] != want[i][field] {
					t.Fatalf("%s: %s differs:\nSpark %v\nFlint %v", path, field, got, want)
				}
			}
		}
	}
	for _, page := range []string{"jobs/", "jobs/job/?id=2", "stages/stage/?id=1&attempt=0", "executors/", "environment/", "storage/"} {
		if status, body := request(t, http.MethodGet, sparks+"/history/"+app+"/"+page); status != http.StatusOK {
			t.Errorf("%s: %d %.500s", page, status, body)
		}
	}
	if strings.Contains(jvm.Output(), "Malformed") {
		t.Error("Spark stopped at a line")
	}
}

type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	servers.Install(t, "chromium")
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.ExecPath("chromium"), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	proctest.Must(b, chromedp.Do(b.ctx, action))
}

// holds waits until an expression is true, and otherwise fails with the page's text.
func (b browser) holds(expression string) {
	b.Helper()
	for deadline := time.Now().Add(*patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!("+expression+")")); holds {
			return
		}
	}
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("[location, scrollY, document.body.innerText].join(' ')"))
	b.Fatalf("waited in vain until %s\n%.1500s %v", expression, text, err)
}

func (b browser) shows(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.holds(fmt.Sprintf("document.querySelector('main').innerText.includes(%q)", text))
	}
}

// press focuses the link or button with a text, and presses Enter.
func (b browser) press(text string) {
	b.Helper()
	b.holds(fmt.Sprintf("(e => (e?.focus(), e))([...document.querySelectorAll('a, button, summary')].find(e => e.innerText.startsWith(%q)))", text))
	b.do(chromedp.KeyEvent(kb.Enter))
}

// look checks that the page fits each window, and saves it if that was asked for.
func (b browser) look(name string) {
	b.Helper()
	for _, window := range []struct {
		scheme string
		width  int64
	}{{"dark", 400}, {"light", 400}, {"dark", 1200}, {"light", 1200}} {
		b.do(chromedp.EmulateViewport(window.width, 500))
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: window.scheme}}}))
		if b.holds("document.documentElement.scrollWidth <= innerWidth && !document.querySelector('main img')"); *screenshots != "" {
			image := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
			proctest.Must(b, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, window.scheme, window.width)), image, 0o644))
		}
	}
}

func TestIntegrationThePagesInABrowser(t *testing.T) {
	b, text := newBrowser(t), hostile
	if *screenshots != "" {
		text = "unknown"
	}
	sc, _ := start(t, cluster, map[string]string{"spark.app.name": "sessions"})
	b.do(chromedp.Navigate(sc.WebURL()))
	b.shows("No job has started yet")
	troubled(t, sc, text)
	b.shows("Data skew", "failed")
	b.look("jobs")
	b.press("Data skew")
	b.shows("Timeline", "Quantiles", "hot keys", text[:7])
	b.look("stage")

	b.do(chromedp.Navigate(sc.WebURL() + "/jobs/1"))
	b.shows("Why it failed")
	b.press("Stage 2. Partition 0, attempt 3")
	b.press("All failures of stage 2")
	b.press("Partition 0, attempt 0")
	b.shows("monitor_test.troubled", text[:7])
	b.look("failed")

	b.do(chromedp.Navigate(sc.WebURL() + "/jobs/2"))
	b.shows("cached", "Join")
	b.holds("document.querySelector('.graph path').getAttribute('d').split('M').length == 3")
	b.look("job")
	for _, page := range [][2]string{{"Executors", "lost"}, {"Pools", "default"}, {"Storage", "MEMORY_ONLY"}, {"Settings", "the program"}} {
		b.press(page[0])
		b.shows(page[1])
		b.look(strings.ToLower(page[0]))
	}
	b.press("Storage")
	b.press("MapPartitions")
	b.shows("By executor")
	b.look("rdd")
	b.do(chromedp.Navigate(sc.WebURL() + "/executors/1"))
	b.shows("Why it was lost")
	b.look("executor")
	b.press("Stages")
	b.shows("Ends with")
	b.look("stages")

	ended := make(chan error, 1)
	go func() {
		_, err := working(numbers(sc, 9), always(time.Hour)).Count(t.Context())
		ended <- err
	}()
	b.do(chromedp.Navigate(sc.WebURL() + "/jobs/3"))
	b.shows("running")
	b.holds("window.confirm = () => true")
	b.press("Kill this job")
	if b.shows("on the web page"); !errors.Is(<-ended, context.Canceled) {
		t.Error("the job was not cancelled")
	}
	proctest.Must(t, sc.Close())
	b.holds("!document.querySelector('#offline').hidden")
}
