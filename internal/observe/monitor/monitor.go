// Package monitor shows an application, live or from its log: as pages, through Spark's REST API and as metrics.
package monitor

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/redact"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// Monitor is a listener. Answers are made under its lock and sent outside it, so no browser can hold up events.
type Monitor struct {
	mu     sync.Mutex
	app    *status.Application
	doctor *diagnose.Doctor

	controls Controls
	live     bool
	root     string            // of its pages' paths
	source   *eventlog.Summary // of the log that it was read from, if any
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
	e = redact.Event(e)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.app.Apply(e)
	m.doctor.Observe(e)
}

// OnLost implements eventbus.Listener.
func (m *Monitor) OnLost(count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.app.Lost += count
}

// Findings returns the diagnosis so far.
func (m *Monitor) Findings() []diagnose.Finding {
	return locked(m, func() []diagnose.Finding { return m.doctor.Findings(m.now()) })
}

func locked[T any](m *Monitor, read func() T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return read()
}

func (m *Monitor) now() time.Time {
	if m.live || m.goesOn() {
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
