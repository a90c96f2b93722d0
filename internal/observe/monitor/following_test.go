package monitor_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/observe/web"
	"github.com/flint/flint/internal/testing/proctest"
)

// quickly makes the event log and tasks' progress keep up within a test's patience.
var quickly = map[string]string{"flint.eventLog.flushInterval": "200ms", "flint.task.progressInterval": "20ms"}

// listed returns the cells of each row on the history's first page, by the address that it links to and by column.
func listed(t *testing.T, url string) map[string]map[string]web.Cell {
	t.Helper()
	var page web.Page
	proctest.Eventually(t, "all logs are read", func() bool {
		page = web.Page{}
		proctest.Must(t, json.Unmarshal([]byte(get(t, url+"/?draw")), &page))
		return page.Sections[0].Partial == ""
	})
	rows, table := map[string]map[string]web.Cell{}, page.Sections[0].Table
	for _, cells := range table.Rows {
		row := map[string]web.Cell{}
		for i, column := range table.Columns {
			row[column] = cells[i]
		}
		rows[strings.Trim(strings.TrimPrefix(cells[0].Link, "/history/"), "/")] = row
	}
	return rows
}

func isListedAs(t *testing.T, url, address, state string, reason ...string) {
	t.Helper()
	got := listed(t, url)[address]["State"]
	if got.Text != state {
		t.Errorf("%s is %q (%s), not %s", address, got.Text, got.Hint, state)
	}
	mentions(t, got.Hint, reason...)
}

func awaitText(t *testing.T, url, want string) {
	t.Helper()
	proctest.Eventually(t, url+" has "+want, func() bool { return strings.Contains(get(t, url), want) })
}

// lastTaskHangs runs a job of four tasks, of which three succeed, until the func that it returns is called.
func lastTaskHangs(t *testing.T, sc *flint.Context) (cancel func()) {
	return inBackground(t, sc, working(numbers(sc, 4), func(tc *flint.TaskContext, _ int) time.Duration {
		return time.Duration(tc.Partition()/3) * time.Hour
	}))
}

func inBackground[T any](t *testing.T, sc *flint.Context, rdd flint.RDD[T]) (cancel func()) {
	ended := make(chan error, 1)
	go func() {
		_, err := rdd.Count(t.Context())
		ended <- err
	}()
	return func() {
		sc.CancelAllJobs()
		if err := <-ended; err == nil {
			t.Error("the job was not cancelled")
		}
	}
}

func TestTheHistoryFollowsARunningApplicationAtOneAddress(t *testing.T) {
	for _, compress := range []string{"false", "true"} {
		sc, logs := start(t, "local[2]", map[string]string{"flint.eventLog.flushInterval": "200ms", "spark.eventLog.compress": compress})
		url, id := history(t, logs), sc.ApplicationID()
		oldAddress := filepath.Base(must(filepath.Glob(logs + "/*"))[0])
		cancel := lastTaskHangs(t, sc)
		awaitText(t, url+"/api/v1/applications/"+id+"/jobs?status=running", `"numCompletedTasks":3`)
		proctest.Eventually(t, "it is listed as running", func() bool { return listed(t, url)[id]["State"].Text == "running" })
		mentions(t, get(t, url+"/history/"+oldAddress+"/?draw"), `"Live":true`, "/history/"+id+"/jobs/0")

		cancel()
		must(numbers(sc, 2).Count(flint.WithJobDescription(t.Context(), "count the orders")))
		proctest.Must(t, sc.Close())
		isListedAs(t, url, id, "succeeded")
		if rows := listed(t, url); len(rows) != 1 || rows[id]["Ended"].Hint == "" || *rows[id]["Took"].Value <= 0 || rows[id]["Jobs"].Text != "2" {
			t.Errorf("got %+v", rows)
		}
		for _, address := range []string{id, oldAddress, strings.TrimSuffix(oldAddress, ".inprogress")} {
			mentions(t, get(t, url+"/history/"+address+"/?draw"), `"Live":false`, "count the orders", "cancelled", `"Label":"Tasks done","Text":"5"`)
		}
	}
}

