// Package web serves Flint's pages, and guards them.
package web

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/flint/flint/internal/base/conf"
)

// Site is a port for pages.
type Site struct {
	listener net.Listener
	token    string
	server   http.Server
}

// Listen opens host:port, or else the first free one of the next few. Off loopback it needs a token.
func Listen(host string, port, next int, token string) (*Site, error) {
	for last := port + next; ; port++ {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if errors.Is(err, syscall.EADDRINUSE) && port < last {
			continue
		} else if err != nil {
			return nil, err
		}
		if token == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			return nil, errors.Join(fmt.Errorf("pages on %s would be open to all: set %s", host, conf.UIToken.Name()), listener.Close())
		}
		return &Site{listener: listener, token: token}, nil
	}
}

// URL returns where the pages are.
func (s *Site) URL() string { return "http://" + s.listener.Addr().String() }

// Serve serves pages until Close.
func (s *Site) Serve(pages http.Handler) {
	s.server.Handler = s.guard(http.NewCrossOriginProtection().Handler(relativeRedirects(pages)))
	s.server.MaxHeaderBytes = 64 << 10
	s.server.ReadTimeout, s.server.WriteTimeout, s.server.IdleTimeout = 10*time.Second, 2*time.Minute, time.Minute
	go s.server.Serve(s.listener) //nolint:errcheck // browsers report a server that has stopped
}

// Close ends the connections, and frees the port.
func (s *Site) Close() {
	s.server.Close()
	s.listener.Close()
}

func (s *Site) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if s.token == "" && !namesLoopback(r.Host) {
			// Another site can point its own name at this port, but cannot have the token.
			http.Error(w, "open this page as localhost, or set "+conf.UIToken.Name(), http.StatusForbidden)
			return
		}
		RequireToken(s.token, next).ServeHTTP(w, r)
	})
}

// RequireToken refuses the requests that lack the token, unless that is empty.
func RequireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !bearer {
			_, given, _ = r.BasicAuth()
		}
		if token != "" && subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="Flint"`)
			http.Error(w, "give "+conf.UIToken.Name()+" as the password, with any user name", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func namesLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
