package master

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flint/flint/internal/cluster/standalone/api"
)

// describe returns a copy of an application that anyone in the cluster may see.
func (c *cluster) describe(a *application) *api.Application {
	view := &api.Application{
		Request: summary(a.Request), State: a.State, Message: a.Message, Status: a.Status, Submitted: a.Submitted, Ended: a.Ended,
		Workers: maps.Clone(a.Workers), NextProcess: a.NextProcess, Failures: a.Failures, Succeeded: a.Succeeded,
		EndTimeUnknown: a.EndTimeUnknown, Site: a.Site,
	}
	for _, p := range a.Processes {
		w := c.workers[p.Worker]
		view.Processes = append(view.Processes, &api.Process{
			Id: p.Id, Worker: p.Worker, Cores: p.Cores, Running: p.Running, Started: p.Started, End: p.End,
			Unreachable: w == nil || w.session == 0 && !w.awaited,
		})
	}
	return view
}

func (c *cluster) grant(a *application) *api.Grant {
	grant := &api.Grant{Application: c.describe(a), MasterWebUrl: c.webURL}
	grant.Application.Standing = a.Standing // so that the driver knows that it was heard
	if len(a.Processes) == 0 && !a.State.HasEnded() {
		if obstacle := c.obstacle(a.Request); obstacle != "" {
			grant.Application.Message = obstacle
			grant.Impossible = true
			grant.NoWorkers = obstacle == noWorkers || obstacle == noUsableWorkers
		}
	}
	return grant
}

// report is describe for an operator. A driver acts on what it is told, so it hears only of workers that have surely
// hung up. An operator also learns of those that are merely silent.
func (c *cluster) report(a *application) *api.Application {
	view := c.describe(a)
	for _, p := range view.Processes {
		w := c.workers[p.Worker]
		p.Unreachable = w == nil || !c.answers(w.contact)
		if p.Unreachable && a.Request.Submission {
			view.Unreachable = true
			view.Message = "its worker " + p.Worker + " does not answer"
		}
	}
	if !a.Request.Submission && !a.State.HasEnded() && !c.answers(a.contact) {
		view.Unreachable = true
		view.Message = "its driver does not answer"
		if a.awaited {
			view.Message = "its driver has not been heard from since the master started"
		}
	}
	return view
}

// status lists the workers, and one application with its past processes or, if id is empty, all without them.
func (c *cluster) status(id string) *api.Cluster {
	status := &api.Cluster{FormerWorkers: slices.Clone(c.former), WebUrl: c.webURL}
	free := c.free(c.running)
	for _, id := range slices.Sorted(maps.Keys(c.workers)) {
		w := c.workers[id]
		status.Workers = append(status.Workers, &api.WorkerStatus{
			Worker: w.Worker, Connected: c.answers(w.contact), Heard: w.lastHeard(),
			UsedCores: w.Cores - free[id].cores, UsedMemory: w.Memory - free[id].memory,
		})
	}
	for _, a := range slices.Concat(c.ended, c.running) {
		if id != "" && id != a.Request.Id {
			continue
		}
		view := c.report(a)
		if id != "" {
			view.Logs = maps.Clone(a.Logs)
			view.Past = slices.Clone(a.Past)
		}
		status.Applications = append(status.Applications, view)
	}
	slices.SortStableFunc(status.Applications, func(a, b *api.Application) int { return cmp.Compare(a.Submitted, b.Submitted) })
	return status
}
