package monitor

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/flint/flint/internal/base/conf"
)

// Controls is what the pages of a running application may do. Any may be nil.
type Controls struct {
	Kill    func(job int)
	Profile func(ctx context.Context, address, kind string, out io.Writer) error
	Log     func(ctx context.Context, executor string, out io.Writer) error
}

func (m *Monitor) kill(w http.ResponseWriter, r *http.Request) {
	if m.controls.Kill == nil {
		http.Error(w, conf.UIKillEnabled.Name()+" is false", http.StatusForbidden)
		return
	}
	meant := r.URL.Query().Get("application")
	if id := locked(m, func() string { return m.app.ID }); meant != "" && meant != id {
		http.Error(w, "that job was of "+meant+", and this address now serves "+id, http.StatusConflict)
		return
	}
	m.controls.Kill(number(r, "job"))
	w.WriteHeader(http.StatusAccepted)
}

func (m *Monitor) log(w http.ResponseWriter, r *http.Request) {
	if m.controls.Log == nil {
		http.Error(w, printsToDriver, http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := m.controls.Log(r.Context(), r.PathValue("executor"), w); errors.Is(err, fs.ErrNotExist) {
		http.Error(w, err.Error(), http.StatusNotFound)
	} else if err != nil {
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
