package master

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/observe/web"
)

// page returns one with no sections.
func (s *site) page(title, subtitle string) *web.Page {
	return &web.Page{Title: title, Subtitle: subtitle, Owner: web.Link("master", "/"), Identity: s.url, Live: true}
}

func (s *site) clusterPage(*http.Request) *web.Page {
	snapshot := s.snapshot("")
	cluster := snapshot.Summary()
	applications := web.Section{Title: "Applications", Table: s.applicationTable(snapshot, false)}
	if s.hasForgotten(snapshot) {
		applications.Partial = fmt.Sprintf("Of the applications and drivers that have ended, only the latest %s are kept (%s).",
			human.Count(conf.RetainedApplications.Get(s.settings)), conf.RetainedApplications.Name())
	}
	page := s.page("Cluster", s.url)
	if s.historyURL != "" {
		page.Actions = []web.Cell{{Text: "History server", Link: s.historyURL + "/"}}
	}
	if trouble := workerTrouble(cluster.Workers); trouble != "" {
		page.Sections = []web.Section{{Alert: trouble}}
	}
	page.Sections = append(page.Sections,
		web.Section{Facts: clusterFacts(cluster)},
		web.Section{Title: "Workers", Table: s.workerTable(slices.Concat(cluster.Workers, cluster.StoppedWorkers))},
		applications,
		web.Section{Title: "Drivers", Table: s.applicationTable(snapshot, true)},
	)
	return page
}

// hasForgotten reports whether the list of ended applications is full.
func (s *site) hasForgotten(cluster *api.Cluster) bool {
	ended := 0
	for _, a := range cluster.Applications {
		if a.State.HasEnded() {
			ended++
		}
	}
	return ended >= conf.RetainedApplications.Get(s.settings)
}

func clusterFacts(cluster api.Summary) []web.Fact {
	alive := 0
	for _, w := range cluster.Workers {
		if w.State == api.WorkerAlive {
			alive++
		}
	}
	conditions := map[api.Condition]int{}
	for _, a := range cluster.Applications {
		conditions[a.Condition]++
	}
	total := capacity(cluster.Workers)
	return []web.Fact{
		{Label: "Workers alive", Cell: web.Count(alive)},
		{Label: "Cores in use", Cell: coresInUse(total)},
		{Label: "Memory in use", Cell: memoryInUse(total)},
		{Label: "Applications running", Cell: web.Count(conditions[api.Running])},
		{Label: "Applications waiting", Cell: web.Count(conditions[api.Waiting])},
	}
}

func coresInUse(w api.WorkerSummary) web.Cell {
	return web.Share(w.UsedCores, w.Cores, fmt.Sprint(w.UsedCores, " / ", w.Cores))
}

func memoryInUse(w api.WorkerSummary) web.Cell {
	return web.Share(w.UsedMemory, w.Memory, human.Bytes(w.UsedMemory)+" / "+human.Bytes(w.Memory))
}

// workerTrouble names the workers that do not answer, and those that were lost from a host that has none alive.
func workerTrouble(workers []api.WorkerSummary) string {
	served := map[string]bool{}
	for _, w := range workers {
		if w.State == api.WorkerAlive {
			served[api.Host(w.Address)] = true
		}
	}
	var lines []string
	for _, w := range workers {
		switch {
		case w.State == api.WorkerUnreachable:
			lines = append(lines, fmt.Sprintf("The worker at %s is out of reach.", w.Address))
		case w.State == api.WorkerLost && !served[api.Host(w.Address)]:
			lines = append(lines, fmt.Sprintf("The worker at %s was lost at %s: %s.", w.Address, web.Time(w.Ended).Text, w.Message))
		}
	}
	const shown = 5
	if len(lines) > shown {
		lines = append(lines[:shown], fmt.Sprintf("The table has %d more.", len(lines)-shown))
	}
	return strings.Join(lines, "\n")
}

