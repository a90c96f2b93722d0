// Package plan turns the RDDs that a program declares into a lineage, and runs its actions' jobs.
// It works on the driver, and knows no type of record.
package plan

import (
	"sync/atomic"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/driver"
	"github.com/flint/flint/internal/scheduler/adaptive"
)

// App is a running application, as its plans see it.
type App struct {
	Settings *conf.Settings
	Driver   *driver.Driver

	publicError    func(error) error
	adaptive       adaptive.Config
	rdds, shuffles counter
	cleaner        cleaner
}

// NewApp returns an application with no RDDs yet. publicError turns a job's error into what the program gets.
func NewApp(settings *conf.Settings, d *driver.Driver, publicError func(error) error) *App {
	return &App{
		Settings: settings, Driver: d, publicError: publicError, adaptive: adaptiveConfig(settings),
		cleaner: cleaner{driver: d, interval: conf.CleanerInterval.Get(settings)},
	}
}

// noteError allows for the nil App of an RDD that was declared wrongly.
func (a *App) noteError(err error) {
	if a != nil && a.Driver != nil {
		a.Driver.NoteError(err)
	}
}

// counter gives out ids from 0.
type counter struct{ taken atomic.Int64 }

func (c *counter) next() int { return int(c.taken.Add(1) - 1) }
