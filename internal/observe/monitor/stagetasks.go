package monitor

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// stageTasks is a stage's tasks at one moment. It shares nothing that events change, so it is read without the lock.
type stageTasks struct {
	all       []*status.Task // those that are remembered, in the order of their launches
	succeeded []*status.Task
	failures  []*status.Task // those that have their texts
	executors map[*status.Executor]executorView

	now, stageStart time.Time
	tally           status.Tally
	partitions      int // of the stage
	unfinished      int // those of them that this attempt has yet to do
	incomplete      bool
	runningState    status.State // what to say of a task that has not ended
}

// executorView is what a stage's page needs of an executor.
type executorView struct {
	id, host string
	slots    int
	cell     web.Cell
	logLink  []web.Cell
}

func (m *Monitor) stageTasks(s *status.Stage) *stageTasks {
	v := &stageTasks{
		executors:    map[*status.Executor]executorView{},
		now:          m.now(),
		stageStart:   s.Started,
		tally:        s.Tally,
		partitions:   s.Tasks,
		unfinished:   s.Missing - s.Progress().Done,
		incomplete:   s.Dropped > 0,
		runningState: m.asserted(status.Running),
	}
	v.all, v.failures = snapshot(s.Attempts), snapshot(s.Failures)
	for _, tasks := range [][]*status.Task{v.all, v.failures} {
		for _, t := range tasks {
			if _, known := v.executors[t.Executor]; !known {
				v.executors[t.Executor] = m.executorView(t.Executor)
			}
		}
	}
	v.succeeded = slices.DeleteFunc(slices.Clone(v.all), func(t *status.Task) bool { return !t.Succeeded() })
	return v
}

func (m *Monitor) executorView(x *status.Executor) executorView {
	return executorView{
		id:      x.ID,
		host:    x.Host,
		slots:   m.app.SlotsOf(x),
		cell:    m.executorCell(x),
		logLink: m.logLink("The log of executor "+x.ID, x),
	}
}

// snapshot copies the tasks that may yet change. The others are most, and are shared.
func snapshot(tasks []*status.Task) []*status.Task {
	tasks = slices.Clone(tasks)
	for i, t := range tasks {
		if !t.Succeeded() {
			tasks[i] = new(*t)
		}
	}
	return tasks
}

func (v *stageTasks) state(t *status.Task) status.State {
	if t.State() == status.Running {
		return v.runningState
	}
	return t.State()
}

// span is the time from a task's launch to its end, which includes any wait in its executor's queue.
func (v *stageTasks) span(t *status.Task) time.Duration {
	return status.Elapsed(t.Launched, t.Ended, v.now)
}

// partial returns note if some tasks are not remembered.
func (v *stageTasks) partial(note string) string {
	if v.incomplete {
		return note
	}
	return ""
}
