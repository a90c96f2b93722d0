package monitor_test

import (
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/web"
)

func TestTasksThatWereHandedBackPushOutNoFailure(t *testing.T) {
	s := newStory(t, nil)
	s.job(0, 500)
	for i := range 500 {
		s.launch(0, i)(event.TaskEnded{Ending: task.Killed, Reason: task.HandedBack})
		if i%25 == 0 {
			s.launch(0, i)(panicked("boom", fmt.Sprint("the stack of ", i)))
		}
		s.launch(0, i)(success(time.Millisecond, 1))
	}
	page := drawnAt(t, s.url+"/stages/0/0")
	page.wantFact("Tasks", "500 / 500 20 failed")
	failures := page.cells("failures", "Failure")
	if len(failures) != 20 || page.section("tasks").Table.View.Total != 520 {
		t.Fatalf("got %d failures and %+v", len(failures), page.section("tasks").Table.View)
	}
	for i, failure := range failures {
		mentions(t, failure.Fold.Text, fmt.Sprint("the stack of ", 25*i))
		mentions(t, failure.Fold.Links[0].Link, "/logs/0")
	}
	mentions(t, page.section("tasks").Note, "gave back 500 queued tasks")
	mentions(t, get(t, s.url+"/metrics"), `flint_tasks_total{state="KILLED"} 0`)
}

func TestBeyondTheLimitAStageKeepsWhatIsLookedFor(t *testing.T) {
	s := newStory(t, map[string]string{"spark.ui.retainedTasks": "100"})
	s.job(0, 20_000)
	for i := range 20_000 {
		switch end := s.launch(0, i); i {
		case 7_000:
			end(success(time.Hour, 1))
		case 8_000:
			end(success(time.Microsecond, 999))
		case 9_000:
			end(panicked("boom", "its stack"))
		case 10_000: // goes on running
		default:
			end(success(time.Millisecond, 1))
		}
	}
	stage := s.url + "/stages/0/0?tasks.size=1"
	page := drawnAt(t, stage)
	page.wantColumn("tasks", "Partition", "7000")
	page.wantFact("Tasks", "19,998 / 20,000 1 failed")
	drawnAt(t, stage+"&tasks.sort=-rows-read").wantColumn("tasks", "Partition", "8000")
	drawnAt(t, stage+"&tasks.state=failed").wantColumn("tasks", "Partition", "9000")
	drawnAt(t, stage+"&tasks.state=running").wantColumn("tasks", "Partition", "10000")
	mentions(t, page.cells("failures", "Failure")[0].Fold.Text, "its stack")
	mentions(t, page.Sections[0].Partial, "of its 20,000 tasks", "spark.ui.retainedTasks")
	for _, title := range []string{"Timeline", "Quantiles", "Tasks"} {
		mentions(t, page.section(title).Partial, "only the tasks that are remembered")
	}
	if kept := page.section("tasks").Table.View.Total; kept > 400 {
		t.Errorf("it keeps %d tasks", kept)
	}
}

func TestFailuresOutlastTheirStagesOtherTasks(t *testing.T) {
	s := newStory(t, map[string]string{"spark.ui.retainedTasks": "10"})
	for id := range 2 {
		stage := s.job(id, 9)
		s.launch(id, 0)(panicked("boom", "its stack"))
		for i := range 9 {
			s.launch(id, i)(success(time.Millisecond, 1))
		}
		s.succeed(stage)
	}
	page := drawnAt(t, s.url+"/stages/0/0")
	mentions(t, page.Sections[0].Partial, "too old to be remembered")
	page.wantColumn("failures", "Failure", "boom")
}

func TestAFloodOfFailuresKeepsTheFirstAndTheLatest(t *testing.T) {
	s := newStory(t, nil)
	s.job(0, 5000)
	for i := range 5000 {
		s.launch(0, i)(panicked(fmt.Sprint("failure ", i), ""))
		s.launch(0, i)(success(time.Millisecond, 1))
	}
	page := drawnAt(t, s.url+"/stages/0/0?failures.size=1")
	page.wantColumn("failures", "Failure", "failure 0")
	mentions(t, page.section("failures").Partial, "1,000 of its 5,000 failures")
	drawnAt(t, s.url+"/stages/0/0?failures.size=1&failures.sort=-task").wantColumn("failures", "Failure", "failure 4999")
	if spans := page.section("Timeline").Timeline.Groups[0].Lanes[0]; len(spans) > 2000 || spans[0].Tone != web.Bad {
		t.Errorf("the timeline has %d spans, of which the first is %+v", len(spans), spans[0])
	}
}

