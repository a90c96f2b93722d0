package control

import (
	"fmt"
	"testing"
	"time"

	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/dag"
)

// BenchmarkOneStage times the whole life of each task, with a Ready after every end.
func BenchmarkOneStage(b *testing.B) {
	for _, located := range []bool{false, true} {
		for _, executors := range []int{10, 1000} {
			for _, tasks := range []int{100_000, 1_000_000} {
				b.Run(fmt.Sprintf("located=%v/executors=%d/tasks=%d", located, executors, tasks), func(b *testing.B) {
					for b.Loop() {
						runStage(b, executors, tasks, located)
					}
					b.ReportMetric(float64(b.N*tasks)/b.Elapsed().Seconds(), "tasks/s")
				})
			}
		}
	}
}

func runStage(b *testing.B, executors, tasks int, located bool) {
	c, now, places := New(DefaultConfig()), time.Unix(0, 0), make([]lineage.Location, executors)
	for i := range places {
		places[i].Host = fmt.Sprint(i)
		c.ExecutorAdded(now, task.Executor{ID: places[i].Host, Host: places[i].Host, Cores: 4})
	}
	rdd := &lineage.RDD{Partitions: tasks}
	if located {
		rdd.Preferred = func(p int) []lineage.Location { return places[p%executors:][:1] }
	}
	c.Submit(now, dag.Job{RDD: rdd, Partitions: upTo(tasks)})
	for launched, next := 0, task.ID(0); ; next++ {
		ready := c.Ready()
		if launched += len(ready.Launches); len(ready.Ended) > 0 {
			return
		}
		if int(next) == launched {
			b.Fatal("nothing runs")
		}
		c.TaskEnded(now, next, task.Outcome{})
	}
}

// BenchmarkAnOutage times a stage in which every task fails, so that each offer of a slot meets many failed tasks.
func BenchmarkAnOutage(b *testing.B) {
	for _, tasks := range []int{5_000, 20_000} {
		b.Run(fmt.Sprint("tasks=", tasks), func(b *testing.B) {
			w := workload{executors: 100, cores: 4, tasks: tasks, taskTime: 10 * time.Second}
			w.fails = func(_ Launch, since time.Duration) bool { return since < promisedOutage }
			for b.Loop() {
				w.run(b, 0)
			}
		})
	}
}
