package monitor_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/testing/proctest"
)

const sparkLog = "local-1798219267159"

var notInTheLog = regexp.MustCompile(`"(executorRunTime|jvmGcTime|shuffleFetchWaitTime)":\d+|"address":"[^"]*"`)

func TestSparksLogGivesSparksOwnAnswers(t *testing.T) {
	api := history(t, "testdata/logs") + "/api/v1/applications/" + sparkLog
	// Spark counts broadcast blocks and the driver's whole life, and has an address that its log lacks.
	differ := []string{"executors.hostPort", "executors.memoryUsed", "executors.rddBlocks", "executors.totalDuration", "storage-rdd.partitions", "stages.rddIds", "storage-rdd.dataDistribution"}
	for name, path := range map[string]string{"jobs": "/jobs", "stages": "/stages", "executors": "/executors", "storage-rdd": "/storage/rdd"} {
		got, want := objects(t, get(t, api+path)), objects(t, string(must(os.ReadFile("testdata/spark-api/"+name+".json"))))
		if len(got) != len(want) {
			t.Fatalf("%s: got %d, want %d", name, len(got), len(want))
		}
		for i := range got {
			for field, value := range got[i] {
				if field != "flint" && !reflect.DeepEqual(value, want[i][field]) && !slices.Contains(differ, name+"."+field) {
					t.Errorf("%s %d: %s is %v, not %v", name, i, field, value, want[i][field])
				}
			}
		}
	}
}

func TestEveryPageOfEveryStoredLog(t *testing.T) {
	url := history(t, "testdata/logs")
	mentions(t, get(t, url+"/?draw"), "word-count", "minimal")
	for log, pages := range map[string]map[string]string{
		sparkLog:      {"": "count at WordCount.scala:100", "jobs/1": "skipped", "stages/0/0": "planned failure", "storage/": "words at WordCount.scala:94", "jobs/7": "Not found"},
		"app-minimal": {"": "succeeded", "jobs/0": "Stage 0", "stages/0/0": "complete", "executors/": "localhost"},
		"flint-v1":    {"": "Data skew", "jobs/0": "PartitionBy", "stages/0/0": "bypass", "diagnosis/": `\"unknown\"`, "settings/": "the program", "pools/": "default", "stages/": "Count"},
	} {
		for page, want := range pages {
			mentions(t, get(t, url+"/history/"+log+"/"+page+"?draw"), want)
		}
	}
}

func TestDamagedLogsShowWhatCanBeRead(t *testing.T) {
	whole := string(must(os.ReadFile("testdata/logs/" + sparkLog)))
	lines, dir := strings.SplitAfter(whole, "\n"), t.TempDir()
	cut := whole[:strings.LastIndex(whole, "SparkListenerJobEnd")]
	for name, text := range map[string]string{
		"crashed.inprogress": cut, "cut": cut, "windows": "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n\r\n"),
		"garbled": strings.Join(slices.Concat(lines[:2], []string{"\x00\x00\n", `{"Event":"SparkListenerJobEnd","Job ID":"x"}` + "\n"}, lines[2:]), ""),
		"newer":   `{"Event":"SparkListenerLogStart","Flint Format":2}` + "\n" + whole,

		"eventlog_v2_a/events_9_a.compact": strings.Join(lines[:20], ""), "eventlog_v2_a/events_10_a": strings.Join(lines[20:], ""), "eventlog_v2_a/appstatus_a": "",
	} {
		proctest.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		proctest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	url := history(t, dir)
	for name, want := range map[string]string{"crashed.inprogress": "is still running", "cut": fmt.Sprintf("cut:%d:", strings.Count(cut, "\n")+1), "garbled": "garbled:3:", "windows": "", "eventlog_v2_a": ""} {
		page := get(t, url+"/history/"+name+"/?draw")
		if mentions(t, page, want, "collect at WordCount"); want == "" && strings.Contains(page, "This log") {
			t.Errorf("%s: %s", name, page)
		}
	}
	if _, err := monitor.Load(files(t), dir+"/newer"); !errors.Is(err, eventlog.ErrNewer) || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}

// play feeds a job of one stage.
func play(m *monitor.Monitor, job, tasks int) {
	at := func(step int) event.At { return event.At{Time: time.Unix(int64(job), int64(step)*1000)} }
	stage := &event.Stage{ID: job, Name: "Count", Tasks: tasks, Shuffle: event.NoShuffle, RDDs: []event.RDD{{ID: job, Parents: []int{-1}}}}
	m.OnEvent(event.JobStarted{At: at(0), Job: job, Stages: []*event.Stage{stage}})
	m.OnEvent(event.StageSubmitted{At: at(0), Stage: stage, Tasks: tasks})
	for i := range tasks {
		attempt := task.Attempt{ID: task.ID(job*tasks + i), Stage: job, Partition: i}
		m.OnEvent(event.TaskStarted{At: at(i), Attempt: attempt, Executor: fmt.Sprint(i % 8)})
		m.OnEvent(event.TaskEnded{At: at(i + 7), Attempt: attempt, Executor: fmt.Sprint(i % 8), Launched: at(i).Time, Metrics: task.Metrics{InputRecords: int64(i)}})
	}
	if job%10 > 0 { // the others' ends get lost
		m.OnEvent(event.StageCompleted{At: at(tasks + 7), Stage: stage})
		m.OnEvent(event.JobEnded{At: at(tasks + 7), Job: job})
	}
}

func TestMemoryStaysBoundedOverManyJobs(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	m, before, jobs := monitor.New(files(t).Settings), heap(), 100_000
	if testing.Short() {
		jobs = 5000
	}
	for job := range jobs {
		play(m, job, 2)
	}
	if grown := heap() - before; grown > 16<<20 || len(m.Findings()) > 0 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func hugeStage(m *monitor.Monitor) func() string {
	play(m, 1, 100_000)
	pages := m.Handler(monitor.Controls{})
	return func() string {
		answer := httptest.NewRecorder()
		pages.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/stages/1/0?draw", nil))
		return answer.Body.String()
	}
}

func TestAHugeStageHasASmallPage(t *testing.T) {
	page := hugeStage(monitor.New(files(t).Settings))()
	if mentions(t, page, `"Total":100000`, "partition 99999, with 99,999 rows"); len(page) > 300<<10 {
		t.Errorf("it has %d bytes", len(page))
	}
}

func BenchmarkAHugeStagesPage(b *testing.B) {
	draw := hugeStage(monitor.New(files(b).Settings))
	for b.Loop() {
		draw()
	}
}
