package driver

import (
	"slices"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/mailbox"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/eventbus"
	"github.com/flint/flint/internal/scheduler/control"
	"github.com/flint/flint/internal/scheduler/dag"
)

// input is something that happened. It runs on the loop.
type input func(now time.Time)

// loop owns the schedulers. Other goroutines only post inputs to it.
type loop struct {
	inbox   *mailbox.Box[input]
	stopped chan struct{}
	options Options
	merger  *merger
	judge   *judge

	control *control.Control
	backend backend.Backend
	bus     *eventbus.Bus
	jobs    map[int]*run
	stages  map[int]*backend.Stage
	ledgers ledgers
	failure error // why no job can run any more

	heartbeatTimeout time.Duration
	lastTurn         time.Time
}

func newLoop(config control.Config, options Options, display *display) *loop {
	return &loop{
		inbox: mailbox.New[input](), stopped: make(chan struct{}), options: options,
		merger:  newMerger(options.MergeAccumulators),
		control: control.New(config), bus: display.bus,
		jobs: map[int]*run{}, stages: map[int]*backend.Stage{}, ledgers: ledgers{},
		heartbeatTimeout: config.Tasks.HeartbeatTimeout,
	}
}

// post queues an input. It reports false if the loop has stopped; otherwise the input will run.
func (l *loop) post(in input) bool { return l.inbox.Put(in) }

func (l *loop) start(b backend.Backend) {
	l.backend, l.lastTurn = b, time.Now()
	go l.merger.run()
	go l.run()
}

// stop ends the running jobs with cause, and then the loop.
func (l *loop) stop(cause error) {
	l.post(func(now time.Time) { l.abort(now, cause) })
	l.inbox.Close()
	<-l.stopped
	l.merger.stop()
}

func (l *loop) abort(now time.Time, cause error) {
	if l.failure == nil {
		l.failure = cause
		l.control.CancelAll(now, cause)
	}
}

// run gives the schedulers all that is waiting before it asks for decisions, so a busy loop
// does more in each turn instead of falling behind.
func (l *loop) run() {
	defer close(l.stopped)
	defer l.ledgers.close()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-l.inbox.Wake():
		case <-timer.C:
		}
		inputs, open := l.inbox.Take()
		now := time.Now()
		l.excusePause(now)
		for _, in := range inputs {
			in(now)
		}
		clear(inputs)
		if deadline, ok := l.control.Deadline(); ok && !deadline.After(now) {
			l.control.Tick(now)
		}
		l.carryOut(now, l.control.Ready())
		if !open {
			return
		}
		l.setAlarm(timer)
	}
}

func (l *loop) setAlarm(timer *time.Timer) {
	deadline, ok := l.control.Deadline()
	if !ok {
		timer.Stop()
		return
	}
	wait := time.Until(deadline)
	if l.heartbeatTimeout > 0 {
		wait = min(wait, l.heartbeatTimeout/4) // so that excusePause can tell a pause from a wait
	}
	timer.Reset(wait)
}

// excusePause keeps the driver's own pause, as after Ctrl-Z, from counting as its executors' silence.
func (l *loop) excusePause(now time.Time) {
	if l.heartbeatTimeout > 0 && now.Sub(l.lastTurn) > l.heartbeatTimeout/2 {
		for _, executor := range l.control.Executors() {
			l.control.Heartbeat(now, executor.ID)
		}
	}
	l.lastTurn = now
}

func (l *loop) carryOut(now time.Time, ready control.Ready) {
	l.ledgers.follow(ready, l.jobs)
	for _, loss := range ready.GiveUp {
		l.backend.GiveUp(loss.Executor)
	}
	for _, kill := range ready.Kills {
		l.backend.Kill(kill.Executor, kill.Attempt, kill.Reason)
	}
	if len(ready.StaleRDDs) > 0 {
		l.backend.Release(task.Release{RDDs: slices.Clone(ready.StaleRDDs)})
	}
	for _, launch := range ready.Launches {
		l.backend.Launch(launch.Executor, launch.Attempt, l.stage(launch.Stage))
		// A task that crashes its process could not report its start, and would be retried for ever.
		l.control.TaskStarted(now, launch.Attempt.ID)
	}
	for _, stage := range ready.DroppedStages {
		delete(l.stages, stage)
		l.backend.DropStage(stage)
	}
	l.bus.Publish(ready.Events...) // before the jobs' ends, so that an action can wait for its log
	for _, update := range ready.Updates {
		runs := make([]*run, len(update.Jobs))
		for i, id := range update.Jobs {
			runs[i] = l.jobs[id]
		}
		l.merger.merge(update.Accumulators, runs)
	}
	for _, result := range ready.Results {
		l.jobs[result.Job].deliver(result)
	}
	for _, end := range ready.Ended {
		run := l.jobs[end.Job]
		delete(l.jobs, end.Job)
		l.merger.then(func() { run.finish(end) })
	}
}

// stage returns a stage's code, which the backend encodes when it first needs it.
func (l *loop) stage(stage *dag.Stage) *backend.Stage {
	if known := l.stages[stage.ID]; known != nil {
		return known
	}
	encoded := sync.OnceValue(func() StageCode { return l.options.EncodeStage(stage) })
	l.stages[stage.ID] = &backend.Stage{
		Code:  func() []byte { return encoded().Code },
		Input: func(partition int) []byte { return encoded().Input(partition) },
	}
	return l.stages[stage.ID]
}
