package diagnose

import (
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

const reducers, hotReducer = 8, 2

// shuffled plays a map stage of 100,000 rows, of which one key has hotRows, and starts the stage that reads them.
func (r *run) shuffled(hotRows int64, spread task.Spread, reader *event.Stage) {
	at := event.At{Time: r.now}
	writer := &event.Stage{ID: 0, Name: "Map", Tasks: 100, Shuffle: 7}
	r.apply(event.StageSubmitted{At: at, Stage: writer, Tasks: writer.Tasks})
	for partition := range writer.Tasks {
		m := task.Metrics{ShuffleWriteRecords: 1000}
		if hotRows > 0 {
			m.HotKeys = []task.HotKey{{Key: "n/a\x1b", Reducer: hotReducer, Records: hotRows / 100}}
		}
		r.attempt(task.Attempt{Partition: partition}, 0, r.now, r.now, task.Succeeded, m)
	}
	r.apply(event.StageCompleted{At: at, Stage: writer, Output: spread})
	r.apply(event.StageSubmitted{At: at, Stage: reader, Tasks: reader.Tasks})
}

func readerOf(operators ...string) *event.Stage {
	s := &event.Stage{ID: 1, Name: "Count", Tasks: reducers, Shuffle: event.NoShuffle, Parents: []int{0}}
	for i, name := range operators {
		s.RDDs = append(s.RDDs, event.RDD{ID: i, Name: name, Site: "main.go:7", Partitions: reducers, Parents: []int{i - 1}})
	}
	return s
}

var (
	lopsided = task.Spread{Reducers: reducers, Total: 1000 << 10, Largest: hotReducer, LargestBytes: 800 << 10, UsualBytes: 28 << 10}
	level    = task.Spread{Reducers: reducers, Total: 1000 << 10, Largest: 5, LargestBytes: 130 << 10, UsualBytes: 125 << 10}
)

func (r *run) says(t *testing.T, wanted ...string) string {
	t.Helper()
	var text strings.Builder
	Print(&text, "", r.doctor.Findings(r.now))
	if len(wanted) == 0 && text.Len() > 0 {
		t.Errorf("want no finding, got\n%s", &text)
	}
	for _, want := range wanted {
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %s in\n%s", want, &text)
		}
	}
	return text.String()
}

func TestSkewShowsBeforeItsTaskStartsAndOutlivesTheJob(t *testing.T) {
	r, reader := newRun(), readerOf("GroupByKey")
	r.shuffled(80_000, lopsided, reader)
	r.says(t, "Data skew: GroupByKey at main.go:7 (stage 1)\n", `"n/a\x1b" (about 80% of the shuffle's rows)`, "has not started")

	hot := task.Attempt{ID: 1000, Stage: 1, Partition: hotReducer}
	r.apply(event.TaskStarted{At: event.At{Time: r.now}, Attempt: hot, Executor: "0"})
	r.now = r.now.Add(16 * time.Second)
	progress := task.Progress{Attempt: hot.ID, Stage: 1, Counts: task.Counts{ShuffleReadRecords: 30_000}}
	r.apply(event.TaskProgressed{At: event.At{Time: r.now}, Progress: progress})
	r.says(t, "has lost about 11.0 s so far", "had read 30,000 rows after 16.0 s")

	r.apply(event.StageCompleted{At: event.At{Time: r.now}, Stage: reader, Failure: event.JobHasEnded(0)})
	r.now = r.now.Add(time.Hour)
	r.says(t, "had lost about 11.0 s when it was stopped", "about 80% of the shuffle's rows")
}

func TestForeseenSkewThatCostsLittleIsDropped(t *testing.T) {
	r, reader := newRun(), readerOf("GroupByKey")
	r.shuffled(80_000, lopsided, reader)
	end := r.now.Add(200 * time.Millisecond)
	r.attempt(task.Attempt{Stage: 1, Partition: 0}, 0, r.now, r.now, task.Succeeded, task.Metrics{ShuffleReadRecords: 9})
	r.attempt(task.Attempt{Stage: 1, Partition: hotReducer}, 0, r.now, end, task.Succeeded, task.Metrics{ShuffleReadRecords: 80_000})
	r.now = end
	r.says(t)
	r.apply(event.StageCompleted{At: event.At{Time: end}, Stage: reader})
	r.says(t)
}

func TestTheFixSuitsTheOperator(t *testing.T) {
	for operators, want := range map[string]string{
		"GroupByKey Map":          "use ReduceByKey or AggregateByKey",
		"PartitionBy GroupByKey":  "with no PartitionBy before it",
		"PartitionBy ReduceByKey": "Remove the PartitionBy",
		"LeftOuterJoin":           "Broadcast it",
		"CoGroup":                 "shrink each side",
		"SortByKey":               "breaks ties",
		"PartitionBy Map":         "use Repartition in its place",
	} {
		r := newRun()
		r.shuffled(80_000, lopsided, readerOf(strings.Fields(operators)...))
		if text := r.says(t, want); strings.Contains(text, "more partitions") || strings.Contains(text, "Even out") {
			t.Errorf("%s: that cannot help against one key:\n%s", operators, text)
		}
	}
}

func TestSkewByRowsAloneByBytesAloneAndByNeither(t *testing.T) {
	r := newRun()
	r.shuffled(80_000, level, readerOf("GroupByKey"))
	r.says(t, "about 80% of them are in partition 2")

	r = newRun()
	r.shuffled(0, lopsided, readerOf("GroupByKey"))
	r.says(t, "800 KiB, which is 80% of the shuffle", "No one key", "more partitions")

	r = newRun()
	r.shuffled(5000, level, readerOf("GroupByKey"))
	r.says(t)
}

func TestSkewThatTheStageDoesNotMeetIsNotForeseen(t *testing.T) {
	split, take := readerOf("Join"), readerOf("GroupByKey")
	split.Choices = append(split.Choices, struct{ What, Why string }{What: "Split skewed partitions"})
	take.Tasks = 1
	for _, reader := range []*event.Stage{split, take} {
		r := newRun()
		r.shuffled(80_000, lopsided, reader)
		r.says(t)
	}
}

func TestWaitsForRetriesShowWhileTheyLast(t *testing.T) {
	r := newRun()
	stage := &event.Stage{Name: "Foreach", Tasks: 1, Shuffle: event.NoShuffle}
	at := event.At{Time: r.now}
	r.apply(event.StageSubmitted{At: at, Stage: stage, Tasks: 1})
	r.apply(event.TaskEnded{
		At: at, Launched: r.now, Ending: task.Failed, Reason: "POST /orders: 503\nmore", RetryAt: r.now.Add(time.Minute),
		Failure: &task.Failure{Site: "TryMap at main.go:12"},
	})
	r.apply(event.TasksWaiting{At: at, Reason: event.ForRetry, Paused: 1})
	r.says(t)
	r.now = r.now.Add(20 * time.Second)
	r.says(t, "Retries wait on a failing service: TryMap at main.go:12 (stage 0) has lost about 20.0 s so far", "POST /orders: 503\n")
	r.apply(event.TasksWaiting{At: event.At{Time: r.now}})
	r.now = r.now.Add(10 * time.Second)
	r.says(t, "has lost about 20.0 s so far")
}
