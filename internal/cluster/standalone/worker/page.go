package worker

import (
	"fmt"
	"net/http"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/cluster/standalone/tunnel"
	"github.com/flint/flint/internal/observe/web"
)

func (w *Worker) page(r *http.Request) *web.Page {
	v := w.view()
	page := &web.Page{Title: "Worker", Subtitle: v.self.Id, Owner: web.Text("worker"), Identity: v.self.Id, Live: true}
	if v.link.trouble != "" {
		const alert = "This worker has had no master since %s. Its processes go on, and it keeps trying.\n%s"
		page.Sections = []web.Section{{Alert: fmt.Sprintf(alert, web.Time(v.link.since).Text, v.link.trouble)}}
	}
	masterRoot := w.masterRoot(r, v.link)
	summary := web.Section{Facts: w.facts(v, masterRoot)}
	if v.self.Draining {
		const note = "This worker is draining. It takes no new work, and stops when its applications have ended, or else at %s."
		summary.Partial = fmt.Sprintf(note, web.Time(v.drainBy).Text)
	}
	retention := fmt.Sprintf("Logs are kept for the latest %s applications that have ended, for up to %.6g hours.",
		human.Count(conf.RetainedApplications.Get(w.Settings)), conf.LogLifetime.Get(w.Settings).Hours())
	processes := web.Section{Title: "Processes", Note: retention, Table: processTable(w.list(), masterRoot)}
	page.Sections = append(page.Sections, summary, processes)
	return page
}

// masterRoot returns what leads the reader to the master's pages, with no slash at its end, or nothing if no link would.
func (w *Worker) masterRoot(r *http.Request, link masterLink) string {
	switch {
	case tunnel.Carried(r):
		return "/../.." // out of /proxy/ID, and so under whatever prefix the master has
	case api.OnlyLocal(link.webURL, w.Master.Address):
		return ""
	}
	return link.webURL
}

func (w *Worker) facts(v view, masterRoot string) []web.Fact {
	state := web.State(api.WorkerAlive)
	switch {
	case v.link.trouble != "":
		state = web.Cell{Text: "no master", Tone: web.Bad}
	case v.self.Draining:
		state = web.State(api.WorkerDraining)
	case !v.link.joined:
		state = web.State(api.Starting)
	}
	master := web.Text("spark://" + w.Master.Address)
	if masterRoot != "" {
		master.Link = masterRoot + "/"
	} else if v.link.webURL != "" {
		master.Detail = "Its pages are at " + v.link.webURL + ", on its own machine only."
	}
	memory := human.Bytes(v.usedMemory) + " / " + human.Bytes(v.self.Memory)
	return []web.Fact{
		{Label: "State", Cell: state},
		{Label: "Master", Cell: master},
		{Label: "Address", Cell: web.Text(v.self.Address)},
		{Label: "Platform", Cell: web.Text(v.self.Platform)},
		{Label: "Cores in use", Cell: web.Share(v.usedCores, v.self.Cores, fmt.Sprint(v.usedCores, " / ", v.self.Cores))},
		{Label: "Memory in use", Cell: web.Share(v.usedMemory, v.self.Memory, memory)},
	}
}

func processTable(processes []listed, masterRoot string) *web.Table {
	table := web.NewTable("Nothing has run here yet.", "Process", "State", "", "Note", "Cores", "Started", "Ended")
	for _, p := range processes {
		name := web.Cell{Text: fmt.Sprint(p.application, "/", p.ID), Detail: p.name}
		if masterRoot != "" {
			name.Link = masterRoot + api.ApplicationPath(p.application)
		}
		cores := web.Text("–")
		if p.Cores > 0 {
			cores = web.Count(p.Cores)
		}
		output := web.Cell{Text: "Output", Link: api.LogPath(p.application, p.ID)}
		note := web.Text(api.Headline(p.Message))
		table.Add(name, web.State(p.Condition), output, note, cores, web.Time(p.Started), web.Time(p.Ended))
	}
	return table.Browsable("processes")
}
