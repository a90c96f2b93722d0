package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/diagnose"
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
		if m.damage != nil {
			gaps = append(gaps, web.Section{Title: "This log is damaged", Note: "These pages show what could be read.", Alert: m.damage.Error()})
		} else if m.app.Ended.IsZero() {
			gaps = append(gaps, web.Section{Note: "This log has no end: its application is still running, or has crashed."})
		}
	}
	if m.app.Lost > 0 {
		gaps = append(gaps, web.Section{Partial: fmt.Sprintf("%s got lost, so some figures are too low. Raise %s.", human.Plural(m.app.Lost, "event"), conf.EventQueueCapacity.Name())})
	}
	page.Sections = append(gaps, page.Sections...)
	return page
}

// findings gives a section of those that keep accepts, or none.
func (m *Monitor) findings(keep func(diagnose.Finding) bool) []web.Section {
	s := web.Section{Title: "Diagnosis"}
	for _, f := range m.doctor.Findings() {
		if keep(f) {
			s.Findings = append(s.Findings, web.Finding{Headline: m.link(f.Headline(), "/stages/%d/%d", f.Stage, f.Attempt), Evidence: f.Evidence, Fix: f.Fix})
		}
	}
	if s.Findings == nil {
		return nil
	}
	return []web.Section{s}
}

func all(diagnose.Finding) bool { return true }

func (m *Monitor) diagnosisPage(*http.Request) *web.Page {
	page := &web.Page{Title: "Diagnosis", Subtitle: "Each stage is examined as it ends. Costs are estimates.", Sections: m.findings(all)}
	if page.Sections == nil {
		page.Sections = []web.Section{{Note: "Nothing stands out: no skew, slow executor, wasted speculation, poor partition count, spilling, wait for locality or repeated work."}}
	}
	page.Sections[0].Title = ""
	if len(m.app.Warnings) > 0 {
		warnings := web.Section{Title: "Warnings", Alert: strings.Join(m.app.Warnings, "\n")}
		if n := m.app.Forgotten.Warnings; n > 0 {
			warnings.Partial = earlierWarnings(n)
		}
		page.Sections = append(page.Sections, warnings)
	}
	return page
}
