// Package driver runs an application: the one event loop around the schedulers, the backend that
// carries out their decisions, and the ways in which it all ends.
//
// The loop alone touches the schedulers. It never blocks and runs no code of the user's: results
// are handled by the goroutine that asked for them, accumulators are merged by a goroutine of
// their own, stages are encoded by the backend, and listeners read from queues.
package driver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/scratch"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/console"
	"github.com/flint/flint/internal/observe/eventbus"
	"github.com/flint/flint/internal/scheduler/dag"
)

// The causes that a job's error wraps when the driver ends it.
var (
	ErrClosed      = errors.New("the context is closed")
	ErrInterrupted = errors.New("the application was interrupted by a signal")
)

// patience is how long the driver waits for a listener or a merge function to catch up before it goes on.
const patience = 2 * time.Second

// Options is what a driver is made from. No function in it is called on the loop.
type Options struct {
	Settings  *conf.Settings
	NewEngine executor.NewEngine
	// EncodeStage is called once for each stage that launches a task. Stages may be encoded at the same time.
	EncodeStage func(*dag.Stage) StageCode
	// MergeAccumulators gets tasks' updates one at a time, in order, before their job's RunJob returns.
	// An error fails the jobs that they belong to.
	MergeAccumulators func(updates []byte) error
	// Broadcast returns a broadcast variable's packed value. Many goroutines call it.
	Broadcast func(id int64) ([]byte, bool)
	// Listeners read the event stream. Unless they stall, they have read all of it when Close returns.
	Listeners []eventbus.Listener
	// Stdout and Stderr get the log and what executor processes print. Nil means the process's own.
	Stdout, Stderr io.Writer
}

// StageCode is a stage as executors get it.
type StageCode struct {
	Code []byte
	// Input gives task.Launch.Input, for each attempt. Many goroutines call it.
	Input func(partition int) []byte
}

// Driver is a running application. Its methods may be called from many goroutines.
type Driver struct {
	id       string
	settings *conf.Settings
	loop     *loop
	backend  backend.Backend
	janitor  scratch.Janitor
	display  *display
	contexts programContexts
	judge    judge

	abortStart context.CancelCauseFunc
	started    chan struct{} // closed once the backend has started, or failed to

	stopOnce sync.Once
	stopErr  error
}

