//go:build integration

package monitor_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

// rowHas waits until the row of a table that has the first text has the others too.
func (b browser) rowHas(name string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.holds(fmt.Sprintf("[...document.querySelectorAll('tr')].some(r => r.innerText.includes(%q) && r.innerText.includes(%q))", name, text))
	}
}

func TestIntegrationTheHistoryLeadsToSkewWhileItsJobRuns(t *testing.T) {
	b := newBrowser(t)
	sc, logs := start(t, cluster, map[string]string{
		"spark.app.name": "sessions", "flint.eventLog.flushInterval": "500ms", "flint.task.progressInterval": "50ms",
	})
	root, _ := prefixingProxy(t, history(t, logs))
	b.do(chromedp.Navigate(root))
	b.rowHas("sessions", "running")

	// The list takes in other logs with no reload.
	failed, _ := start(t, "local", map[string]string{"spark.app.name": "nightly-orders", "spark.eventLog.dir": logs})
	if failingJob(t.Context(), failed, "no such order") == nil {
		t.Fatal("the job succeeded")
	}
	proctest.Must(t, failed.Close())
	sparks := must(os.ReadFile("testdata/logs/" + sparkLog))
	for name, text := range map[string][]byte{"empty": nil, "crashed.inprogress": sparks[:len(sparks)/2]} {
		proctest.Must(t, os.WriteFile(logs+"/"+name, text, 0o600))
		proctest.Must(t, os.Chtimes(logs+"/"+name, time.Time{}, time.Now().Add(-time.Hour)))
	}
	b.rowHas("nightly-orders", "failed", "no such order")
	b.rowHas("empty", "damaged")
	b.rowHas("crashed", "incomplete", "at least")
	b.look("history")

	b.press("sessions")
	b.shows("still running")
	groups := flint.GroupByKey(mostlyUnknown(sc, 200_000, 4), flint.Partitions(8))
	kill := inBackground(t, sc, hangsOnTheHotKey(groups, "unknown"))
	b.press("Diagnosis")
	b.shows("Data skew: GroupByKey", "so far", `"unknown" (about 9`, "ReduceByKey", "Its task had read 194,")
	b.look("history-diagnosis")
	b.press("Data skew")
	b.rowHas("running", "194,")
	b.look("history-skewed-stage")

	// The open page outlasts the renaming of its log.
	kill()
	proctest.Must(t, sc.Close())
	b.shows("when it was stopped", "cancelled")
	b.holds("!document.querySelector('main').innerText.includes('still running')")
	b.press("History")
	b.rowHas("sessions", "unknown", "was cancelled")
	b.press("word-count")
	b.shows("This log has no end")
	b.look("history-incomplete")
}
