//go:build integration && linux

package kubernetes_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// kindOfCall names a request by its verb and resource, such as "GET pods/NAME/log".
func kindOfCall(r *http.Request) string {
	parts := strings.Split(r.URL.Path, "/")[5:] // after /api/v1/namespaces/NAMESPACE
	if len(parts) > 1 {
		parts[1] = "NAME"
	}
	verb := r.Method
	if r.URL.Query().Has("watch") {
		verb = "WATCH"
	}
	return verb + " " + strings.Join(parts[:min(len(parts), 3)], "/")
}

// throttler stands before the API server, and answers the first call of each kind with 429.
func (s *space) throttler() (master string, throttled func() []string) {
	var mu sync.Mutex
	seen := map[string]bool{}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(server)))
	proxy.Transport, proxy.FlushInterval = s.client.Transport, -1
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		first := !seen[kindOfCall(r)]
		seen[kindOfCall(r)] = true
		mu.Unlock()
		if !first {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests", http.StatusTooManyRequests)
	}))
	s.Cleanup(front.Close)
	return "k8s://" + front.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(maps.Keys(seen))
	}
}

func throttledCalls(s *space) {
	submitter, submitterCalls := s.throttler()
	driver, driverCalls := s.throttler()
	inCluster := s.submit("--master " + submitter + " JOB")
	outside := s.drive("--master " + driver + " JOB")
	s.right(outside)
	s.outputs--
	s.right(inCluster, "started app-")

	want := []string{"DELETE pods/NAME", "GET pods/NAME", "GET pods/NAME/log", "POST pods", "POST secrets", "POST services", "PUT pods/NAME/proxy"}
	if got := submitterCalls(); !slices.Equal(got, want) {
		s.Errorf("flint submit made the calls %q", got)
	}
	want = []string{"DELETE pods", "DELETE secrets/NAME", "GET pods", "POST pods", "POST secrets", "WATCH pods"}
	if got := driverCalls(); !slices.Equal(got, want) {
		s.Errorf("the driver made the calls %q", got)
	}
}