func TestTimeInAnExecutorsQueueIsNotRunTime(t *testing.T) {
	s := newStory(t, nil)
	s.job(0, 50)
	var ends []func(event.TaskEnded)
	for i := range 50 {
		ends = append(ends, s.launch(0, i))
	}
	for _, end := range ends {
		end(success(time.Millisecond, 1))
	}
	drawnAt(t, s.url+"/executors/").wantColumn("executors", "Run time", "50 ms")
	mentions(t, get(t, s.url+"/api/v1/applications/app/executors"), `"totalDuration":50,`)
	if lanes := drawnAt(t, s.url+"/stages/0/0").section("Timeline").Timeline.Groups[0].Lanes; len(lanes) != 1 {
		t.Errorf("one slot has %d lanes", len(lanes))
	}
}

func TestARunningTaskShowsItsRowsSoFar(t *testing.T) {
	s := newStory(t, nil)
	s.job(0, 2)
	s.launch(0, 0)(success(time.Millisecond, 10))
	s.launch(0, 1)
	s.OnEvent(event.TaskProgressed{At: s.tick(), Progress: task.Progress{Attempt: 1, Counts: task.Counts{InputRecords: 8000}}})
	page := drawnAt(t, s.url+"/stages/0/0?tasks.sort=partition")
	page.wantColumn("tasks", "Rows read", "10 | 8,000 so far")
	sizes := page.section("Rows in each partition")
	mentions(t, sizes.Note+sizes.Partial, "partition 1, with 8,000 rows so far", "Not finished: 1 of 2")
	if *sizes.Bars[1].Value != 8000 {
		t.Errorf("got %+v", sizes.Bars[1])
	}
}

func TestAHotPartitionIsDrawnLargestBeforeItsTaskHasReadIt(t *testing.T) {
	sc, _ := start(t, "local[2]", nil)
	hot := flint.KeyBy(numbers(sc, 2), func(i int64) int64 { return max(0, i-90_000) })
	crawling := flint.MapPartitions(flint.PartitionBy(hot, flint.Partitions(4)), stopsAtKeyZero)
	startCount(t.Context(), crawling)

	stage := sc.WebURL() + "/stages/1/0"
	awaitColumn(t, stage+"?tasks.sort=state", "tasks", "State", "running | succeeded | succeeded | succeeded")
	running := int(*drawnAt(t, stage+"?tasks.state=running").cells("tasks", "Partition")[0].Value)
	sizes := drawnAt(t, stage).section("Rows in each partition")
	mentions(t, sizes.Note, fmt.Sprintf("The largest is partition %d. It has", running))
	for i, bar := range sizes.Bars {
		if i != running && *bar.Value*5 > *sizes.Bars[running].Value {
			t.Errorf("%s, but %s", bar.Text, sizes.Bars[running].Text)
		}
	}
}

func stopsAtKeyZero(tc *flint.TaskContext, in iter.Seq[flint.Pair[int64, int64]], _ func(int) bool) error {
	for pair := range in {
		if pair.Key == 0 {
			<-tc.Context().Done()
		}
	}
	return nil
}

func TestTheTaskListIsFilteredAndSortedAsInSpark(t *testing.T) {
	s := newStory(t, nil)
	s.job(0, 6)
	for i, e := range []event.TaskEnded{
		success(0, 1), panicked("a", "its stack"), panicked("b", ""), {Ending: task.ExecutorLost}, {Ending: task.Killed},
	} {
		e.Metrics.RunTime = []time.Duration{5, 2, 9, 0, 1}[i] * time.Second
		s.launch(0, i)(e)
	}
	s.launch(0, 5)
	list := s.url + "/api/v1/applications/app/stages/0/0/taskList?"
	for query, want := range map[string]string{
		"":                                    "0 1 2 3 4 5",
		"status=failed&sortBy=-runtime":       "2 1 3",
		"status=FAILED&sortBy=runtime":        "3 1 2",
		"status=success&status=running":       "0 5",
		"status=lost":                         "3",
		"sortBy=DECREASING_RUNTIME&length=2":  "2 0",
		"status=failed&offset=1&length=1":     "2",
		"offset=9&length=9223372036854775807": "",
	} {
		var ids []string
		for _, listed := range objects(t, get(t, list+query)) {
			ids = append(ids, fmt.Sprint(listed["taskId"]))
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("%s gives %s, not %s", query, got, want)
		}
	}
	mentions(t, get(t, list+"status=failed"), `"errorMessage":"a\nits stack"`, `"flint":{"state":"lost"}`)
	for _, bad := range []string{"status=broken", "sortBy=size", "offset=x"} {
		name, _, _ := strings.Cut(bad, "=")
		if code, text := request(t, http.MethodGet, list+bad); code != http.StatusBadRequest || !strings.HasPrefix(text, name) {
			t.Errorf("%s gives %d %s", bad, code, text)
		}
	}
}
