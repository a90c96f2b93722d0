package monitor

import (
	"net/http"
	"slices"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/observe/web"
)

// setting is a row of the page of settings.
type setting struct {
	event.Setting
	state string // "set" or "default"
}

var settingListing = web.Listing[setting]{
	ID:    "settings",
	Empty: noSettings,
	Size:  1000,
	State: func(s setting) string { return s.state },
	Columns: []web.Column[setting]{
		{Name: "Key", Cell: func(s setting) web.Cell { return web.Text(s.Key) }},
		{Name: "Value", Cell: func(s setting) web.Cell { return web.Text(s.Value) }},
		{Name: "From", Cell: func(s setting) web.Cell { return web.Text(s.Origin) }},
	},
}

func (m *Monitor) settingsPage(r *http.Request) *web.Page {
	var rows []setting
	isSet := map[string]bool{}
	for _, s := range m.app.Settings {
		s.Value = conf.Redact(s.Key, s.Value)
		rows = append(rows, setting{s, "set"})
		isSet[s.Key] = true
	}
	// Only Flint records origins, and its defaults say nothing of an application of Spark's.
	isFlints := m.live || slices.ContainsFunc(m.app.Settings, func(s event.Setting) bool { return s.Origin != "" })
	section := web.Section{Partial: defaultsUnknown}
	if isFlints {
		section.Partial = defaultsOfThisTool
		for _, s := range conf.Trust(nil).Show(true) {
			if !isSet[s.Key] {
				rows = append(rows, setting{event.Setting(s), "default"})
			}
		}
	}
	if m.live {
		section.Partial = ""
	}
	section.Table = settingListing.Table(r.URL.Query(), rows)
	return &web.Page{Title: "Settings", Sections: []web.Section{section}}
}
