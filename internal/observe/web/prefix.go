package web

import (
	"net/http"
	"strings"
)

// A proxy may serve a site under a path prefix, which it takes off each request. The site need not know the prefix,
// because it names its own root only relative to the page that was asked for. That holds behind any number
// of proxies, which a header that names one prefix would not.

// rootFrom returns the address of the site's root, with a slash at its end, as seen from a request's page.
func rootFrom(r *http.Request) string {
	depth := strings.Count(r.URL.EscapedPath(), "/") - 1
	return "./" + strings.Repeat("../", max(depth, 0))
}

// relativeRedirects keeps a redirect to one of the site's own paths under a proxy's prefix.
func relativeRedirects(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(redirectWriter{w, r}, r)
	})
}

type redirectWriter struct {
	http.ResponseWriter
	request *http.Request
}

func (w redirectWriter) WriteHeader(status int) {
	path, own := strings.CutPrefix(w.Header().Get("Location"), "/")
	if own && !strings.HasPrefix(path, "/") {
		w.Header().Set("Location", rootFrom(w.request)+path)
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an http.ResponseController flush the answer and set its deadlines.
func (w redirectWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
