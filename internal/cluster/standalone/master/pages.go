package master

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/observe/web"
)

// Pages serves the state of the master at url.
func (m *Master) Pages(url string) http.Handler {
	status := func() *api.Cluster {
		cluster, _ := m.Status(context.Background(), new(api.ID)) // it has no error of its own
		return cluster
	}
	summary := func() api.Summary { return status().Summary() }
	mux := web.NewMux()
	mux.Handle("GET /{$}", web.Pages(func(*http.Request) *web.Page { return page(url, summary()) }))
	mux.HandleFunc("GET /json/", func(w http.ResponseWriter, _ *http.Request) { web.JSON(w, newMasterJSON(url, status(), time.Now())) })
	mux.HandleFunc("/v1/submissions/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Spark's REST submission protocol is not supported: use flint submit, with --status or --kill", http.StatusNotImplemented)
	})
	web.Metrics(mux, "/metrics/master/prometheus/", func(s *web.Samples) { gather(s, summary()) })
	return mux
}

func badge(state string) web.Cell {
	tones := map[string]web.Tone{"ALIVE": web.Good, "FINISHED": web.Good, "RUNNING": web.Busy, "WAITING": web.Wary, "DRAINING": web.Wary, "FAILED": web.Bad, "UNREACHABLE": web.Bad}
	return web.Cell{Text: strings.ToLower(state), Tone: cmp.Or(tones[state], web.Quiet)}
}

func page(url string, cluster api.Summary) *web.Page {
	workers := web.NewTable("No worker has registered. Start one with: flint worker "+url, "Worker", "State", "Cores", "Memory", "Platform")
	for _, w := range cluster.Workers {
		workers.Add(web.Cell{Text: w.ID, Link: w.WebURL}, badge(w.State), web.Share(w.UsedCores, w.Cores, fmt.Sprint(w.UsedCores, " / ", w.Cores)),
			web.Share(w.UsedMemory, w.Memory, human.Bytes(w.UsedMemory)+" / "+human.Bytes(w.Memory)), web.Text(w.Platform))
	}
	return &web.Page{Title: "Cluster", Subtitle: url, Owner: web.Text("master"), Live: true, Sections: []web.Section{
		{Title: "Workers", Table: workers},
		{Title: "Applications", Table: applications(cluster.Applications, "None has been submitted. Try: flint submit --master "+url+" PROGRAM")},
		{Title: "Drivers", Table: applications(cluster.Drivers, "None has been submitted with --deploy-mode cluster.")},
	}}
}

func applications(all []api.ApplicationSummary, empty string) *web.Table {
	table := web.NewTable(empty, "Id", "Name", "State", "Cores", "Submitted", "Took", "Note")
	for _, a := range slices.Backward(all) {
		table.Add(web.Text(a.ID), web.Text(a.Name), badge(a.State), web.Count(a.Cores), web.Time(a.Submitted), web.Duration(cmp.Or(a.Ended, time.Now()).Sub(a.Submitted)), web.Text(a.Headline()))
	}
	return table
}

func gather(s *web.Samples, cluster api.Summary) {
	var total api.WorkerSummary
	workers, apps := map[string]float64{}, map[string]float64{}
	for _, w := range cluster.Workers {
		workers[w.State]++
		total.Cores, total.UsedCores, total.Memory, total.UsedMemory = total.Cores+w.Cores, total.UsedCores+w.UsedCores, total.Memory+w.Memory, total.UsedMemory+w.UsedMemory
	}
	for _, a := range cluster.Applications {
		apps[a.State]++
	}
	for _, state := range []string{"ALIVE", "DRAINING", "UNREACHABLE"} {
		s.Gauge("flint_master_workers", "Registered workers.", workers[state], "state", state)
	}
	for _, state := range []string{"WAITING", "RUNNING", "FINISHED", "FAILED", "KILLED"} {
		s.Gauge("flint_master_applications", "Applications that the master remembers.", apps[state], "state", state)
	}
	s.Gauge("flint_master_cores", "Cores of all workers.", float64(total.Cores))
	s.Gauge("flint_master_cores_used", "Cores that have been granted.", float64(total.UsedCores))
	s.Gauge("flint_master_memory_bytes", "Memory of all workers.", float64(total.Memory))
	s.Gauge("flint_master_memory_used_bytes", "Memory that has been granted.", float64(total.UsedMemory))
}
