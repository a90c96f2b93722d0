// Package worker is the standalone cluster's worker: it runs the executors and drivers that the
// master plans for it, keeps their logs, and serves their shuffle files.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/protobuf/proto"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/scratch"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/cluster/standalone/tunnel"
)

// Config is what a worker is made from.
type Config struct {
	Master   *api.Client
	Listener net.Listener // for its logs; executors listen on the same IP address
	Host     string       // its name, for locality
	Cores    int
	Memory   int64
	Folder   *Folder
	WebURL   string
	Settings *conf.Settings
}

// Worker is a running worker.
type Worker struct {
	api.UnimplementedLogsServer
	api.UnimplementedRelayServer
	Config
	janitor   scratch.Janitor
	disks     func() ([]string, error)
	downloads singleflight.Group
	changed   chan struct{}
	busy      sync.WaitGroup

	mu      sync.Mutex
	self    *api.Worker
	apps    map[string]*application
	records map[processKey]*record // of each process that runs, or whose log is kept
	link    masterLink
	drainBy time.Time // when it stops at the latest, once it drains
	leaving bool
	warned  time.Time
}

// record is what the worker's page shows of a process. It is guarded by Worker.mu.
type record struct {
	*api.Process
	request *api.Request // only its name, kind and memory, since the rest is large and may hold secrets
}

// masterLink is how the worker stands with its master.
type masterLink struct {
	joined  bool
	trouble string    // why it has not joined
	since   time.Time // of that trouble
	webURL  string    // of the master's pages
}

// New returns a worker that Run starts.
func New(config Config) *Worker {
	address := config.Listener.Addr().String()
	w := &Worker{
		Config: config, changed: make(chan struct{}, 1), apps: map[string]*application{}, records: map[processKey]*record{},
	}
	w.self = &api.Worker{
		Id: "worker-" + address + "-" + strings.ToLower(rand.Text()[:6]), Address: address,
		Cores: int64(config.Cores), Memory: config.Memory, Platform: api.Platform, WebUrl: config.WebURL,
	}
	parents := []string{config.Folder.scratch()}
	if conf.LocalDirs.IsSet(config.Settings) {
		parents = conf.LocalDirs.Get(config.Settings)
	}
	w.disks = w.janitor.Dirs(parents)
	return w
}

// Run works until drain ends, and then until its applications have ended, their time is up or stop ends.
func (w *Worker) Run(drain, stop context.Context) (err error) {
	defer func() { err = errors.Join(err, w.janitor.Close()) }()
	if _, err := w.disks(); err != nil {
		return err
	}
	server := w.Master.Credentials.NewServer()
	defer server.Stop()
	api.RegisterLogsServer(server, w)
	api.RegisterRelayServer(server, w)
	pages := new(tunnel.Server)
	pages.Serve(w.Pages())
	api.RegisterPagesServer(server, pages)
	go server.Serve(w.Listener) //nolint:errcheck // flint logs reports a server that has stopped

	linked, unlink := context.WithCancel(context.Background())
	defer unlink()
	ended := make(chan error, 1)
	go func() {
		ended <- api.Link[api.WorkerState, api.Plan]{
			Open: api.MasterClient.Work, State: w.State, Changed: w.changed, Apply: w.follow, Broken: w.broken,
		}.Run(linked, w.Master)
	}()
	err = w.await(drain, stop, ended)
	w.update(func() { w.leaving = true })
	if err == nil {
		// The master hears first, so that no task is blamed for the executors' end.
		select {
		case <-ended:
		case <-time.After(api.Heartbeat):
		}
	}
	w.follow(new(api.Plan))
	w.busy.Wait()
	return err
}

func (w *Worker) await(drain, stop context.Context, ended <-chan error) error {
	var timeUp, polls <-chan time.Time
	for draining, tidying := drain.Done(), time.Tick(time.Minute); ; {
		select {
		case err := <-ended:
			return err
		case <-tidying:
			w.tidy()
		case <-draining:
			slog.Info("draining: no new executor starts here; a second signal stops the worker at once")
			limit := conf.DrainTimeout.Get(w.Settings)
			w.update(func() { w.self.Draining, w.drainBy = true, time.Now().Add(limit) })
			draining, timeUp, polls = nil, time.After(limit), time.Tick(20*time.Millisecond)
		case <-polls:
			if len(w.State().Applications) == 0 {
				return nil
			}
		case <-timeUp:
			return nil
		case <-stop.Done():
			return nil
		}
	}
}

// update changes the state, and has the master told.
func (w *Worker) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// State returns what the worker has and runs.
func (w *Worker) State() *api.WorkerState {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := &api.WorkerState{Worker: w.self, Leaving: w.leaving, Applications: map[string]*api.Processes{}}
	for id, a := range w.apps {
		list := &api.Processes{Ending: a.ending}
		for _, p := range a.processes {
			list.Processes = append(list.Processes, p.Process)
		}
		state.Applications[id] = list
	}
	return proto.CloneOf(state)
}

// Keep implements api.RelayServer.
func (w *Worker) Keep(_ context.Context, ending *api.Ending) (*api.Nothing, error) {
	w.update(func() {
		if a := w.apps[ending.Application]; a != nil {
			a.ending = ending
		}
	})
	return new(api.Nothing), nil
}

func (w *Worker) broken(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.link.joined || time.Since(w.warned) > time.Minute {
		slog.Warn("trying again, and going on meanwhile", "error", err)
		w.warned = time.Now()
	}
	if w.link.trouble == "" {
		w.link.since = time.Now()
	}
	w.link.joined, w.link.trouble = false, err.Error()
}

// follow starts what the plan has and the worker lacks, and ends what the plan no longer has.
func (w *Worker) follow(plan *api.Plan) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.link.joined && !w.leaving {
		w.link = masterLink{joined: true, webURL: plan.MasterWebUrl}
		slog.Info("registered with the master", "master", w.Master.Address, "id", w.self.Id)
	}
	for id, a := range w.apps {
		if !slices.ContainsFunc(plan.Applications, func(planned *api.Application) bool { return planned.Request.Id == id }) {
			delete(w.apps, id)
			w.busy.Go(func() {
				a.close()
				w.tidy()
			})
		}
	}
	for _, planned := range plan.Applications {
		id := planned.GetRequest().GetId()
		if w.apps[id] == nil && !w.leaving && planned.Request.Check() == nil {
			w.apps[id] = w.newApplication(planned.Request)
		}
		if a := w.apps[id]; a != nil {
			a.follow(planned.Processes)
		}
	}
}

// tidy removes old logs and programs.
func (w *Worker) tidy() {
	inUse := map[string]bool{}
	w.mu.Lock()
	for id, a := range w.apps {
		inUse[id], inUse[a.request.Program.Hash] = true, true
		for _, file := range a.request.Files {
			inUse[file.Hash] = true
		}
	}
	w.mu.Unlock()
	w.Folder.files().Prune(inUse)
	w.Folder.pruneLogs(inUse, conf.RetainedApplications.Get(w.Settings), conf.LogLifetime.Get(w.Settings))
	w.forgetPruned()
}

// forgetPruned drops the records of the ended processes whose logs have gone.
func (w *Worker) forgetPruned() {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.records, func(key processKey, r *record) bool {
		return r.End != nil && !exists(w.Folder.log(key.application, key.id))
	})
}
