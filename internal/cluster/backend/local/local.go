// Package local is the backend that runs tasks in the driver's own process.
package local

import (
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/machine"
	"github.com/flint/flint/internal/base/mailbox"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
)

// executorID is Spark's name for the executor inside the driver.
const executorID = "driver"

type local struct {
	engine executor.Engine
	pool   *executor.Pool
	// Orders pass through a goroutine because a release, which removes files, must neither
	// run on the driver's loop nor be overtaken by a launch.
	orders *mailbox.Box[func()]
	obeyed chan struct{}
}

// Start makes the one executor and announces it.
func Start(config backend.Config, newEngine executor.NewEngine) (backend.Backend, error) {
	env := executor.Env{
		Self:     task.Executor{ID: executorID, Host: "localhost", Cores: config.Settings.Master().Cores},
		Settings: config.Settings,
		Memory:   budget(config.Settings, machine.MemoryLimit()),
		Disks:    config.Janitor.Disks(conf.LocalDirs.Get(config.Settings)),
		Driver:   config.Driver.For(executorID),
	}
	engine, err := newEngine(env)
	if err != nil {
		return nil, err
	}
	l := &local{
		engine: engine,
		pool:   executor.NewPool(engine, env, func(r executor.Report) { config.Driver.Heard(executorID, r) }),
		orders: mailbox.New[func()](),
		obeyed: make(chan struct{}),
	}
	go func() {
		defer close(l.obeyed)
		for order := range l.orders.All() {
			order()
		}
	}()
	go l.reportProgress(config.Driver, conf.ProgressInterval.Get(config.Settings))
	config.Driver.ExecutorAdded(env.Self)
	return l, nil
}

func (l *local) reportProgress(to backend.Driver, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-l.obeyed:
			return
		case <-ticker.C:
			if progress := l.engine.Progress(); len(progress) > 0 {
				to.Progressed(progress)
			}
		}
	}
}

// budget lowers the default to four fifths of a small container's limit, since a process may take a quarter more than its budget.
func budget(s *conf.Settings, limit int64) int64 {
	if conf.DriverMemory.IsSet(s) {
		return conf.DriverMemory.Get(s)
	}
	return min(conf.DriverMemory.Get(s), limit/5*4)
}

func (l *local) Launch(_ string, attempt task.Attempt, stage *backend.Stage) {
	l.orders.Put(func() {
		l.pool.AddStage(attempt.Stage, stage.Code)
		l.pool.Launch(attempt, func() []byte { return stage.Input(attempt.Partition) })
	})
}

func (l *local) Kill(_ string, attempt task.ID, reason string) {
	l.orders.Put(func() { l.pool.Kill(attempt, reason) })
}

func (l *local) DropStage(stage int) { l.orders.Put(func() { l.pool.DropStage(stage) }) }

func (l *local) Release(release task.Release) { l.orders.Put(func() { l.engine.Release(release) }) }

// GiveUp has nothing to do: the scheduler never gives up on the driver's own process.
func (l *local) GiveUp(string) {}

// FlushOutput has nothing to do: tasks print straight to the driver's files.
func (l *local) FlushOutput() {}

func (l *local) Close() error {
	l.orders.Close()
	<-l.obeyed
	return l.pool.Close()
}
