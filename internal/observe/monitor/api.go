package monitor

import (
	"net/http"
	"slices"
	"strings"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

const noSuchResource = "there is no such application, job, stage or RDD, or it is no longer remembered"

type finder = func(*http.Request) *Monitor

// route serves what answer gives for an application. It reports false for a thing that is not there.
func route[T any](mux *http.ServeMux, find finder, path string, answer func(*Monitor, *http.Request) (T, bool)) {
	mux.HandleFunc("GET /api/v1/applications/{app}"+path, func(w http.ResponseWriter, r *http.Request) {
		m, found := find(r), false
		var value T
		if m != nil {
			value = locked(m, func() (value T) {
				value, found = answer(m, r)
				return value
			})
		}
		if !found {
			http.Error(w, noSuchResource, http.StatusNotFound)
			return
		}
		web.JSON(w, value)
	})
}

// list converts the items that keep accepts, the newest first.
func list[From, To any](items []From, keep func(From) bool, convert func(From) To) []To {
	converted := []To{}
	for _, item := range slices.Backward(items) {
		if keep(item) {
			converted = append(converted, convert(item))
		}
	}
	return converted
}

func only[T any](items []T) (first T, found bool) {
	if len(items) > 0 {
		first = items[0]
	}
	return first, len(items) > 0
}

// wanted applies the parameter status to a thing that goes by any of these states: Spark's for it, and Flint's.
func wanted(r *http.Request, states ...status.State) bool {
	asked := r.URL.Query()["status"]
	for _, state := range states {
		if slices.ContainsFunc(asked, func(name string) bool { return strings.EqualFold(name, string(state)) }) {
			return true
		}
	}
	return len(asked) == 0
}

func routeAPI(mux *http.ServeMux, applications func(*http.Request) []apiApplication, find finder) {
	mux.HandleFunc("GET /api/v1/version", func(w http.ResponseWriter, _ *http.Request) {
		web.JSON(w, map[string]string{"spark": eventlog.SparkVersion})
	})
	mux.HandleFunc("GET /api/v1/applications", func(w http.ResponseWriter, r *http.Request) {
		web.JSON(w, slices.DeleteFunc(applications(r), func(a apiApplication) bool {
			return !wanted(r, map[bool]status.State{true: "completed", false: "running"}[a.Attempts[0].Completed], status.State(a.Flint.State))
		}))
	})
	route(mux, find, "", func(m *Monitor, _ *http.Request) (apiApplication, bool) { return m.apiApplication(), true })
	route(mux, find, "/jobs", func(m *Monitor, r *http.Request) ([]apiJob, bool) {
		isWanted := func(j *status.Job) bool { return wanted(r, sparksJobStatus(j.State), m.jobState(j)) }
		return list(m.app.Jobs, isWanted, m.apiJob), true
	})
	route(mux, find, "/jobs/{job}", func(m *Monitor, r *http.Request) (apiJob, bool) {
		return only(list(m.app.Jobs, func(j *status.Job) bool { return j.ID == number(r, "job") }, m.apiJob))
	})
	routeStages(mux, find)
	for path, withDead := range map[string]bool{"/executors": false, "/allexecutors": true} {
		route(mux, find, path, func(m *Monitor, _ *http.Request) ([]apiExecutor, bool) {
			usage := m.app.Usage()
			return list(m.app.Executors, func(x *status.Executor) bool { return withDead || x.Removed.IsZero() },
				func(x *status.Executor) apiExecutor { return m.apiExecutor(x, usage[x.ID]) }), true
		})
	}
	route(mux, find, "/storage/rdd", func(m *Monitor, _ *http.Request) ([]apiRDD, bool) {
		return list(m.app.CachedRDDs(), func(*status.CachedRDD) bool { return true }, m.apiRDD), true
	})
	route(mux, find, "/storage/rdd/{rdd}", func(m *Monitor, r *http.Request) (apiRDD, bool) {
		return only(list(m.app.CachedRDDs(), func(c *status.CachedRDD) bool { return c.ID == number(r, "rdd") }, m.apiRDD))
	})
	route(mux, find, "/environment", func(m *Monitor, _ *http.Request) (map[string][][2]string, bool) {
		properties := [][2]string{}
		for _, s := range m.app.Settings {
			properties = append(properties, [2]string{s.Key, conf.Redact(s.Key, s.Value)})
		}
		return map[string][][2]string{"sparkProperties": properties}, true
	})
}

func routeStages(mux *http.ServeMux, find finder) {
	route(mux, find, "/stages", func(m *Monitor, r *http.Request) ([]apiStage, bool) {
		isWanted := func(s *status.Stage) bool { return wanted(r, sparksStageStatus(s), m.stageState(s)) }
		return list(m.app.Stages, isWanted, m.apiStage), true
	})
	route(mux, find, "/stages/{stage}", func(m *Monitor, r *http.Request) ([]apiStage, bool) {
		attempts := list(m.app.Stages, func(s *status.Stage) bool { return s.ID == number(r, "stage") }, m.apiStage)
		slices.Reverse(attempts)
		return attempts, len(attempts) > 0
	})
	route(mux, find, "/stages/{stage}/{attempt}", func(m *Monitor, r *http.Request) (apiStage, bool) {
		asked := m.app.Stage(number(r, "stage"), number(r, "attempt"))
		return only(list(m.app.Stages, func(s *status.Stage) bool { return s == asked }, m.apiStage))
	})
	mux.Handle("GET /api/v1/applications/{app}/stages/{stage}/{attempt}/taskList", serveTaskList(find))
}
