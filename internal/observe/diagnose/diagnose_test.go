package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/status"
)

const executors = 4

// run plays stages on executors of one slot, with a clock of its own.
type run struct {
	app    *status.Application
	doctor *Doctor
	now    time.Time
	stages int
	tasks  task.ID
}

func newRun() *run {
	r := &run{app: status.New(status.Limits{Jobs: 9, Stages: 9, Tasks: 1e5}), now: time.Unix(1e9, 0)}
	r.doctor = New(r.app, time.Second)
	for x := range executors {
		added := task.Executor{ID: fmt.Sprint(x), Host: fmt.Sprint("host", x), Cores: 1}
		r.apply(event.ExecutorAdded{At: event.At{Time: r.now}, Executor: added})
	}
	return r
}

func (r *run) apply(e event.Event) {
	r.app.Apply(e)
	r.doctor.Observe(e)
}

type work struct {
	task.Metrics
	overhead time.Duration
	copied   bool // a speculative copy runs beside it, and loses
}

func usual(seconds float64) work {
	return work{Metrics: task.Metrics{RunTime: time.Duration(seconds * float64(time.Second)), ShuffleReadRecords: 1000}}
}

func (r *run) stage(tasks int, rdd event.RDD, wait event.WaitReason, plan func(partition, executor int) work) {
	rdd.Name, rdd.Site, rdd.Partitions, rdd.Parents = "Map", "/src/main.go:7", tasks, []int{-1}
	info := &event.Stage{ID: r.stages, Name: "Count", Site: "/src/main.go:9", Tasks: tasks, Shuffle: event.NoShuffle, Parents: []int{r.stages - 1}, RDDs: []event.RDD{rdd}}
	r.stages++
	r.apply(event.StageSubmitted{At: event.At{Time: r.now}, Stage: info, Tasks: tasks})
	free := make([]time.Time, executors)
	for i := range free {
		free[i] = r.now
	}
	if wait != 0 {
		r.apply(event.TasksWaiting{At: event.At{Time: r.now}, Stage: info.ID, Reason: wait})
	}
	for partition := range tasks {
		x := 0
		for i := range free {
			if free[i].Before(free[x]) && wait != event.ForLocality {
				x = i
			}
		}
		w := plan(partition, x)
		end := free[x].Add(w.RunTime + w.overhead)
		r.attempt(task.Attempt{Stage: info.ID, Partition: partition}, x, free[x], end, task.Succeeded, w.Metrics)
		if w.copied {
			r.attempt(task.Attempt{Stage: info.ID, Partition: partition, Speculative: true}, (x+1)%executors, free[x].Add(time.Second), end, task.Killed, task.Metrics{})
		}
		if free[x] = end; end.After(r.now) {
			r.now = end
		}
	}
	r.apply(event.StageCompleted{At: event.At{Time: r.now}, Stage: info})
}

func (r *run) attempt(a task.Attempt, executor int, from, to time.Time, ending task.Ending, m task.Metrics) {
	r.tasks++
	a.ID = r.tasks
	r.apply(event.TaskStarted{At: event.At{Time: from}, Attempt: a, Executor: fmt.Sprint(executor)})
	r.apply(event.TaskEnded{At: event.At{Time: to}, Attempt: a, Executor: fmt.Sprint(executor), Launched: from, Ending: ending, Metrics: m})
}

func (r *run) simple(tasks int, plan func(partition, executor int) work) {
	r.stage(tasks, event.RDD{ID: r.stages}, event.NoFreeSlot, plan)
}

func all(w work) func(int, int) work { return func(int, int) work { return w } }

func except(odd int, w work) func(int, int) work {
	return func(partition, _ int) work {
		if partition == odd {
			return w
		}
		return usual(1)
	}
}

func TestEachFaultIsToldFromTheOthers(t *testing.T) {
	heavy, straggler, spilling, tiny := usual(21), usual(21), usual(4), usual(0.0001)
	heavy.ShuffleReadRecords, straggler.copied, tiny.overhead = 20_000, true, time.Millisecond
	spilling.Spills, spilling.SpilledBytes, spilling.SpillTime = 3, 1<<30, 2*time.Second
	thrice := func(level lineage.Level) func(*run) {
		return func(r *run) {
			for range 3 {
				r.stage(8, event.RDD{ID: 7, Level: level}, 0, all(usual(1)))
			}
		}
	}
	for name, c := range map[string]struct {
		play func(*run)
		want []string // in the one finding
	}{
		"even":               {func(r *run) { r.simple(16, all(usual(30))) }, nil},
		"uneven but bounded": {func(r *run) { r.simple(64, func(p, _ int) work { return usual(float64(5 + p*7%10)) }) }, nil},
		"many long tasks":    {func(r *run) { r.simple(5000, all(usual(0.2))) }, nil},
		"one short task":     {func(r *run) { r.simple(1, all(usual(0.5))) }, nil},
		"cached":             {thrice(lineage.InMemory), nil},

		"skew": {func(r *run) { r.simple(8, except(2, heavy)) }, []string{"Data skew: Map at main.go:7 (stage 0) lost about 14.0 s", "Repartition"}},
		"slow executor": {func(r *run) { r.simple(64, func(_, x int) work { return usual(float64(1 + 5*(x/3))) }) },
			[]string{"A slow executor: Count at main.go:9", "Executor 3 on host3 took 6.0 times"}},
		"speculation": {func(r *run) { r.simple(8, except(7, straggler)) }, []string{"Wasted speculation", "1 extra attempt", "20.0 s"}},
		"few":         {func(r *run) { r.simple(1, all(usual(40))) }, []string{"Too few partitions", "30.0 s", "Partitions(8)"}},
		"many":        {func(r *run) { r.simple(20_000, all(tiny)) }, []string{"Too many partitions", "5.0 s", "20,000 tasks"}},
		"spilling":    {func(r *run) { r.simple(8, all(spilling)) }, []string{"Spilling", "4.0 s", "8.0 GiB"}},
		"locality":    {func(r *run) { r.stage(8, event.RDD{}, event.ForLocality, all(usual(1))) }, []string{"Waiting for locality", "6.0 s", "spark.locality.wait"}},
		"uncached":    {thrice(0), []string{"computed repeatedly: Map at main.go:7 (2 stages, such as 2) lost about 4.0 s", "3 stages computed it", "Cache"}},
	} {
		r := newRun()
		c.play(r)
		var text strings.Builder
		Print(&text, "", r.doctor.Findings(r.now))
		if len(r.doctor.Findings(r.now)) != min(len(c.want), 1) {
			t.Errorf("%s: got\n%s", name, &text)
		}
		for _, want := range c.want {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%s: want %s in\n%s", name, want, &text)
			}
		}
	}
}
