package master

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/observe/web"
)

// applicationPage shows an application with its executors, or a driver with its runs and applications.
func (s *site) applicationPage(r *http.Request) *web.Page {
	cluster := s.snapshot(r.PathValue("id"))
	if len(cluster.Applications) == 0 {
		return nil
	}
	a := cluster.Applications[0]
	summary := a.Summary("")
	kind, processes := "application", "Executors"
	if a.Request.Submission {
		kind, processes = "driver", "Runs"
	}
	page := s.page(cmp.Or(summary.Name, summary.ID), summary.ID)
	page.Actions = slices.Concat(s.linksOf(a), s.killButton(a, "Kill this "+kind))
	page.Sections = []web.Section{{Facts: applicationFacts(a, summary), Note: s.missingLinks(a)}}
	if summary.Message != "" {
		page.Sections = append(page.Sections, reasonSection(summary))
	}
	page.Sections = append(page.Sections, processSection(processes, cluster, summary))
	if a.Request.Submission {
		children := s.snapshot("")
		children.Applications = slices.DeleteFunc(children.Applications, func(child *api.Application) bool {
			return child.Request.Parent != summary.ID
		})
		table := s.applicationTable(children, false)
		table.Empty = "The master knows of none that this driver has started."
		page.Sections = append(page.Sections, web.Section{Title: "Applications", Table: table})
	}
	return page
}

func applicationFacts(a *api.Application, summary api.ApplicationSummary) []web.Fact {
	facts := []web.Fact{
		{Label: "State", Cell: web.State(summary.Condition)},
		{Label: "Submitted", Cell: web.Time(summary.Submitted)},
	}
	add := func(label string, cell web.Cell) { facts = append(facts, web.Fact{Label: label, Cell: cell}) }
	if !a.State.HasEnded() {
		add("Cores", web.Count(summary.Cores))
	} else if !a.EndTimeUnknown {
		add("Ended", web.Time(summary.Ended))
	}
	add("Took", took(summary))
	if summary.ExitStatus != 0 {
		add("Exit status", web.Count(summary.ExitStatus))
	}
	switch {
	case a.Request.Supervise:
		add("Failed runs", web.Count(summary.Failures))
	case summary.Driver != "":
		add("Driver", web.Cell{Text: summary.Driver, Link: api.ApplicationPath(summary.Driver)})
	case !a.Request.Submission:
		add("Driver", web.Cell{Text: "client mode", Detail: "It prints where it was started."})
	}
	if own := a.Site.GetUrl(); own != "" && !a.State.HasEnded() && !api.IsLoopbackURL(own) {
		add("Its own port", web.Cell{Text: own, Link: own})
	}
	return facts
}

// missingLinks says why the page of an application leads neither to its own pages nor to its history.
func (s *site) missingLinks(a *api.Application) string {
	switch {
	case a.Request.Submission || a.Site == nil || len(s.linksOf(a)) > 0:
		return ""
	case !a.State.HasEnded():
		return fmt.Sprintf("It has pages of its own once its first executor has joined, unless %s is false.", conf.UIEnabled.Name())
	case !a.Site.EventLog:
		return fmt.Sprintf("It has no history, because %s was not set.", conf.EventLogEnabled.Name())
	}
	return fmt.Sprintf("It wrote an event log. For a link to its history, start the master with %s.", conf.HistoryServerURL.Name())
}

func reasonSection(a api.ApplicationSummary) web.Section {
	switch {
	case a.Condition == api.Failed:
		return web.Section{Title: "Why it failed", Alert: a.Message}
	case a.Ended.IsZero() && a.Failures > 0:
		return web.Section{Title: "Its last failure", Alert: a.Message}
	case a.Condition == api.Waiting:
		return web.Section{Title: "Why it waits", Note: a.Message}
	case a.Message != a.Headline():
		return web.Section{Title: "How it ended", Alert: a.Message} // its last output needs its line breaks
	case a.Ended.IsZero():
		return web.Section{Title: "What the master knows", Note: a.Message}
	}
	return web.Section{Title: "How it ended", Note: a.Message}
}

// processSection lists the live processes, and then the ended ones from the latest to the first.
func processSection(title string, cluster *api.Cluster, a api.ApplicationSummary) web.Section {
	record := cluster.Applications[0]
	ended := map[int64]api.ProcessSummary{}
	for id, address := range record.Logs {
		// Of an early process, or one from an older master's state, only the place of its log is known.
		ended[id] = api.ProcessSummary{ID: id, Worker: address, Condition: api.Unknown, Message: "how it ended is not recorded"}
	}
	for _, p := range a.EndedProcesses {
		ended[p.ID] = p
	}
	table := web.NewTable("None has been started.", "Id", "State", "", "Note", "Worker", "Cores", "Memory", "Started", "Ended")
	for _, p := range a.Processes {
		delete(ended, p.ID)
		table.Add(processRow(cluster, a.ID, p)...)
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(ended))) {
		table.Add(processRow(cluster, a.ID, ended[id])...)
	}
	section := web.Section{Title: title, Table: table.Browsable("processes")}
	if listed := int64(len(table.Rows)); listed < record.NextProcess {
		section.Partial = fmt.Sprintf("Only %d of its %d processes are listed.", listed, record.NextProcess)
	}
	return section
}

func processRow(cluster *api.Cluster, application string, p api.ProcessSummary) []web.Cell {
	worker := web.Text(p.Worker)
	if slices.ContainsFunc(cluster.Workers, func(w *api.WorkerStatus) bool { return w.Worker.Id == p.Worker }) {
		worker.Link = api.ProxyPath(p.Worker)
	}
	output := web.Cell{Text: "Output", Link: api.LogPath(application, p.ID)}
	return []web.Cell{
		web.Count(p.ID), web.State(p.Condition), output, web.Text(p.Message), worker,
		coresCell(p.Cores), web.Bytes(p.Memory), web.Time(p.Started), web.Time(p.Ended),
	}
}
