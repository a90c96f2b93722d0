package master

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flint/flint/internal/cluster/standalone/api"
)

const (
	// rememberedWorkers is how many workers that have gone are listed.
	rememberedWorkers = 200
	// missedHeartbeats is after how many a party is shown as out of reach, although its connection is open.
	missedHeartbeats = 5
)

// cluster is all that the master knows. It does no I/O but for logging, and is told the time.
type cluster struct {
	spreadOut    bool
	defaultCores int64
	retained     int
	timeout      time.Duration
	formerFor    time.Duration // how long a worker that has gone is listed
	webURL       string        // where browsers find the master's pages

	now     time.Time
	workers map[string]*worker
	former  []*api.WorkerStatus // in the order of their ends
	running []*application      // oldest first
	ended   []*application      // in the order of their ends
}

// contact is the master's side of a worker's or a driver's link.
type contact struct {
	session int // 0 while there is none
	heard   time.Time
	awaited bool // it is known from the journal only, and may merely not have found this master yet
}

type worker struct {
	*api.Worker
	contact
}

type application struct {
	*api.Application
	contact
	setbacks map[string]setback // by worker; a submission's are all under ""
	sealed   bool               // it has ended, and the journal has it as it is
}

// setback keeps a process that dies at once from being started again at once.
type setback struct {
	count      int
	last, ends time.Time
}

func (c *cluster) find(id string) *application {
	for _, list := range [][]*application{c.running, c.ended} {
		if i := slices.IndexFunc(list, func(a *application) bool { return a.Request.Id == id }); i >= 0 {
			return list[i]
		}
	}
	return nil
}

func (c *cluster) add(request *api.Request) *application {
	a := &application{Application: &api.Application{Request: request, Submitted: c.now.UnixNano(), Target: 1}}
	if last := len(c.running) - 1; last >= 0 {
		a.Submitted = max(a.Submitted, c.running[last].Submitted+1) // the queue's order is stored by it
	}
	c.running = append(c.running, a)
	slog.Info("application added", "id", request.Id, "name", request.Name)
	return a
}

// summary leaves out what may hold a secret.
func summary(r *api.Request) *api.Request {
	return &api.Request{Id: r.Id, Name: r.Name, Platform: r.Platform, Cores: r.Cores, Memory: r.Memory, Parent: r.Parent, Submission: r.Submission, Supervise: r.Supervise}
}

// hearWorker takes a worker's state, and reports whether the worker goes on.
func (c *cluster) hearWorker(state *api.WorkerState, session int) bool {
	id := state.Worker.Id
	if c.workers[id] == nil {
		c.welcome(state.Worker)
	}
	// What a new connection first tells may have happened long ago. Otherwise the master trusts its own clock more.
	late := c.workers[id] == nil || c.workers[id].session != session
	c.workers[id] = &worker{Worker: state.Worker, contact: contact{session: session, heard: c.now}}
	for application, reported := range state.Applications {
		if a := c.find(application); a != nil && reported.Ending != nil {
			c.hearEnding(a, reported.Ending, c.timeOf(a, reported.Ending.Time))
		}
	}
	for _, a := range slices.Clone(c.running) {
		for _, reported := range state.Applications[a.Request.Id].GetProcesses() {
			c.hearProcess(a, id, reported, late)
		}
	}
	if state.Leaving {
		c.removeWorker(c.workers[id], api.State_FINISHED, "was stopped")
	}
	return !state.Leaving
}

func (c *cluster) hearProcess(a *application, worker string, reported *api.Process, late bool) {
	i := slices.IndexFunc(a.Processes, func(p *api.Process) bool { return p.Id == reported.Id && p.Worker == worker })
	if i < 0 {
		return
	}
	a.Processes[i].Running = reported.Running
	if reported.End == nil {
		return
	}
	end := proto.CloneOf(reported.End)
	end.Time = c.now.UnixNano()
	if late {
		end.Time = c.timeOf(a, reported.End.Time)
	}
	c.endProcess(a, a.Processes[i], end)
}

// timeOf keeps a time from another machine's clock within the life of an application. 0, for unknown, stays 0.
func (c *cluster) timeOf(a *application, reported int64) int64 {
	if reported == 0 {
		return 0
	}
	return min(max(reported, a.Submitted), c.now.UnixNano())
}

// welcome makes room for a worker that the master does not have.
func (c *cluster) welcome(newcomer *api.Worker) {
	for _, w := range c.workers {
		if w.Address == newcomer.Address {
			c.removeWorker(w, api.State_LOST, "was restarted")
		}
	}
	// One that was only cut off comes back under its old id.
	c.former = slices.DeleteFunc(c.former, func(w *api.WorkerStatus) bool { return w.Worker.Id == newcomer.Id })
	slog.Info("worker joined", "id", newcomer.Id, "cores", newcomer.Cores, "memory", newcomer.Memory)
}