func (s *site) workerTable(workers []api.WorkerSummary) *web.Table {
	empty := "No worker has registered. Start one with: flint worker " + s.url
	table := web.NewTable(empty, "Worker", "State", "Note", "Cores", "Memory", "Platform")
	for _, w := range workers {
		name, cores, memory := web.Text(w.ID), web.Text("–"), web.Text("–")
		if w.Ended.IsZero() {
			name.Link = api.ProxyPath(w.ID)
			cores, memory = coresInUse(w), memoryInUse(w)
		}
		table.Add(name, web.State(w.State), workerNote(w), cores, memory, web.Text(w.Platform))
	}
	return table.Browsable("workers")
}

func workerNote(w api.WorkerSummary) web.Cell {
	note := web.Text(w.Message)
	var times []string
	if !w.Ended.IsZero() {
		times = append(times, strings.ToLower(w.State)+" at "+web.Time(w.Ended).Text)
	}
	if (w.State == api.WorkerLost || w.State == api.WorkerUnreachable) && !w.LastHeard.IsZero() {
		times = append(times, "last heard at "+web.Time(w.LastHeard).Text)
	}
	note.Detail = strings.Join(times, "; ")
	return note
}

// applicationTable lists the applications or else the drivers: those that have not ended first, and the latest first.
func (s *site) applicationTable(cluster *api.Cluster, drivers bool) *web.Table {
	id, empty := "applications", "None has been submitted. Try: flint submit --master "+s.url+" PROGRAM"
	if drivers {
		id, empty = "drivers", "None has been submitted with --deploy-mode cluster."
	}
	table := web.NewTable(empty, "Id", "State", "Note", "Cores", "Submitted", "Took", "")
	for _, ended := range []bool{false, true} {
		for _, a := range slices.Backward(cluster.Applications) {
			if a.Request.Submission == drivers && a.State.HasEnded() == ended {
				table.Add(s.applicationRow(a)...)
			}
		}
	}
	return table.Browsable(id)
}

func (s *site) applicationRow(a *api.Application) []web.Cell {
	summary := a.Summary("")
	name := web.Cell{Text: summary.ID, Link: api.ApplicationPath(summary.ID), Detail: summary.Name}
	actions := web.Cell{More: slices.Concat(s.linksOf(a), s.killButton(a, "Kill"))}
	return []web.Cell{
		name, web.State(summary.Condition), web.Text(summary.Headline()), coresCell(summary.Cores),
		web.Time(summary.Submitted), took(summary), actions,
	}
}

// coresCell shows a dash for none, which is also what is recorded when the number is no longer known.
func coresCell(cores int64) web.Cell {
	cell := web.Count(cores)
	if cores == 0 {
		cell.Text = "–"
	}
	return cell
}

func took(a api.ApplicationSummary) web.Cell {
	if a.EndTimeUnknown {
		return web.Cell{Text: "unknown", Hint: "The master did not learn when it ended."}
	}
	return web.Duration(cmp.Or(a.Ended, time.Now()).Sub(a.Submitted))
}

// linksOf leads to an application's own pages and its history, or to the output of a driver's latest run.
func (s *site) linksOf(a *api.Application) (links []web.Cell) {
	id := a.Request.Id
	if a.Request.Submission && a.NextProcess > 0 {
		links = append(links, web.Cell{Text: "Output", Link: api.LogPath(id, a.NextProcess-1)})
	}
	if !a.State.HasEnded() && a.Site.GetUrl() != "" {
		links = append(links, web.Cell{Text: "Pages", Link: api.ProxyPath(id)})
	}
	if (a.State.HasEnded() || a.Unreachable) && s.historyURL != "" && a.Site.GetEventLog() {
		links = append(links, web.Cell{Text: "History", Link: s.historyURL + "/history/" + id + "/"})
	}
	return links
}

// killButton returns one, or none if it could do nothing.
func (s *site) killButton(a *api.Application, label string) []web.Cell {
	if !s.mayKill || a.State.HasEnded() {
		return nil
	}
	question := fmt.Sprintf("Kill %s (%s)?", a.Request.Id, a.Request.Name)
	if a.Request.Supervise {
		question += " It will not be restarted."
	}
	return []web.Cell{web.Button(label, question, "%s/kill", api.ApplicationPath(a.Request.Id))}
}
