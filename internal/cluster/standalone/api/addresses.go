package api

import (
	"fmt"
	"net"
	"net/url"
)

// LogPath returns where a process's output is, on the pages of its worker and of the master.
func LogPath(application string, process int64) string {
	return fmt.Sprint(LogsPath(application), process)
}

// LogsPath is LogPath up to the process's id.
func LogsPath(application string) string { return "/logs/" + application + "/" }

// ApplicationPath returns where the master's page of an application or a driver is.
func ApplicationPath(id string) string { return "/applications/" + url.PathEscape(id) }

// ProxyPath returns where the master serves the pages of a worker or of a running application.
func ProxyPath(id string) string { return "/proxy/" + url.PathEscape(id) + "/" }

// OnlyLocal reports whether pages at webURL listen on loopback, although their server is at address, a host:port
// on a network. Such a URL would lead a reader elsewhere to the wrong machine.
func OnlyLocal(webURL, address string) bool {
	return IsLoopbackURL(webURL) && !isLoopback(Host(address))
}

// IsLoopbackURL reports whether a web address leads each reader to the reader's own machine.
func IsLoopbackURL(webURL string) bool {
	parsed, err := url.Parse(webURL)
	return err == nil && isLoopback(parsed.Hostname())
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Host returns that of a host:port.
func Host(address string) string { return (&url.URL{Host: address}).Hostname() }
