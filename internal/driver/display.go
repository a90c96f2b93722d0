package driver

import (
	"context"

	"github.com/flint/flint/internal/conf"
	"github.com/flint/flint/internal/eventbus"
	"github.com/flint/flint/internal/ui"
)

// display is the event stream and its readers.
type display struct {
	bus      *eventbus.Bus
	log      *ui.Log
	logQueue *eventbus.Subscription
	progress *ui.Progress
}

func newDisplay(console *ui.Console, settings *conf.Settings, listeners []eventbus.Listener) display {
	capacity := conf.EventQueueCapacity.Get(settings)
	d := display{bus: new(eventbus.Bus), log: ui.NewLog(console, settings.LogLevel())}
	d.logQueue = d.bus.Subscribe(d.log, capacity)
	if conf.ShowConsoleProgress.Get(settings) && console.Columns() > 0 {
		d.progress = ui.NewProgress(console, console.Columns)
		d.bus.Subscribe(d.progress, capacity)
	}
	for _, listener := range listeners {
		d.bus.Subscribe(listener, capacity)
	}
	return d
}

// settle leaves the terminal to the program, which may print or exit as soon as an action returns.
func (d display) settle() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	d.logQueue.Flush(ctx)
	if d.progress != nil {
		d.progress.Hide()
	}
}

func (d display) close() {
	if d.progress != nil {
		d.progress.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	d.bus.Close(ctx)
}
