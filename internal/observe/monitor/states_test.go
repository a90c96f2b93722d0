package monitor_test

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/testing/proctest"
)

// startCount starts a count, and returns where its error will be.
func startCount[T any](ctx context.Context, rdd flint.RDD[T]) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := rdd.Count(ctx)
		ended <- err
	}()
	return ended
}

func shuffled(rdd flint.RDD[int64], partitions int) flint.RDD[flint.Pair[int64, int64]] {
	return flint.PartitionBy(flint.KeyBy(rdd, func(i int64) int64 { return i }), flint.Partitions(partitions))
}

func awaitColumn(t *testing.T, address, section, column, want string) {
	t.Helper()
	proctest.Eventually(t, column+" is "+want, func() bool { return drawnAt(t, address).column(section, column) == want })
}

func TestAKilledJobIsCancelledEverywhere(t *testing.T) {
	sc, logs := start(t, "local[2]", nil)
	ctx := flint.WithJobDescription(flint.WithJobGroup(t.Context(), "nightly"), "Rebuild the index")
	ended := startCount(ctx, shuffled(working(numbers(sc, 2), always(time.Hour)), 3))
	awaitColumn(t, sc.WebURL()+"/stages/0/0", "tasks", "State", "running | running")

	if code, _ := request(t, http.MethodPost, sc.WebURL()+"/jobs/0/kill?application=an-earlier-one"); code != http.StatusConflict {
		t.Errorf("another application's button got %d", code)
	}
	request(t, http.MethodPost, sc.WebURL()+drawnAt(t, sc.WebURL()+"/jobs/0").Actions[0].Action.Path)
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	awaitColumn(t, sc.WebURL()+"/stages/0/0", "tasks", "State", "killed | killed")
	mentions(t, get(t, sc.WebURL()+"/metrics"), `flint_jobs_total{state="CANCELLED"} 1`, `flint_jobs_total{state="FAILED"} 0`)

	check := func(pages, api string) {
		t.Helper()
		jobs := drawnAt(t, pages+"/")
		jobs.wantColumn("jobs", "Action", "Rebuild the index")
		jobs.wantColumn("jobs", "State", "cancelled")
		jobs.wantColumn("jobs", "Tasks", "0 / 5 2 killed")
		jobs.wantColumn("jobs", "Pool", "default")
		jobs.wantColumn("jobs", "Group", "nightly")
		jobs.wantFact("Jobs cancelled", "1")
		jobs.wantFact("Jobs failed", "0")
		drawnAt(t, pages+"/stages/").wantColumn("stages", "State", "cancelled | cancelled")
		mentions(t, drawnAt(t, pages+"/stages/0/0").section("Why it was cancelled").Note, "on the web page")
		api += "/api/v1/applications/" + sc.ApplicationID()
		mentions(t, get(t, api+"/jobs?status=cancelled"), `"status":"FAILED"`, `"flint":{"state":"cancelled","reason":"job 0`,
			`"numActiveTasks":0`, `"numKilledTasks":2`, `"description":"Rebuild the index"`)
		mentions(t, get(t, api+"/stages/1"), `"status":"SKIPPED"`, `"state":"cancelled"`)
	}
	check(sc.WebURL(), sc.WebURL())
	proctest.Must(t, sc.Close())
	past := history(t, logs)
	check(past+"/history/"+sc.ApplicationID(), past)
}

func TestARunningJobLeavesOutTheShuffleThatItReuses(t *testing.T) {
	sc, _ := start(t, "local[2]", nil)
	pairs := shuffled(numbers(sc, 12), 6)
	must(pairs.Count(t.Context()))
	startCount(t.Context(), working(pairs, func(tc *flint.TaskContext, _ int) time.Duration {
		return time.Duration(tc.Partition()/2) * time.Hour
	}))
	awaitColumn(t, sc.WebURL()+"/", "jobs", "Tasks", "2 / 6 | 18 / 18")
	drawnAt(t, sc.WebURL()+"/jobs/1").wantColumn("stages", "State", "active | skipped")
}

func TestAJobThatJoinsARunningStageCountsWhatIsDone(t *testing.T) {
	s := newStory(t, nil)
	shared := s.job(0, 3)
	s.launch(0, 0)(success(time.Millisecond, 1))
	end := s.launch(0, 1)
	result := &event.Stage{ID: 1, Tasks: 4, Parents: []int{0}}
	s.OnEvent(event.JobStarted{At: s.tick(), Job: 1, Stages: []*event.Stage{shared, result}})
	end(success(time.Millisecond, 1))
	drawnAt(t, s.url+"/").wantColumn("jobs", "Tasks", "2 / 7 | 2 / 3")
	mentions(t, get(t, s.url+"/api/v1/applications/app/jobs/1"), `"numActiveTasks":0`, `"numActiveStages":1`)
}

