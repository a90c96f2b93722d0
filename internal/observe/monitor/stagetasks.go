package monitor

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// stageTasks is a stage's tasks at one moment. It shares nothing that events change, so it is read without the lock.
type stageTasks struct {
	all               []*status.Task // those that are remembered, in the order of their launches
	succeeded, others []*status.Task // the two parts of all
	failures          []*status.Task // those that have their texts
	executors         map[*status.Executor]executorView

	now, stageStart time.Time
	tally           status.Tally
	partitions      int // of the stage
	unfinished      int // those of them that this attempt has yet to do
	incomplete      bool
	largestInput    status.Forecast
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
		largestInput: m.app.LargestInput(s),
		runningState: m.asserted(status.Running),
	}
	v.all = make([]*status.Task, 0, len(s.Attempts))
	v.succeeded = make([]*status.Task, 0, len(s.Attempts))
	for _, t := range s.Attempts {
		m.noteExecutor(v, t.Executor)
		if t.Succeeded() { // as most have; such a task never changes, and so needs no copy
			v.succeeded = append(v.succeeded, t)
		} else {
			t = new(*t)
			v.others = append(v.others, t)
		}
		v.all = append(v.all, t)
	}
	for _, t := range s.Failures {
		m.noteExecutor(v, t.Executor)
		v.failures = append(v.failures, new(*t))
	}
	return v
}

func (m *Monitor) noteExecutor(v *stageTasks, x *status.Executor) {
	if _, known := v.executors[x]; known {
		return
	}
	v.executors[x] = executorView{
		id:      x.ID,
		host:    x.Host,
		slots:   m.app.SlotsOf(x),
		cell:    m.executorCell(x),
		logLink: m.logLink("The log of executor "+x.ID, x),
	}
}

// hasAny tells whether some task has more than zero of a metric. The totals answer for most of them.
func (v *stageTasks) hasAny(of func(*status.Task) int64) bool {
	isPositive := func(t *status.Task) bool { return of(t) > 0 }
	return isPositive(&status.Task{Metrics: v.tally.Metrics}) || slices.ContainsFunc(v.others, isPositive)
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
