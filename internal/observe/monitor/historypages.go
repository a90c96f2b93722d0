package monitor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// listPatience is how long the list of applications waits for logs that are being read for the first time.
const listPatience = time.Second

const (
	noLogs       = "There is no log here yet. Run a program with spark.eventLog.enabled=true, and this folder as spark.eventLog.dir."
	logIsPartial = "These pages show what could be read."
	logCompacted = "Spark has compacted this log, so the jobs and executors that had ended by then are missing."
	logGrows     = "This application is still running."
	logHasNoEnd  = "This log has no end, so what became of the work that it leaves running is unknown."
)

// History serves the logs in a folder.
func History(files vfs.Files, folder string) (http.Handler, error) {
	h := &history{files: files, folder: folder}
	if h.list(); h.fault != nil {
		return nil, h.fault
	}
	find := func(r *http.Request) *Monitor { return h.find(r.Context(), r.PathValue("app")) }
	mux := web.NewMux()
	mux.Handle("GET /{$}", web.Pages(h.listPage))
	routePages(mux, "/history/{app}", find)
	routeAPI(mux, h.apiApplications, find)
	return mux, nil
}

func (h *history) apiApplications(r *http.Request) []apiApplication {
	h.refresh(r.Context())
	rows, _ := h.rows() // the page shows the error
	applications := []apiApplication{}
	for _, row := range rows {
		if row.Start.ID == "" {
			continue
		}
		app := &status.Application{
			ApplicationStarted: row.Start, Latest: row.Latest, Ended: row.End.Time, Outcome: row.End.Outcome, Reason: row.End.Reason,
		}
		applications = append(applications, (&Monitor{app: app, source: &row.Summary}).apiApplication())
	}
	return applications
}

func (h *history) listPage(r *http.Request) *web.Page {
	ctx, cancel := context.WithTimeout(r.Context(), listPatience)
	defer cancel()
	h.refresh(ctx)
	rows, err := h.rows()
	section := web.Section{Table: h.listing(time.Now()).Table(r.URL.Query(), rows)}
	if err != nil {
		section.Alert = "The folder cannot be listed, so this list may be out of date: " + err.Error()
	}
	unread := 0
	for _, row := range rows {
		if !row.Read && row.Unreadable == nil {
			unread++
		}
	}
	if unread > 0 {
		section.Partial = fmt.Sprintf("Still reading %s.", human.Plural(unread, "log"))
	}
	return &web.Page{
		Title: "Applications", Subtitle: conf.RedactText(h.folder), Owner: web.Text("history"), Live: true, Sections: []web.Section{section},
	}
}

func (h *history) listing(now time.Time) web.Listing[logRow] {
	return web.Listing[logRow]{
		ID:    "applications",
		Empty: noLogs,
		State: func(row logRow) string {
			state, _ := row.State(now)
			return state
		},
		Columns: []web.Column[logRow]{
			{Name: "Application", Cell: func(row logRow) web.Cell { return h.nameCell(row, now) }},
			{Name: "State", Cell: func(row logRow) web.Cell { return row.stateCell(now) }},
			{Name: "Started", Cell: func(row logRow) web.Cell { return web.Time(row.Start.Time) }},
			{Name: "Ended", Cell: func(row logRow) web.Cell { return web.Time(row.End.Time) }},
			{Name: "Took", Cell: func(row logRow) web.Cell { return row.durationCell(now) }},
			{Name: "Jobs", Cell: func(row logRow) web.Cell { return web.Count(row.Jobs) }},
			{Name: "ID", Cell: func(row logRow) web.Cell { return web.Cell{Text: row.address, Hint: row.entry.Name()} }},
			{Name: "User", Cell: func(row logRow) web.Cell { return web.Text(row.Start.User) }},
			{Name: "Log size", Cell: func(row logRow) web.Cell { return web.Bytes(row.Size) }},
		},
	}
}

// nameCell has the reason for the state too, since a narrow window shows only the first columns.
func (h *history) nameCell(row logRow, now time.Time) web.Cell {
	_, reason := row.State(now)
	return web.Cell{
		Text: cmp.Or(row.Start.Name, row.address), Link: historyRoot(row.address) + "/",
		Detail: firstLine(strings.ReplaceAll(reason, h.folder+"/", "")),
	}
}

func (row logRow) stateCell(now time.Time) web.Cell {
	state, reason := row.State(now)
	cell := web.State(state)
	cell.Hint = reason
	if state == eventlog.Damaged && row.HasEnd() {
		cell.More = []web.Cell{web.State(row.End.Outcome.String())}
	}
	return cell
}

func (row logRow) durationCell(now time.Time) web.Cell {
	switch {
	case row.Start.Time.IsZero():
		return web.Cell{Text: "–", Value: new(0.0)}
	case row.HasEnd() || row.IsRunning(now):
		return web.Duration(status.Elapsed(row.Start.Time, row.End.Time, now))
	}
	cell := web.Duration(status.Elapsed(row.Start.Time, row.Latest, now))
	cell.Text = "at least " + cell.Text
	return cell
}

// logNotices says, above each of an application's pages, what its log lacks.
func (m *Monitor) logNotices() (notices []web.Section) {
	if err := m.source.Unreadable; err != nil {
		notices = append(notices, web.Section{Title: "This log cannot be read", Note: logIsPartial, Alert: err.Error()})
	}
	if err := m.source.Damage; err != nil {
		notices = append(notices, web.Section{Title: "This log is damaged", Note: logIsPartial, Alert: err.Error()})
	}
	for _, gap := range m.logGaps() {
		if gap == logGrows {
			notices = append(notices, web.Section{Note: gap + " These pages follow its log."})
		} else {
			notices = append(notices, web.Section{Partial: gap})
		}
	}
	return notices
}

func (m *Monitor) logGaps() (gaps []string) {
	if m.source.Compacted {
		gaps = append(gaps, logCompacted)
	}
	switch {
	case m.goesOn():
		gaps = append(gaps, logGrows)
	case !m.source.HasEnd() && m.source.Unreadable == nil && m.source.Damage == nil:
		gaps = append(gaps, logHasNoEnd)
	}
	return gaps
}
