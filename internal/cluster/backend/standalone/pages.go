package standalone

import (
	"context"
	"io"
	"net/http"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/manager"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/observe/web"
)

var (
	_ backend.Watched = (*cluster)(nil)
	_ backend.Logged  = (*cluster)(nil)
)

// ShowPages implements backend.Watched. An application that has a token asks for it through the master too.
func (c *cluster) ShowPages(url string, pages http.Handler) {
	c.pages.Serve(web.RequireToken(conf.UIToken.Get(c.config.Settings), pages))
	c.mu.Lock()
	c.site = &api.Site{Url: url, EventLog: c.site.EventLog}
	c.mu.Unlock()
	c.Touch()
}

// Log implements backend.Logged.
func (c *cluster) Log(ctx context.Context, executor string, out io.Writer) error {
	m, err := manager.Standalone(ctx, c.config.Settings)
	if err != nil {
		return err
	}
	defer m.Close()
	return m.Logs(ctx, c.config.ID, executor, false, out)
}
