package worker

import (
	"encoding/json"
	"net/http"
)

// Pages serves the state of the worker.
func (w *Worker) Pages() http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(out).Encode(w.State())
	})
}
