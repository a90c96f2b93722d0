package control

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/dag"
)

// workload is one stage under the default settings, in which the attempts that fail do so at once.
type workload struct {
	executors, cores, tasks int
	maxFailures             int // 0 for the default
	taskTime                time.Duration
	fails                   func(l Launch, since time.Duration) bool
}

// verdict is what came of a workload.
type verdict struct {
	barred []string // for the application, sorted
	bars   int      // of any kind
	took   time.Duration
}

func (w workload) run(t testing.TB, seed uint64) (v verdict) {
	t.Helper()
	config := DefaultConfig()
	config.Tasks.Seed, config.Tasks.HeartbeatTimeout = seed, 0
	config.Tasks.MaxFailures = cmp.Or(w.maxFailures, config.Tasks.MaxFailures)
	// The simulation lends only its clock and its agenda.
	s := &simulation{random: rand.New(rand.NewPCG(seed, 2)), control: New(config), start: time.Unix(0, 0), now: time.Unix(0, 0)}
	for i := range w.executors {
		s.control.ExecutorAdded(s.now, task.Executor{ID: fmt.Sprint(i), Host: fmt.Sprint("h", i), Cores: w.cores})
	}
	s.control.Submit(s.now, dag.Job{RDD: &lineage.RDD{Partitions: w.tasks}, Partitions: upTo(w.tasks)})
	for {
		ready := s.control.Ready()
		v.note(ready.Events)
		if len(ready.Ended) > 0 {
			if err := ready.Ended[0].Err; err != nil {
				t.Fatalf("with seed %d: %v", seed, err)
			}
			v.took = s.now.Sub(s.start)
			return v
		}
		for _, l := range ready.Launches {
			takes, outcome := w.taskTime+s.upTo(w.taskTime/2), task.Outcome{}
			if w.fails(l, s.now.Sub(s.start)) {
				takes, outcome = time.Millisecond, task.Outcome{Ending: task.Failed, Failure: &task.Failure{Message: "503"}}
			}
			s.after(takes, func() { s.control.TaskEnded(s.now, l.Attempt.ID, outcome) })
		}
		s.step()
	}
}

func (v *verdict) note(events []event.Event) {
	for _, e := range events {
		if bar, ok := e.(event.Excluded); ok {
			v.bars++
			if !bar.Until.IsZero() {
				v.barred = append(v.barred, bar.Executor)
				slices.Sort(v.barred)
			}
		}
	}
}

func TestErrorsInAnyThreeOfTwentyTasksBarNobody(t *testing.T) {
	for a := range 20 {
		for b := range a {
			for c := range b {
				w := workload{executors: 2, cores: 1 + (a+b+c)%2, tasks: 20, taskTime: 100 * time.Millisecond}
				w.fails = func(l Launch, _ time.Duration) bool {
					return l.Attempt.Number == 0 && slices.Contains([]int{a, b, c}, l.Attempt.Partition)
				}
				if v := w.run(t, uint64(a)); v.bars > 0 {
					t.Fatalf("errors in the tasks %d, %d and %d led to %+v", a, b, c, v)
				}
			}
		}
	}
}

// Chance can make any executor look bad, so this bounds how often it does.
func TestErrorsAtRandomSeldomBarAnybody(t *testing.T) {
	const runs = 600
	unlucky := 0
	for seed := range uint64(runs) {
		random, rate := rand.New(rand.NewPCG(seed, 3)), []float64{0.02, 0.15, 0.4}[seed%3]
		w := workload{executors: 2 + random.IntN(8), cores: 1 + random.IntN(4), tasks: 300, taskTime: 100 * time.Millisecond}
		w.fails = func(l Launch, _ time.Duration) bool { return l.Attempt.Number < 3 && random.Float64() < rate }
		if w.run(t, seed).bars > 0 {
			unlucky++
		}
	}
	t.Logf("%d of %d runs had a bar", unlucky, runs)
	if unlucky > runs/100 {
		t.Errorf("%d of %d runs had a bar", unlucky, runs)
	}
}

func TestAnOutageBarsNobodyAndLeavesNoExecutorIdle(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 4))
		w := workload{executors: 2 + random.IntN(8), cores: 1 + random.IntN(4), taskTime: 100 * time.Millisecond << (seed % 8)}
		w.tasks = 20 * w.executors * w.cores
		w.fails = func(Launch, time.Duration) bool { return false }
		undisturbed := w.run(t, seed).took

		from := time.Duration(random.Int64N(int64(undisturbed / 2)))
		w.fails = func(_ Launch, since time.Duration) bool { return since >= from && since < from+promisedOutage }
		longestPauses := 5250 * time.Millisecond
		if v := w.run(t, seed); v.bars > 0 || v.took > undisturbed+longestPauses+2*w.taskTime {
			t.Errorf("seed %d: a job that takes %v had %+v", seed, undisturbed, v)
		}
	}
}

// Each task has one retry, which must not go to another bad executor.
func TestALastAttemptKeepsOffSuspects(t *testing.T) {
	for seed := range uint64(20) {
		w := workload{executors: 3, cores: 2, tasks: 40, maxFailures: 2, taskTime: 10 * time.Second}
		w.fails = func(l Launch, _ time.Duration) bool { return l.Executor != "2" }
		if v := w.run(t, seed); !slices.Equal(v.barred, []string{"0", "1"}) {
			t.Errorf("seed %d: got %+v", seed, v)
		}
	}
}

func TestBadExecutorsAreBarred(t *testing.T) {
	for name, c := range map[string]struct {
		workload
		bad             []string
		from            time.Duration
		rate, elsewhere float64
	}{
		"one of two":              {workload: workload{executors: 2, cores: 1, tasks: 20}, bad: []string{"0"}, rate: 1},
		"two of three":            {workload: workload{executors: 3, cores: 2, tasks: 40}, bad: []string{"0", "1"}, rate: 1},
		"more than four attempts": {workload: workload{executors: 20, cores: 2, tasks: 400}, bad: []string{"0", "1", "2", "3", "4"}, rate: 1},
		"one that goes bad":       {workload: workload{executors: 4, cores: 2, tasks: 400}, bad: []string{"0"}, rate: 1, from: 5 * time.Minute},
		"one that fails often":    {workload: workload{executors: 4, cores: 2, tasks: 1000}, bad: []string{"0"}, rate: 0.6},
		"one amid other errors":   {workload: workload{executors: 4, cores: 2, tasks: 400}, bad: []string{"0"}, rate: 1, elsewhere: 0.15},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				random := rand.New(rand.NewPCG(seed, 5))
				c.taskTime = 10 * time.Second
				c.fails = func(l Launch, since time.Duration) bool {
					if slices.Contains(c.bad, l.Executor) && since >= c.from {
						return random.Float64() < c.rate
					}
					return l.Attempt.Number == 0 && random.Float64() < c.elsewhere
				}
				if v := c.run(t, seed); !slices.Equal(v.barred, c.bad) {
					t.Errorf("seed %d: got %+v", seed, v)
				}
			}
		})
	}
}
