// Package standalone is the backend that gets its executors from a standalone master.
package standalone

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/base/child"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/cluster/backend/remote"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/cluster/standalone/tunnel"
	"github.com/flint/flint/internal/scheduler/sched"
)

const (
	// verdictWait is how long a worker has to say how an executor ended.
	verdictWait = 2 * time.Second
	// grace lets workers that were started with the application register, before it complains of them.
	grace = 2 * time.Second
)

type cluster struct {
	*remote.Fleet
	config  backend.Config
	master  *api.Client
	request *api.Request
	target  atomic.Int64
	leaving atomic.Bool
	pages   tunnel.Server

	unlink   context.CancelFunc
	unlinked chan struct{}
	granted  func() // says that the master has answered

	mu        sync.Mutex
	answered  bool // the master has, at least once
	seen      int64
	byWorker  map[string][]string // the executors whose files a worker has
	idleSince time.Time           // since when there has been no executor, and a reason for that
	warned    string

	idle    []int64 // the executors that were retired, for as long as the master lists them
	site    *api.Site
	ending  *api.Ending       // how the application ends, if it does so now; nil if that is not known
	heard   *api.Ending       // the ending that the master has
	linked  bool              // the master is within reach
	workers map[string]string // the address of each that has the application
}

// Start registers the application, and waits until its first executors have joined.
func Start(ctx context.Context, config backend.Config) (_ backend.Backend, err error) {
	s := config.Settings
	c := &cluster{config: config, unlinked: make(chan struct{}), byWorker: map[string][]string{}}
	c.site = &api.Site{EventLog: conf.EventLogEnabled.Get(s)}
	if c.master, err = api.Connect(ctx, s.Master().Address); err != nil {
		return nil, err
	}
	defer c.master.Close()
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	c.target.Store(int64(s.FirstExecutors(math.MaxInt32)))
	answered, granted := context.WithCancel(ctx)
	linked, unlink := context.WithCancel(context.Background())
	c.granted, c.unlink = granted, unlink
	go func() {
		defer close(c.unlinked)
		defer granted()
		link := api.Link[api.DriverState, api.Grant]{Open: api.MasterClient.Drive, State: c.state, Changed: c.Changed(), Apply: c.apply, Broken: c.broken}
		if err := link.Run(linked, c.master); err != nil {
			c.Fail(err)
		}
	}()
	if c.target.Load() > 0 {
		err = c.Await(ctx)
	} else {
		<-answered.Done()
		err = cmp.Or(c.Failure(), context.Cause(ctx))
	}
	if err != nil {
		c.SetOutcome(config.OutcomeOf(err))
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *cluster) prepare(ctx context.Context) error {
	s, zone := c.config.Settings, agent.LocalZone()
	c.request = &api.Request{
		Id: c.config.ID, Name: strings.ToValidUTF8(conf.RedactText(conf.AppName.Get(s)), "?"), Platform: api.Platform, Parent: os.Getenv(api.ParentVariable),
		Args: wire.Bytes(child.FirstArgs), WorkDir: []byte(child.FirstWorkDir), ShuffleService: s.ShuffleService(),
		Cores: int64(conf.ExecutorCores.Get(s)), MinCores: int64(conf.TaskCPUs.Get(s)), MaxCores: int64(conf.CoresMax.Get(s)), Memory: conf.ExecutorMemory.Get(s),
		ZoneName: []byte(zone.Name), ZoneRules: zone.Rules, ZoneOffset: int64(zone.Offset),
	}
	for name, value := range conf.ExecutorEnv.Get(s) {
		c.request.Environment = append(c.request.Environment, []byte(name+"="+value))
	}
	program, programErr := child.Executable()
	files, filesErr := appfiles.List(s)
	if err := errors.Join(programErr, filesErr); err != nil {
		return err
	}
	if err := c.master.Share(ctx, c.request, program, files); err != nil {
		return err
	}
	offerPages := func(server grpc.ServiceRegistrar) { api.RegisterPagesServer(server, &c.pages) }
	hub, address, err := remote.ListenAsSet(c.config, c.master.Local.String(), c.master.Secret.For(c.config.ID), offerPages)
	if err != nil {
		return err
	}
	c.Fleet, c.request.Driver = remote.NewFleet(hub, verdictWait), address
	return nil
}

func (c *cluster) state() *api.DriverState {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := &api.DriverState{Request: c.request, Target: c.target.Load(), Seen: c.seen, Leaving: c.leaving.Load()}
	state.Site, state.Ending = c.site, c.ending
	for _, id := range c.Wanted() {
		n, _ := strconv.ParseInt(id, 10, 64) // apply made it
		state.Wanted = append(state.Wanted, n)
	}
	state.Idle = slices.Clone(c.idle)
	if err := c.Failure(); err != nil {
		state.Failure = strings.ToValidUTF8(conf.RedactText(err.Error()), "?")
	}
	return state
}

func (c *cluster) apply(grant *api.Grant) {
	defer c.granted()
	c.mu.Lock()
	defer c.mu.Unlock()
	app := grant.Application
	c.answered = true
	c.linked = !app.State.HasEnded()
	c.heard, c.workers = app.Standing, app.Workers
	c.idle = slices.DeleteFunc(c.idle, func(id int64) bool {
		return !slices.ContainsFunc(app.Processes, func(p *api.Process) bool { return p.Id == id })
	})
	if c.leaving.Load() {
		return
	} else if app.State.HasEnded() {
		c.Fail(endedByMaster(app))
		return
	}
	if grant.MasterWebUrl != "" {
		c.SetLogURLs(grant.MasterWebUrl + api.LogsPath(c.config.ID))
	}
	for _, p := range app.Processes {
		c.follow(p)
	}
	for worker, executors := range c.byWorker {
		if app.Workers[worker] == "" {
			delete(c.byWorker, worker)
			for _, id := range executors {
				c.config.Driver.ExecutorLost(sched.Loss{Executor: id, Reason: "its worker was lost"})
			}
		}
	}
	var limit time.Duration
	if grant.Impossible {
		if limit = conf.ExecutorStartTimeout.Get(c.config.Settings); c.seen == 0 && !grant.NoWorkers {
			limit = grace
		}
	}
	c.warnThenFail(app.Message, limit)
}

func (c *cluster) follow(p *api.Process) {
	id := strconv.FormatInt(p.Id, 10)
	if p.Id >= c.seen {
		c.seen, c.byWorker[p.Worker] = p.Id+1, append(c.byWorker[p.Worker], id)
		c.Admit(id, int(p.Cores))
	}
	switch {
	case p.End != nil:
		own := !p.End.ByWorker
		c.Ended(id, sched.Loss{Reason: p.End.Reason, TasksAtFault: own, FilesSurvive: own && c.request.ShuffleService})
	case p.Unreachable:
		c.EndUnlessConnected(id, sched.Loss{Reason: "its worker " + p.Worker + " is out of reach"})
	case p.Running:
		c.Running(id)
	}
}

func (c *cluster) broken(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.linked = false
	if !c.leaving.Load() {
		c.warnThenFail(err.Error(), conf.WorkerTimeout.Get(c.config.Settings))
	}
}

// warnThenFail puts up with a reason for having no executor, for up to limit if that is not 0, and says so once.
func (c *cluster) warnThenFail(reason string, limit time.Duration) {
	if reason == "" || c.Joined() > 0 || c.answered && c.target.Load() == 0 {
		c.idleSince, c.warned = time.Time{}, ""
		return
	}
	if c.idleSince.IsZero() {
		c.idleSince = time.Now()
	}
	switch waited := time.Since(c.idleSince); {
	case limit > 0 && waited >= limit:
		c.Fail(errors.New(reason))
	case waited >= grace && c.warned != reason:
		c.warned = reason
		c.config.Warn("waiting for executors: " + reason)
	}
	if limit == 0 && c.warned != "" {
		c.idleSince = time.Now().Add(-grace) // time in the queue counts towards no limit
	}
}

// Retire implements backend.Retiring.
func (c *cluster) Retire(executor string) {
	id, _ := strconv.ParseInt(executor, 10, 64) // apply made it
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, id)
}

// SetTarget implements backend.Elastic.
func (c *cluster) SetTarget(executors int) {
	if c.target.Swap(int64(executors)) != int64(executors) {
		c.Touch()
	}
}

// Close tells the master first, so that it does not take the executors' ends for faults.
func (c *cluster) Close() error {
	c.leaving.Store(true)
	c.Touch()
	select {
	case <-c.unlinked:
	case <-time.After(api.Heartbeat):
		c.relayEnding()
	}
	c.unlink()
	<-c.unlinked
	c.Hub.Close()
	return nil
}
