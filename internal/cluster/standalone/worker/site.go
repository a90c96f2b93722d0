package worker

import (
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/observe/web"
)

// Pages serves the state of the worker, and its processes' logs.
func (w *Worker) Pages() http.Handler {
	mux := web.NewMux()
	mux.Handle("GET /{$}", web.Pages(w.page))
	mux.HandleFunc("GET /logs/{application}/{process}", w.serveLog)
	web.Metrics(mux, "/metrics/prometheus/", w.gather)
	return mux
}

func (w *Worker) serveLog(out http.ResponseWriter, r *http.Request) {
	process, err := strconv.ParseInt(r.PathValue("process"), 10, 64)
	if err != nil {
		http.Error(out, "there is no such log", http.StatusNotFound)
		return
	}
	out.Header().Set("Content-Type", "text/plain; charset=utf-8")
	err = w.CopyLog(r.Context(), out, &api.LogRequest{Application: r.PathValue("application"), Process: process})
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		http.Error(out, "there is no such log", http.StatusNotFound)
	} else if err != nil {
		http.Error(out, err.Error(), http.StatusInternalServerError)
	}
}

func (w *Worker) gather(s *web.Samples) {
	v := w.view()
	flag := map[bool]float64{true: 1}
	s.Gauge("flint_worker_processes", "Executors and drivers that are running.", float64(v.processes))
	s.Gauge("flint_worker_cores", "Cores that the worker offers.", float64(v.self.Cores))
	s.Gauge("flint_worker_cores_used", "Cores of its processes.", float64(v.usedCores))
	s.Gauge("flint_worker_memory_bytes", "Memory that the worker offers.", float64(v.self.Memory))
	s.Gauge("flint_worker_connected", "1 while the worker reaches its master, and else 0.", flag[v.link.joined])
	s.Gauge("flint_worker_draining", "1 once the worker drains, and else 0.", flag[v.self.Draining])
}
