// Package monitor shows an application, live or from its log: as pages, through Spark's REST API and as metrics.
package monitor

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/flint/flint/internal/conf"
	"github.com/flint/flint/internal/diagnose"
	"github.com/flint/flint/internal/event"
	"github.com/flint/flint/internal/status"
	"github.com/flint/flint/internal/web"
)

// Monitor is a listener. Answers are made under its lock and sent outside it, so no browser can hold up events.
type Monitor struct {
	mu     sync.Mutex
	app    *status.Application
	doctor *diagnose.Doctor

	controls Controls
	live     bool
	root     string // of its pages' paths
	damage   error  // of its log
}

// Controls is what the pages of a running application may do. Any may be nil.
type Controls struct {
	Kill    func(job int)
	Profile func(ctx context.Context, address, kind string, out io.Writer) error
	Log     func(ctx context.Context, executor string, out io.Writer) error
}

// New returns one that has seen no event.
func New(s *conf.Settings) *Monitor {
	app := status.New(status.Limits{
		Jobs: conf.RetainedJobs.Get(s), Stages: conf.RetainedStages.Get(s), Tasks: conf.RetainedTasks.Get(s), DeadExecutors: conf.RetainedDeadExecutors.Get(s),
	})
	return &Monitor{app: app, doctor: diagnose.New(app, conf.DiagnosisMinCost.Get(s))}
}

// OnEvent implements eventbus.Listener.
func (m *Monitor) OnEvent(e event.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.app.Apply(e)
}

// OnLost implements eventbus.Listener.
func (m *Monitor) OnLost(count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.app.Lost += count
}

// Findings returns the diagnosis so far.
func (m *Monitor) Findings() []diagnose.Finding { return locked(m, m.doctor.Findings) }

func locked[T any](m *Monitor, read func() T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return read()
}

func (m *Monitor) now() time.Time {
	if m.live {
		return time.Now()
	}
	return m.app.Latest
}

// Handler serves a running application.
func (m *Monitor) Handler(controls Controls) http.Handler {
	m.controls, m.live = controls, true
	// Most applications end without a visit, and need not pay for the routes.
	routes := sync.OnceValue(func() http.Handler {
		mux := web.NewMux()
		routePages(mux, "", func(*http.Request) *Monitor { return m })
		routeAPI(mux, func(*http.Request) []apiApplication { return []apiApplication{locked(m, m.apiApplication)} }, func(r *http.Request) *Monitor {
			if r.PathValue("app") != locked(m, func() string { return m.app.ID }) {
				return nil
			}
			return m
		})
		web.Metrics(mux, "/metrics/prometheus/", m.gather)
		mux.HandleFunc("POST /jobs/{job}/kill", m.kill)
		mux.HandleFunc("GET /executors/{executor}/log", m.log)
		mux.HandleFunc("GET /executors/{executor}/profile/{kind}", m.profile)
		return mux
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routes().ServeHTTP(w, r) })
}

// number returns a part of the path, or -2 if that is no id.
func number(r *http.Request, name string) int {
	if n, err := strconv.Atoi(r.PathValue(name)); err == nil && n >= 0 {
		return n
	}
	return -2
}

func (m *Monitor) kill(w http.ResponseWriter, r *http.Request) {
	if m.controls.Kill == nil {
		http.Error(w, conf.UIKillEnabled.Name()+" is false", http.StatusForbidden)
		return
	}
	m.controls.Kill(number(r, "job"))
	w.WriteHeader(http.StatusAccepted)
}

func (m *Monitor) log(w http.ResponseWriter, r *http.Request) {
	if m.controls.Log == nil {
		http.Error(w, "these executors print to the driver's own output", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := m.controls.Log(r.Context(), r.PathValue("executor"), w); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func (m *Monitor) profile(w http.ResponseWriter, r *http.Request) {
	id, kind := r.PathValue("executor"), r.PathValue("kind")
	address := locked(m, func() *string {
		if x := m.app.Executor(id); x != nil && x.Removed.IsZero() {
			return new(x.Address)
		} else if id == "driver" {
			return new("")
		}
		return nil
	})
	if address == nil || m.controls.Profile == nil {
		http.Error(w, "no such executor is alive", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment; filename="+url.QueryEscape(id+"-"+kind+".pprof"))
	if err := m.controls.Profile(r.Context(), *address, kind, w); err != nil {
		w.Header().Del("Content-Disposition")
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func (m *Monitor) gather(s *web.Samples) {
	m.mu.Lock()
	defer m.mu.Unlock()
	app, t := m.app, &m.app.Metrics
	running := 0
	for _, j := range app.Jobs {
		if j.State == status.Running {
			running++
		}
	}
	s.Gauge("flint_application_info", "The application's id and name.", 1, "id", app.ID, "name", app.Name)
	s.Gauge("flint_jobs_running", "Jobs that are running.", float64(running))
	for _, state := range []status.State{status.Succeeded, status.Failed} {
		s.Counter("flint_jobs_total", "Jobs that have ended.", float64(app.JobsEnded[state]), "state", string(state))
	}
	s.Gauge("flint_slots", "Tasks that can run at a time.", float64(app.Slots()))
	s.Counter("flint_events_lost_total", "Events that these metrics missed.", float64(app.Lost))
	s.Counter("flint_task_run_seconds_total", "Time that tasks ran.", t.RunTime.Seconds())
	s.Counter("flint_task_gc_seconds_total", "Time that tasks lost to the collector.", t.GCTime.Seconds())
	s.Counter("flint_task_fetch_wait_seconds_total", "Time that tasks waited for shuffle blocks.", t.FetchWait.Seconds())
	s.Counter("flint_spilled_bytes_total", "Bytes spilled to disk.", float64(t.SpilledBytes))
	for i, flow := range []string{"input", "output", "shuffle_read", "shuffle_write"} {
		s.Counter("flint_bytes_total", "Bytes that tasks moved.", float64([]int64{t.InputBytes, t.OutputBytes, t.ShuffleReadBytes, t.ShuffleWriteBytes}[i]), "flow", flow)
		s.Counter("flint_records_total", "Records that tasks moved.", float64([]int64{t.InputRecords, t.OutputRecords, t.ShuffleReadRecords, t.ShuffleWriteRecords}[i]), "flow", flow)
	}
	for i, state := range []string{"SUCCEEDED", "FAILED", "KILLED"} {
		s.Counter("flint_tasks_total", "Task attempts that have ended.", float64([]int{app.CompletedTasks, app.FailedTasks, app.KilledTasks}[i]), "state", state)
	}
	usage := app.Usage()
	for _, x := range app.Executors {
		if x.Removed.IsZero() {
			s.Gauge("flint_tasks_running", "Task attempts that are running.", float64(x.ActiveTasks), "executor", x.ID)
			s.Gauge("flint_cached_bytes", "Bytes of cached blocks.", float64(usage[x.ID].Memory), "executor", x.ID, "place", "memory")
			s.Gauge("flint_cached_bytes", "Bytes of cached blocks.", float64(usage[x.ID].Disk), "executor", x.ID, "place", "disk")
		}
	}
}
