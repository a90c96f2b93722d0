package master

import (
	"cmp"
	"math"

	"github.com/flint/flint/internal/cluster/standalone/api"
)

// rememberedLogs is how many of an application's latest processes can be found by flint logs.
const rememberedLogs = 1000

// free returns what each worker has left beside the processes of the given applications.
func (c *cluster) free(beside []*application) map[string]*offer {
	free := make(map[string]*offer, len(c.workers))
	for id, w := range c.workers {
		free[id] = &offer{worker: id, cores: w.Cores, memory: w.Memory}
	}
	for _, a := range beside {
		for _, p := range a.Processes {
			if o := free[p.Worker]; o != nil && p.End == nil {
				o.cores, o.memory = o.cores-p.Cores, o.memory-a.Request.Memory
			}
		}
	}
	return free
}

func (w *worker) takesWork() bool { return w.session != 0 && !w.Draining }

// schedule places the drivers, and then each application's executors in order of arrival.
func (c *cluster) schedule() {
	free := c.free(c.running)
	for _, drivers := range []bool{true, false} {
		for _, a := range c.running {
			if a.Request.Submission == drivers && (drivers || a.session != 0) {
				c.grow(a, free)
			}
		}
	}
}

func (c *cluster) grow(a *application, free map[string]*offer) {
	r := a.Request
	d := demand{cores: r.Cores, minCores: r.MinCores, memory: r.Memory, maxCores: cmp.Or(r.MaxCores, c.defaultCores, math.MaxInt64), processes: a.Target}
	occupied := map[string]bool{}
	for _, p := range a.Processes {
		d.maxCores, d.processes, occupied[p.Worker] = d.maxCores-p.Cores, d.processes-1, true
	}
	var offers []offer
	for id, w := range c.workers {
		if w.takesWork() && w.Platform == r.Platform && !c.now.Before(a.setbacks[id].ends) && !c.now.Before(a.setbacks[""].ends) {
			offers = append(offers, offer{id, free[id].cores, free[id].memory, occupied[id]})
		}
	}
	for _, p := range place(d, offers, c.spreadOut) {
		free[p.worker].cores -= p.cores
		free[p.worker].memory -= r.Memory
		if a.Workers == nil {
			a.Workers = map[string]string{}
		}
		if a.Logs == nil {
			a.Logs = map[int64]string{}
		}
		a.Workers[p.worker], a.Logs[a.NextProcess] = c.workers[p.worker].Address, c.workers[p.worker].Address
		delete(a.Logs, a.NextProcess-rememberedLogs)
		a.Processes = append(a.Processes, &api.Process{Id: a.NextProcess, Worker: p.worker, Cores: p.cores, Started: c.now.UnixNano()})
		a.NextProcess++
	}
	if r.Submission {
		a.Admitted = a.NextProcess
	}
	a.State, a.Message = api.State_RUNNING, ""
	if len(a.Processes) == 0 && a.Target > 0 {
		a.State, a.Message = api.State_WAITING, c.whyWaiting(a, free)
	}
	if a.Failures > 0 {
		a.Message = c.restartNote(a)
	}
}

// plan returns what a worker should run, and whose files it should keep.
func (c *cluster) plan(worker string) *api.Plan {
	plan := &api.Plan{MasterWebUrl: c.webURL}
	for _, a := range c.running {
		if a.Workers[worker] == "" {
			continue
		}
		part := &api.Application{Request: a.Request}
		for _, p := range a.Processes {
			if p.Worker == worker && p.End == nil && p.Id < a.Admitted {
				part.Processes = append(part.Processes, &api.Process{Id: p.Id, Cores: p.Cores})
			}
		}
		plan.Applications = append(plan.Applications, part)
	}
	return plan
}
