package driver

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/observe/console"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/eventbus"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/observe/web"
	"github.com/flint/flint/internal/scheduler/sched"
)

// logPatience is how long the end of an application waits for its event log.
const logPatience = time.Minute

// display is the event stream and its readers.
type display struct {
	settings  *conf.Settings
	terminal  *console.Console
	bus       *eventbus.Bus
	log       *console.Log
	logQueue  *eventbus.Subscription
	progress  *console.Progress
	monitor   *monitor.Monitor
	eventLog  *eventbus.Subscription
	logWriter *eventlog.Writer
	site      *web.Site

	outcomeLogged chan struct{} // of the last call of logOutcome, which the judge makes one at a time
}

func newDisplay(terminal *console.Console, settings *conf.Settings, listeners []eventbus.Listener) *display {
	d := &display{settings: settings, terminal: terminal, bus: new(eventbus.Bus), log: console.NewLog(terminal, settings.LogLevel()), monitor: monitor.New(settings)}
	d.logQueue = d.subscribe(d.log)
	if conf.ShowConsoleProgress.Get(settings) && terminal.Columns() > 0 {
		d.progress = console.NewProgress(terminal, terminal.Columns)
		d.subscribe(d.progress)
	}
	for _, listener := range append(listeners, d.monitor) {
		d.subscribe(listener)
	}
	return d
}

func (d *display) subscribe(listener eventbus.Listener) *eventbus.Subscription {
	return d.bus.Subscribe(listener, conf.EventQueueCapacity.Get(d.settings))
}

// begin opens the pages' port and the event log, and publishes the first event.
func (d *display) begin(id string, pools []sched.Pool) (err error) {
	s := d.settings
	if conf.UIEnabled.Get(s) {
		d.site, err = web.Listen(conf.UIHost.Get(s), conf.UIPort.Get(s), conf.PortRetries.Get(s), conf.UIToken.Get(s))
		if err != nil && (conf.UIHost.IsSet(s) || conf.UIPort.IsSet(s)) {
			return fmt.Errorf("serve the web pages: %w; see %s and %s", err, conf.UIHost.Name(), conf.UIPort.Name())
		} else if err != nil { // nobody asked for them, so the application goes on
			d.log.Inform("the web pages are not served: " + err.Error())
		}
	}
	if conf.EventLogEnabled.Get(s) {
		writer, err := eventlog.Create(vfs.Files{Context: context.Background(), Settings: s}, id, d.log.Warn)
		if err != nil {
			return err
		}
		d.eventLog, d.logWriter = d.subscribe(writer), writer
	}
	started := event.ApplicationStarted{At: event.At{Time: time.Now()}, ID: id, Name: conf.AppName.Get(s), User: os.Getenv("USER")}
	for _, shown := range s.Show(false) {
		started.Settings = append(started.Settings, event.Setting(shown))
	}
	for _, p := range pools {
		mode := map[sched.Mode]string{sched.FIFO: "FIFO", sched.Fair: "FAIR"}[p.Mode]
		started.Pools = append(started.Pools, event.Pool{Name: p.Name, Mode: mode, Weight: p.Weight, MinShare: p.MinShare})
	}
	d.bus.Publish(started)
	return nil
}

// serve returns the pages, or nil if they are not served.
func (d *display) serve(c controls) http.Handler {
	if d.site == nil {
		return nil
	}
	pages := d.monitor.Handler(c.offered())
	d.site.Serve(pages)
	d.log.Inform("the web pages are at " + d.site.URL())
	return pages
}

// settle leaves the terminal to the program, which may print or exit as soon as an action returns.
func (d *display) settle() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	d.logQueue.Flush(ctx)
	if d.progress != nil {
		d.progress.Hide()
	}
}

// logOutcome puts the outcome so far in the event log, behind the events that led to it. It closes the channel when
// it has done so. That is nil if there is no log.
func (d *display) logOutcome(v verdict) <-chan struct{} {
	if d.logWriter == nil {
		return nil
	}
	earlier, logged := d.outcomeLogged, make(chan struct{})
	d.outcomeLogged = logged
	go func() {
		defer close(logged)
		if earlier != nil {
			<-earlier
		}
		d.eventLog.Flush(context.Background())
		d.logWriter.SetOutcome(v.outcome, v.reason)
	}()
	return logged
}

func (d *display) close(ending verdict) {
	if d.progress != nil {
		d.progress.Close()
	}
	if d.site != nil {
		d.site.Close()
	}
	d.bus.Publish(event.ApplicationEnded{At: event.At{Time: time.Now()}, Outcome: ending.outcome, Reason: ending.reason})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if d.bus.Close(ctx); d.eventLog != nil {
		ctx, cancel := context.WithTimeout(context.Background(), logPatience)
		defer cancel()
		if d.eventLog.Flush(ctx); ctx.Err() != nil {
			d.log.Warn("the event log is not whole: its file system is too slow")
		}
	}
	if d.settings.LogLevel() <= slog.LevelWarn {
		// Skew that was foreseen in a job which ended at once is not worth a message of its own.
		minCost := conf.DiagnosisMinCost.Get(d.settings)
		findings := slices.DeleteFunc(d.monitor.Findings(), func(f diagnose.Finding) bool { return f.Cost < minCost })
		diagnose.Print(d.terminal.Stderr(), "flint: ", findings[:min(len(findings), 3)])
	}
}