// Start starts an application and waits until its executors have joined.
// ctx bounds that wait, and not the application's life.
func Start(ctx context.Context, options Options) (*Driver, error) {
	if err := refuseInExecutor(); err != nil {
		return nil, err
	}
	settings := options.Settings
	config, warnings, err := schedulerConfig(settings)
	if err != nil {
		return nil, err
	}
	if _, err := appfiles.List(settings); err != nil {
		return nil, err
	}
	terminal := console.NewConsole(cmp.Or[io.Writer](options.Stdout, os.Stdout), cmp.Or[io.Writer](options.Stderr, os.Stderr))
	d := &Driver{id: backend.NewID("app"), settings: settings, display: newDisplay(terminal, settings, options.Listeners)}
	if err := d.display.begin(d.id, config.Tasks.Pools); err != nil {
		d.display.close(verdictOf(err))
		return nil, err
	}
	warnings = append(warnings, settings.UnusedCluster()...)
	for _, warning := range append(settings.Warnings(), warnings...) {
		d.display.log.Warn(warning)
	}
	d.loop = newLoop(config, options, d.display)
	d.loop.judge, d.judge.log = &d.judge, d.display.logOutcome
	d.contexts.start, d.started = ctx, make(chan struct{})
	ctx, d.abortStart = context.WithCancelCause(ctx)
	defer d.abortStart(nil)
	// A backend that waits for its executors has made things already, such as pods.
	if conf.HandleSignals.Get(settings) {
		signals.watch(d)
	}
	err = d.launch(ctx, options.NewEngine, terminal)
	if close(d.started); err != nil {
		d.NoteError(err)
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Driver) launch(ctx context.Context, newEngine executor.NewEngine, terminal *console.Console) error {
	started, err := startBackend(ctx, newEngine, backend.Config{
		ID: d.id, Settings: d.settings, Driver: reports{d.loop}, Janitor: &d.janitor, Warn: d.display.log.Warn,
		Stdout: terminal.Stdout(), Stderr: terminal.Stderr(), OutcomeOf: outcomeOf,
	})
	if err != nil {
		return err
	}
	d.backend = started
	d.judge.reportTo(started)
	d.loop.start(d.backend)
	pages := d.display.serve(controls{d})
	if watched, ok := d.backend.(backend.Watched); ok && pages != nil {
		watched.ShowPages(d.URL(), pages)
	}
	if cluster, ok := d.backend.(backend.Elastic); ok && conf.DynamicAllocation.Get(d.settings) {
		go d.loop.allocate(cluster)
	}
	return nil
}

// CancelGroup cancels the running jobs of a group. Their errors wrap context.Canceled.
func (d *Driver) CancelGroup(group string) {
	d.loop.post(func(now time.Time) { d.loop.control.CancelGroup(now, group, context.Canceled) })
}

// CancelAll cancels the running jobs. Their errors wrap context.Canceled.
func (d *Driver) CancelAll() {
	d.loop.post(func(now time.Time) { d.loop.control.CancelAll(now, context.Canceled) })
}

// Release forgets what no job will use any more, and has the executors remove it before any later task.
// It does not block.
func (d *Driver) Release(release task.Release) {
	d.loop.post(func(now time.Time) {
		d.loop.control.Forget(now, release)
		d.backend.Release(release)
	})
}

// HasWritten reports whether any job has begun to write a shuffle.
func (d *Driver) HasWritten(ctx context.Context, shuffle int) (bool, error) {
	return ask(ctx, d.loop, func(time.Time) bool { return d.loop.control.MapOutputs(shuffle) != nil })
}

// DefaultParallelism is spark.default.parallelism if that is set, and else the application's cores.
func (d *Driver) DefaultParallelism() int {
	if conf.DefaultParallelism.IsSet(d.settings) {
		return conf.DefaultParallelism.Get(d.settings)
	}
	if cluster, ok := d.backend.(backend.Elastic); ok {
		return max(2, cluster.Cores())
	}
	master := d.settings.Master()
	if master.Kind == conf.Local {
		return master.Cores
	}
	return max(2, master.Executors*master.Cores)
}

// Listen gives a listener the events from now on.
func (d *Driver) Listen(listener eventbus.Listener) {
	d.loop.post(func(time.Time) { d.loop.bus.Subscribe(listener, conf.EventQueueCapacity.Get(d.settings)) })
}

// Warn logs a message.
func (d *Driver) Warn(message string) { d.display.log.Warn(message) }

// URL returns that of the pages, if they are served.
func (d *Driver) URL() string {
	if d.display.site == nil {
		return ""
	}
	return d.display.site.URL()
}

// ID returns the application's id.
func (d *Driver) ID() string { return d.id }

// Scratch returns the janitor that removes the application's temporary paths, however it ends.
func (d *Driver) Scratch() *scratch.Janitor { return &d.janitor }

// Close cancels the running jobs, ends the executors and removes the temporary files.
// It may be called more than once.
func (d *Driver) Close() error {
	d.judge.settle(d.verdictAtClose())
	err := d.stop(ErrClosed)
	signals.forget(d)
	return err
}

func (d *Driver) stop(cause error) error {
	d.stopOnce.Do(func() {
		ending := d.judge.settle(verdictOf(cause))
		d.abortStart(cause)
		if <-d.started; d.backend != nil {
			d.loop.stop(cause)
			d.stopErr = d.backend.Close()
		}
		d.stopErr = errors.Join(d.stopErr, d.janitor.Close())
		d.display.close(ending)
	})
	return d.stopErr
}
