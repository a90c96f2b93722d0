// Package backend is the boundary between the driver and the places where tasks run.
//
// Package local runs them in the driver's process. Every other backend joins two halves: package
// remote, which talks to executor processes wherever they are, and a launcher that starts,
// watches and replaces those processes, as package localcluster does.
package backend

import (
	"context"
	"io"
	"io/fs"
	"net/http"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/scratch"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/sched"
)

// Backend provides executors and carries the driver's orders to them.
type Backend interface {
	Orders
	// GiveUp ends an executor that already counts as lost, and replaces it. It does not block.
	GiveUp(executor string)
	// FlushOutput passes on the lines that tasks have printed so far, as far as they are within reach.
	FlushOutput()
	// Close ends the executors and waits for that. No order follows it.
	Close() error
}

// Elastic is a backend whose executors come from a cluster's manager.
type Elastic interface {
	Backend
	// SetTarget asks for so many executors in all. It ends none that has joined, and does not block.
	SetTarget(executors int)
	// Cores returns those of the executors that have been granted.
	Cores() int
}

// Retiring is an Elastic backend that tells its cluster's manager an idle executor from one that was lost.
type Retiring interface {
	// Retire comes before the GiveUp of an executor that is merely idle. It does not block.
	Retire(executor string)
}

// Profiled is a backend whose executors are other processes.
type Profiled interface {
	// Profile copies a profile of the executor whose block server is at address.
	Profile(ctx context.Context, address, kind string, out io.Writer) error
}

// Logged is a backend that keeps what each executor prints.
type Logged interface {
	Log(ctx context.Context, executor string, out io.Writer) error
}

// ErrNoLog is what Log's error wraps if there is no such executor, or its output is no longer kept.
// To the pages, which do not know this package, it is an fs.ErrNotExist.
var ErrNoLog error = noLogError{}

type noLogError struct{}

func (noLogError) Error() string { return "there is no such log" }
func (noLogError) Unwrap() error { return fs.ErrNotExist }

// Watched is a backend whose cluster manager shows the application to operators.
type Watched interface {
	// ShowPages lets the manager serve the application's pages, which are also at url.
	ShowPages(url string, pages http.Handler)
}

// Informed is a backend that tells its cluster's manager how the application has fared.
type Informed interface {
	// SetOutcome gives the application's outcome just before Close. Since a program may exit without closing its
	// context, it is also called when an action fails, and with Unknown and no reason when the program has got over that.
	// So that the news is out before the program can exit, it may wait for a moment. The driver's loop must not call it.
	SetOutcome(outcome event.Outcome, reason string)
}

// KilledError is the cause that a backend gives Driver.Abort when an operator has killed the application.
type KilledError struct{ Reason string }

func (e KilledError) Error() string { return e.Reason }

// Start starts a backend, and waits until it can run tasks or ctx ends.
type Start func(ctx context.Context, config Config) (Backend, error)

// Kubernetes is set by the package kubernetes, if the program imports it.
var Kubernetes Start

// Orders is what the driver's loop tells executors. No method blocks. Each executor acts on its
// orders in their order, and orders for an executor that has gone are dropped.
type Orders interface {
	Launch(executor string, attempt task.Attempt, stage *Stage)
	Kill(executor string, attempt task.ID, reason string)
	// DropStage says that a stage will have no more launches.
	DropStage(stage int)
	Release(task.Release)
}

// Stage gives a stage's code and its tasks' input. Both may be slow and may panic, so a backend
// calls them off the driver's loop and turns a panic into the attempt's failure.
type Stage struct {
	Code  func() []byte
	Input func(partition int) []byte
}

// Driver is what a backend reports to. No method blocks, and reports are acted on in their order.
type Driver interface {
	ExecutorAdded(task.Executor)
	ExecutorLost(sched.Loss)
	// Heard notes a sign of life from an executor, and the attempts that have ended there.
	Heard(executor string, ended ...executor.Report)
	// Progressed notes how far running attempts have come.
	Progressed([]task.Progress)
	// Abort fails the running jobs and all later ones.
	Abort(error)
	// For returns what answers the questions of an executor's tasks.
	For(executor string) executor.Driver
}

// Config is what every backend is made from.
type Config struct {
	ID       string // of the application
	Settings *conf.Settings
	Warn     func(message string)
	Driver   Driver
	Janitor  *scratch.Janitor
	// OutcomeOf judges an application whose start has failed with an error, which may be that it was interrupted.
	OutcomeOf      func(error) (outcome event.Outcome, reason string)
	Stdout, Stderr io.Writer // for what executors print; safe for use by many goroutines
}
