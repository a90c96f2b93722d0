package driver

import (
	"context"
	"io"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/profile"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/observe/monitor"
)

// controls is what the web pages may ask of the driver.
type controls struct{ *Driver }

func (c controls) offered() monitor.Controls {
	offered := monitor.Controls{Profile: c.profile}
	if conf.UIKillEnabled.Get(c.settings) {
		offered.Kill = c.kill
	}
	if logged, ok := c.backend.(backend.Logged); ok {
		offered.Log = logged.Log
	}
	return offered
}

func (c controls) kill(job int) {
	c.loop.post(func(now time.Time) {
		c.loop.control.CancelJob(now, job, errKilledOnPage)
	})
}

// profile takes the driver's own if address is empty.
func (c controls) profile(ctx context.Context, address, kind string, out io.Writer) error {
	if remote, ok := c.backend.(backend.Profiled); ok && address != "" {
		return remote.Profile(ctx, address, kind, out)
	}
	return profile.Write(ctx, out, kind)
}