// removeWorker ends a worker's processes. state is LOST, or FINISHED for a worker that said that it was leaving.
func (c *cluster) removeWorker(w *worker, state api.State, how string) {
	slog.Warn("worker "+how, "id", w.Id)
	delete(c.workers, w.Id)
	now := c.now.UnixNano()
	record := &api.WorkerStatus{Worker: w.Worker, Heard: w.lastHeard(), End: &api.End{State: state, Reason: "it " + how, Time: now}}
	c.former = keepLatest(append(c.former, record), rememberedWorkers)

	end := &api.End{State: state, Reason: fmt.Sprintf("its worker %s %s", w.Id, how), Status: 1, ByWorker: true, Time: now}
	if state == api.State_FINISHED {
		end.State = api.State_KILLED
	}
	for _, a := range slices.Clone(c.running) {
		delete(a.Workers, w.Id)
		for _, p := range slices.Clone(a.Processes) {
			if p.Worker == w.Id {
				c.endProcess(a, p, end)
			}
		}
	}
}

func keepLatest[T any](list []T, limit int) []T {
	return slices.Delete(list, 0, max(0, len(list)-limit))
}

// lastHeard is in Unix nanoseconds, and 0 if this master has not heard the party.
func (c contact) lastHeard() int64 {
	if c.awaited {
		return 0
	}
	return c.heard.UnixNano()
}

func (c *cluster) setBack(a *application, worker string, step time.Duration) {
	const patient, longest = 10, 30 * time.Second
	s := a.setbacks[worker]
	if c.now.Sub(s.last) > 2*longest {
		s.count = 0
	}
	pause := time.Duration(s.count) * step
	if s.count > patient {
		pause = longest
	}
	if a.setbacks == nil {
		a.setbacks = map[string]setback{}
	}
	a.setbacks[worker] = setback{s.count + 1, c.now, c.now.Add(pause)}
}

// hearDriver takes a driver's state.
func (c *cluster) hearDriver(a *application, state *api.DriverState, session int) {
	a.contact = contact{session: session, heard: c.now}
	if a.State.HasEnded() {
		return
	}
	a.Target, a.Admitted = state.Target, state.Seen
	a.Site, a.Standing = state.Site, state.Ending
	now := c.now.UnixNano()
	switch {
	case state.Failure != "":
		c.end(a, verdict{state: api.State_FAILED, reason: state.Failure, time: now})
	case state.Leaving && state.Ending != nil:
		c.hearEnding(a, state.Ending, now)
	case state.Leaving:
		c.end(a, verdict{state: api.State_FINISHED, time: now})
	default:
		c.release(a, state)
	}
}

// release drops the executors that a driver is done with.
func (c *cluster) release(a *application, state *api.DriverState) {
	a.Processes = slices.DeleteFunc(a.Processes, func(p *api.Process) bool {
		unwanted := p.Id < state.Seen && !slices.Contains(state.Wanted, p.Id)
		if unwanted && p.End == nil {
			a.remember(p, c.releaseEnd(p, state))
		}
		return unwanted
	})
}

func (c *cluster) releaseEnd(p *api.Process, state *api.DriverState) *api.End {
	end := &api.End{State: api.State_LOST, Time: c.now.UnixNano()}
	switch w := c.workers[p.Worker]; {
	case slices.Contains(state.Idle, p.Id):
		end.State, end.Reason = api.State_FINISHED, "it was idle, and its driver gave it back"
	case w == nil || !c.answers(w.contact):
		end.Reason = "its worker " + p.Worker + " was out of reach"
	case state.Site == nil:
		end.State, end.Reason = api.State_UNKNOWN, "its driver, of an older Flint, gave it back and did not say why"
	default:
		end.Reason = "its driver gave up on it, because it did not join or stopped answering"
	}
	return end
}

// answers reports whether a party is connected, and has not missed several heartbeats.
func (c *cluster) answers(party contact) bool {
	return party.session != 0 && c.now.Sub(party.heard) <= missedHeartbeats*api.Heartbeat
}

// expire gives up on the workers and drivers that have been silent for too long.
func (c *cluster) expire() {
	for _, w := range c.workers {
		if c.now.Sub(w.heard) <= c.timeout {
			continue
		}
		how := fmt.Sprint("was silent for ", c.timeout)
		if w.awaited {
			how = fmt.Sprint("did not come back within ", c.timeout, " of the master's start")
		}
		c.removeWorker(w, api.State_LOST, how)
	}
	c.former = slices.DeleteFunc(c.former, func(w *api.WorkerStatus) bool {
		return c.now.Sub(api.Time(w.End.Time)) > c.formerFor
	})
	for _, a := range slices.Clone(c.running) {
		switch {
		case a.Request.Submission:
		case c.deserted(a):
			c.end(a, c.desertion(a))
		case c.now.Sub(a.heard) > c.timeout:
			c.end(a, c.silence(a))
		}
	}
}

// excuse keeps the master's own absence from counting as the others' silence.
func (c *cluster) excuse() {
	for _, w := range c.workers {
		w.heard = c.now
	}
	for _, a := range c.running {
		a.heard = c.now
	}
}