func TestTheListTellsDamagedAndIncompleteLogsUnopened(t *testing.T) {
	whole, dir := must(os.ReadFile("testdata/logs/"+sparkLog)), t.TempDir()
	lines := bytes.SplitAfter(whole, []byte("\n"))
	head, tail := bytes.Join(lines[:20], nil), bytes.Join(lines[20:], nil)
	cases := map[string]struct{ text, state, reason string }{
		"empty":            {"", "damaged", "is empty"},
		"cut":              {string(whole[:len(head)+30]), "damaged", "cut:21:"},
		"garbled":          {string(head) + `{"Event":"SparkListenerTaskEnd",?}` + "\n" + string(tail), "damaged", "garbled:21:"},
		"short":            {string(head), "incomplete", "cut off"},
		"stale.inprogress": {string(whole[:len(head)+30]), "incomplete", "idle or has crashed"},
		"fresh.inprogress": {string(whole[:len(head)+30]), "running", ""},
		"plain.zstd":       {string(whole), "damaged", "plain.zstd:1:"},
		"other.lz4":        {"?", "unknown", "codec=zstd"},
		"whole":            {string(whole), "unknown", "its last job succeeded"},
	}
	for name, c := range cases {
		proctest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(c.text), 0o600))
	}
	proctest.Must(t, os.Chtimes(dir+"/stale.inprogress", time.Time{}, time.Now().Add(-time.Hour)))
	url := history(t, dir)
	for name, c := range cases {
		isListedAs(t, url, strings.TrimSuffix(name, filepath.Ext(name)), c.state, c.reason)
	}

	// A log that was being copied in is sound once the copy is done.
	mentions(t, get(t, url+"/history/cut/?draw"), "This log is damaged")
	proctest.Must(t, os.WriteFile(dir+"/cut", whole, 0o600))
	isListedAs(t, url, "cut", "unknown", "its last job succeeded")
	if page := get(t, url+"/history/cut/?draw"); strings.Contains(page, "damaged") {
		t.Errorf("got %s", page)
	}
}

func TestSparksRollingLogAsItGrowsEndsAndIsCompacted(t *testing.T) {
	const id = "local-1798532800099"
	dir := t.TempDir()
	folder := filepath.Join(dir, "eventlog_v2_"+id)
	proctest.Must(t, os.Mkdir(folder, 0o700))
	part := func(index int) string { return fmt.Sprintf("events_%d_%s.zstd", index, id) }
	put := func(name string, share float64) {
		content := must(os.ReadFile("testdata/spark-rolling/" + strings.TrimSuffix(name, ".inprogress")))
		proctest.Must(t, os.WriteFile(filepath.Join(folder, name), content[:int(share*float64(len(content)))], 0o600))
	}
	url, marker := history(t, dir), folder+"/appstatus_"+id
	jobs := func() (ids string) {
		for _, job := range objects(t, get(t, url+"/api/v1/applications/"+id+"/jobs?status=succeeded")) {
			ids = fmt.Sprint(job["jobId"]) + ids
			if job["numCompletedTasks"] != 2.0 || job["description"] != fmt.Sprint("count number ", job["jobId"]) {
				t.Errorf("got %v", job)
			}
		}
		return ids
	}
	hasJobs := func(want string) {
		t.Helper()
		if got := jobs(); got != want {
			t.Errorf("the jobs are %s, not %s", got, want)
		}
	}

	proctest.Must(t, os.WriteFile(marker+".inprogress", nil, 0o600))
	put(part(1), 1)
	hasJobs("01")
	for _, share := range []float64{0, 0.3, 0.6, 1} { // which cuts its frames and lines anywhere
		put(part(2), share)
		jobs()
		isListedAs(t, url, id, "running")
	}
	put(part(3), 1)
	hasJobs("0123456")
	mentions(t, get(t, url+"/api/v1/applications?status=running"), id)

	put(part(5), 1)
	isListedAs(t, url, id, "damaged", "part 4 is missing")
	put(part(4), 1)
	proctest.Must(t, os.Rename(marker+".inprogress", marker))
	hasJobs("0123456789")
	isListedAs(t, url, id, "unknown", "it has ended")
	mentions(t, get(t, url+"/api/v1/applications?status=completed"), id)

	put(part(3)+".compact.inprogress", 0.5)
	hasJobs("0123456789")
	put(part(3)+".compact", 1)
	hasJobs("789") // as Spark's History Server has them
	for index := 1; index <= 3; index++ {
		proctest.Must(t, os.Remove(filepath.Join(folder, part(index))))
	}
	url = history(t, dir)
	hasJobs("789")
	isListedAs(t, url, id, "unknown", "it has ended")
	mentions(t, get(t, url+"/history/eventlog_v2_"+id+"/?draw"), "Spark has compacted this log", "rolling")
}

func TestTheStoredLogWithAnOutcome(t *testing.T) {
	url := history(t, "testdata/logs")
	isListedAs(t, url, "flint-v1-outcome", "killed", "on the web page")
	for page, wanted := range map[string][]string{
		"":           {"group the visits", "cancelled"},
		"diagnosis/": {"Retries wait on a failing service", `\"unknown\" (about`, "when it was stopped"},
	} {
		mentions(t, get(t, url+"/history/flint-v1-outcome/"+page+"?draw"), wanted...)
	}
}
