package master

import (
	"encoding/json"
	"net/http"

	"github.com/flint/flint/internal/standalone/api"
)

// Pages serves the state of the master at url.
func (m *Master) Pages(url string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cluster, _ := m.Status(r.Context(), new(api.ID))
		_ = json.NewEncoder(w).Encode(cluster.Summary())
	})
}
