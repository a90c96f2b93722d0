package master

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/cluster/standalone/tunnel"
	"github.com/flint/flint/internal/observe/web"
)

// site answers the requests to a master's web port.
type site struct {
	*Master
	url        string // spark://HOST:PORT
	secret     rpc.Secret
	historyURL string // empty if there is no history server
	mayKill    bool
}

// checkWebAddresses refuses the settings that would make links that lead nowhere.
func checkWebAddresses(s *conf.Settings) error {
	for name, value := range map[string]string{
		conf.MasterPublicURL.Name():  conf.MasterPublicURL.Get(s),
		conf.HistoryServerURL.Name(): conf.HistoryServerURL.Get(s),
	} {
		u, err := url.Parse(value)
		whole := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
		if value != "" && (!whole || u.User != nil || u.RawQuery != "" || u.Fragment != "") {
			return fmt.Errorf("%s must be a web address with no password or query, such as https://example.com/flint", name)
		}
	}
	return nil
}

// Pages serves the state of the master at url, and what its workers and drivers serve.
// The pages listen at webURL, and secret is the cluster's.
func (m *Master) Pages(url, webURL string, secret rpc.Secret) http.Handler {
	if public := conf.MasterPublicURL.Get(m.settings); public != "" {
		webURL = strings.TrimSuffix(public, "/")
	}
	m.mu.Lock()
	m.cluster.webURL = webURL
	m.mu.Unlock()
	s := &site{
		Master: m, url: url, secret: secret, mayKill: conf.UIKillEnabled.Get(m.settings),
		historyURL: strings.TrimSuffix(conf.HistoryServerURL.Get(m.settings), "/"),
	}
	mux := web.NewMux()
	mux.Handle("GET /{$}", web.Pages(s.clusterPage))
	mux.Handle("GET /applications/{id}", web.Pages(s.applicationPage))
	mux.HandleFunc("POST /applications/{id}/kill", s.serveKill)
	mux.HandleFunc("GET /logs/{id}/{process}", s.serveLog)
	mux.HandleFunc("GET /proxy/{id}/", s.forward)
	mux.HandleFunc("POST /proxy/{id}/", s.forward)
	mux.HandleFunc("GET /app/{$}", func(w http.ResponseWriter, r *http.Request) { // Spark's address of the same page
		http.Redirect(w, r, api.ApplicationPath(r.URL.Query().Get("appId")), http.StatusFound)
	})
	mux.HandleFunc("GET /json/", func(w http.ResponseWriter, _ *http.Request) {
		web.JSON(w, newMasterJSON(url, m.snapshot(""), time.Now()))
	})
	mux.HandleFunc("/v1/submissions/", func(w http.ResponseWriter, _ *http.Request) {
		const refusal = "Spark's REST submission protocol is not supported: use flint submit, with --status or --kill"
		http.Error(w, refusal, http.StatusNotImplemented)
	})
	web.Metrics(mux, "/metrics/master/prometheus/", func(samples *web.Samples) { gather(samples, m.snapshot("").Summary()) })
	return mux
}

func (s *site) serveKill(w http.ResponseWriter, r *http.Request) {
	if !s.mayKill {
		http.Error(w, conf.UIKillEnabled.Name()+" is false", http.StatusForbidden)
		return
	}
	switch err := s.kill(r.PathValue("id"), "on the master's page"); {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case status.Code(err) == codes.NotFound:
		http.Error(w, "the master knows no such application or driver", http.StatusNotFound)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// serveLog also finds the logs of an application that the master has forgotten, as long as a worker keeps them.
func (s *site) serveLog(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	process, err := strconv.ParseInt(r.PathValue("process"), 10, 64)
	if err != nil || !api.IsID(id) {
		http.Error(w, backend.ErrNoLog.Error(), http.StatusNotFound)
		return
	}
	credentials, err := rpc.NewCredentials(s.secret)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	cluster := s.snapshot(id)
	var ranAt string
	if len(cluster.Applications) > 0 {
		ranAt = cluster.Applications[0].Logs[process]
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	request := &api.LogRequest{Application: id, Process: process}
	switch err := api.CopyLog(r.Context(), credentials, cluster.LogKeepers(ranAt), request, w); {
	case errors.Is(err, backend.ErrNoLog):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway) // in the middle of a log, it becomes the last line
	}
}

// forward serves the pages of a worker or of a running application.
func (s *site) forward(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	route, found := s.routeTo(id)
	if !found {
		s.leadAway(w, r, id)
		return
	}
	_, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.RequestURI(), "/proxy/"), "/")
	if err := route.Forward(w, r, "/"+rest); err != nil {
		http.Error(w, fmt.Sprintf("cannot show the pages of %s at %s: %v", id, route.Address, err), http.StatusBadGateway)
	}
}

// routeTo finds only what has registered with the master, so no request can choose an address.
func (s *site) routeTo(id string) (route tunnel.Route, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	prefix := strings.TrimSuffix(api.ProxyPath(id), "/")
	if w := s.cluster.workers[id]; w != nil {
		return tunnel.Route{Address: w.Address, Secret: s.secret, Prefix: prefix}, true
	}
	if a := s.cluster.find(id); a != nil && a.Request.Driver != "" { // an ended one's request has no driver
		return tunnel.Route{Address: a.Request.Driver, Secret: s.secret.For(id), Prefix: prefix}, true
	}
	return tunnel.Route{}, false
}

// leadAway answers for pages that have gone. A reader is taken to what the master knows,
// and an open page is told that its server has gone.
func (s *site) leadAway(w http.ResponseWriter, r *http.Request, id string) {
	switch {
	case r.Method != http.MethodGet || !strings.Contains(r.Header.Get("Accept"), "text/html"):
		http.Error(w, "no such worker or application is running", http.StatusBadGateway)
	case api.IsID(id):
		http.Redirect(w, r, api.ApplicationPath(id), http.StatusFound)
	default:
		http.Redirect(w, r, "/", http.StatusFound)
	}
}
