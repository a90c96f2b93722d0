package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/web"
)

// A pageDrawer lays out a page under the monitor's lock. It returns nil for a thing that is not there.
type pageDrawer func(*Monitor, *http.Request) *web.Page

func routePages(mux *http.ServeMux, prefix string, find func(*http.Request) *Monitor) {
	serve := func(path string, draw func(*Monitor, *http.Request) *web.Page) {
		mux.Handle("GET "+prefix+path, web.Pages(func(r *http.Request) *web.Page {
			m := find(r)
			if m == nil {
				return nil
			}
			page := cmp.Or(draw(m, r), web.NotFound())
			return locked(m, func() *web.Page { return m.frame(page) })
		}))
	}
	for path, draw := range map[string]pageDrawer{
		"/{$}":                  (*Monitor).jobsPage,
		"/jobs/{$}":             (*Monitor).jobsPage,
		"/jobs/{job}":           (*Monitor).jobPage,
		"/stages/{$}":           (*Monitor).stagesPage,
		"/diagnosis/{$}":        (*Monitor).diagnosisPage,
		"/executors/{$}":        (*Monitor).executorsPage,
		"/executors/{executor}": (*Monitor).executorPage,
		"/pools/{$}":            (*Monitor).poolsPage,
		"/storage/{$}":          (*Monitor).storagePage,
		"/storage/{rdd}":        (*Monitor).rddPage,
		"/settings/{$}":         (*Monitor).settingsPage,
	} {
		serve(path, func(m *Monitor, r *http.Request) *web.Page {
			return locked(m, func() *web.Page { return draw(m, r) })
		})
	}
	serve("/stages/{stage}/{attempt}", (*Monitor).stagePage) // which holds the lock for only part of its work
}

// frame adds what all of an application's pages have.
func (m *Monitor) frame(page *web.Page) *web.Page {
	page.Identity = m.app.ID
	page.Owner, page.Live = web.Cell{Text: cmp.Or(m.app.Name, "an application"), Hint: m.app.ID}, m.live
	page.Nav = []web.Cell{m.link("Jobs", "/")}
	for _, name := range []string{"Stages", "Diagnosis", "Executors", "Pools", "Storage", "Settings"} {
		page.Nav = append(page.Nav, m.link(name, "/%s/", strings.ToLower(name)))
	}
	var gaps []web.Section
	if !m.live {
		page.Nav = slices.Insert(page.Nav, 0, web.Link("History", "/"))
	}
	if m.source != nil {
		page.Live, gaps = !m.source.HasEnd(), m.logNotices()
	}
	if m.app.Lost > 0 {
		gaps = append(gaps, web.Section{Partial: fmt.Sprintf("%s got lost, so some figures are too low. Raise %s.", human.Plural(m.app.Lost, "event"), conf.EventQueueCapacity.Name())})
	}
	page.Sections = append(gaps, page.Sections...)
	return page
}
