package worker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flint/flint/internal/cluster/standalone/api"
)

// view is a copy of what the worker's page and metrics show.
type view struct {
	self                             *api.Worker
	link                             masterLink
	drainBy                          time.Time
	processes, usedCores, usedMemory int64
}

func (w *Worker) view() view {
	w.mu.Lock()
	defer w.mu.Unlock()
	v := view{self: proto.CloneOf(w.self), link: w.link, drainBy: w.drainBy}
	for _, a := range w.apps {
		for _, p := range a.processes {
			if p.End == nil {
				v.processes++
				v.usedCores += p.Cores
				v.usedMemory += a.request.Memory
			}
		}
	}
	return v
}

// listed is a process that runs, or whose log is kept.
type listed struct {
	api.ProcessSummary
	application, name string
}

// list returns the live processes first, and otherwise the latest first.
func (w *Worker) list() []listed {
	all := map[processKey]listed{}
	for _, key := range w.Folder.logs() {
		earlier := api.ProcessSummary{ID: key.id, Condition: api.Unknown, Message: "it ran before this worker was started"}
		all[key] = listed{ProcessSummary: earlier, application: key.application}
	}
	w.mu.Lock()
	for key, r := range w.records {
		all[key] = listed{ProcessSummary: r.Summary(r.request), application: key.application, name: r.request.Name}
	}
	w.mu.Unlock()
	rank := func(l listed) int {
		if l.Condition == api.Starting || l.Condition == api.Running {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Values(all), func(a, b listed) int {
		return cmp.Or(rank(a)-rank(b), b.Started.Compare(a.Started), cmp.Compare(b.application, a.application), cmp.Compare(b.ID, a.ID))
	})
}