func TestExecutorsThatLeaveAreToldApart(t *testing.T) {
	s := newStory(t, nil)
	s.job(0, 1)
	s.launch(0, 0)(event.TaskEnded{Ending: task.ExecutorLost, Reason: "executor 0 was lost: no heartbeat"})
	for i, reason := range []string{"no heartbeat", event.Idle, event.Barred} {
		s.OnEvent(event.ExecutorRemoved{At: s.tick(), Executor: "012"[i : i+1], Reason: reason})
	}
	drawnAt(t, s.url+"/executors/").wantColumn("executors", "State", "lost | removed | killed")
	mentions(t, drawnAt(t, s.url+"/executors/0").section("Why it was lost").Alert, "no heartbeat")
	drawnAt(t, s.url+"/stages/0/0").wantFact("Tasks", "0 / 1 1 lost")
	mentions(t, get(t, s.url+"/api/v1/applications/app/allexecutors"), `{"state":"lost","reason":"no heartbeat"}`, `"state":"removed"`)
	mentions(t, get(t, s.url+"/metrics"), `flint_executors_ended_total{state="LOST"} 1`, `flint_tasks_total{state="LOST"} 1`)
}

func TestWhatHasNoEndInAnEndedApplicationIsUnknown(t *testing.T) {
	s := newStory(t, nil)
	s.job(0, 1)
	s.launch(0, 0)
	drawnAt(t, s.url+"/").wantFact("Application", "running")
	s.OnEvent(event.ApplicationEnded{At: s.tick(), Outcome: event.Killed, Reason: "it got SIGTERM"})
	jobs := drawnAt(t, s.url+"/")
	jobs.wantFact("Application", "killed")
	jobs.wantColumn("jobs", "State", "unknown")
	stage := drawnAt(t, s.url+"/stages/0/0")
	stage.wantFact("State", "unknown")
	stage.wantColumn("tasks", "State", "unknown")
	drawnAt(t, s.url+"/executors/").wantColumn("executors", "State", "ended")
	mentions(t, get(t, s.url+"/api/v1/applications/app"), `"flint":{"state":"killed","reason":"it got SIGTERM"}`)
}

func TestListsSayWhatTheyHaveForgotten(t *testing.T) {
	s := newStory(t, map[string]string{
		"spark.ui.retainedJobs": "2", "spark.ui.retainedStages": "1", "spark.ui.retainedDeadExecutors": "0",
	})
	for id := range 5 {
		s.succeed(s.job(id, 1))
	}
	s.OnEvent(event.ExecutorRemoved{At: s.tick(), Executor: "0", Reason: event.Idle})
	mentions(t, drawnAt(t, s.url+"/").section("jobs").Partial, "3 older jobs", "spark.ui.retainedJobs")
	mentions(t, drawnAt(t, s.url+"/stages/").section("stages").Partial, "4 older stages")
	mentions(t, drawnAt(t, s.url+"/jobs/3").section("stages").Partial, "1 stage.")
	mentions(t, drawnAt(t, s.url+"/executors/").section("executors").Partial, "1 earlier executor")
}

func TestACachedRDDLeadsToWhereItsPartitionsLie(t *testing.T) {
	sc, _ := start(t, cluster, nil)
	places := flint.MapPartitions(numbers(sc, 4), executorOfPartition).Cache()
	computedOn := strings.Join(must(places.Collect(t.Context())), " | ")
	awaitColumn(t, sc.WebURL()+"/storage/", "rdds", "Partitions cached", "4 / 4")

	page := drawnAt(t, sc.WebURL()+drawnAt(t, sc.WebURL()+"/storage/").cells("rdds", "Made by")[0].Link)
	page.wantColumn("partitions", "Partition", "0 | 1 | 2 | 3")
	page.wantColumn("partitions", "Executors", computedOn)
	holder := drawnAt(t, sc.WebURL()+page.cells("partitions", "Executors")[0].Link)
	mentions(t, holder.column("cached", "Made by"), "states_test.go")
	runtime.KeepAlive(places) // or its blocks would be released
}

func TestSettingsListTheDefaultsToo(t *testing.T) {
	sc, _ := start(t, "local", map[string]string{"spark.ui.retainedJobs": "7"})
	address := sc.WebURL() + "/settings/?settings.filter="
	awaitColumn(t, address+"spark.ui.retainedJobs", "settings", "Value", "7")
	page := drawnAt(t, address+"spark.ui.retainedStages")
	page.wantColumn("settings", "Value", "1000")
	page.wantColumn("settings", "From", "the default")

	// Flint's defaults say nothing of an application that Spark ran.
	sparks := drawnAt(t, history(t, "testdata/logs")+"/history/"+sparkLog+"/settings/?settings.state=default")
	sparks.wantColumn("settings", "Key", "")
	mentions(t, sparks.section("settings").Partial, "only the settings that were set")
}

func executorOfPartition(tc *flint.TaskContext, _ iter.Seq[int64], yield func(string) bool) error {
	yield(tc.Executor())
	return nil
}
