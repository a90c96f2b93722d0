// Package manager is what the flint command asks of a cluster's manager.
package manager

import (
	"context"
	"io"
)

// Manager is a standalone master, or Kubernetes. Ids are those of drivers or applications.
type Manager interface {
	// Platform returns the GOOS/GOARCH to build programs for.
	Platform(ctx context.Context) (string, error)
	// Submit has the cluster run a driver.
	Submit(ctx context.Context, driver Driver) error
	// Follow copies a driver's output until it has ended for good, and tells of why it waits.
	Follow(ctx context.Context, id string, out io.Writer, tell func(news string)) (State, error)
	State(ctx context.Context, id string) (State, error)
	Kill(ctx context.Context, id string) error
	// Logs copies one process's output, or with no process that of each.
	Logs(ctx context.Context, id, process string, follow bool, out io.Writer) error
	Close()
}

// Driver is a program to run in cluster mode.
type Driver struct {
	ID       string
	Program  string // its binary on this machine; empty if Args[0] is in the container's image
	Platform string
	Args     []string
	Files    map[string]string // paths by name
}

// State is how a driver or an application fares.
type State struct {
	Name       string // WAITING, RUNNING, FINISHED, FAILED, KILLED, LOST or UNKNOWN
	Message    string // one line
	Ended      bool
	ExitStatus int // not 0 if it ended in any way but success
}
