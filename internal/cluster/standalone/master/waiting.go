package master

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

const (
	noWorkers       = "the master has no worker: start one with flint worker"
	noUsableWorkers = "each of the master's workers is draining or out of reach: see flint status"
)

// obstacle says why no worker could run a process of the request even if it were idle, or returns nothing.
func (c *cluster) obstacle(r *api.Request) string {
	var driver []*application
	var beside string
	if parent := c.find(r.Parent); parent != nil {
		driver, beside = append(driver, parent), " beside the driver"
	}
	cores, platforms := cmp.Or(r.Cores, r.MinCores), map[string]bool{}
	var mostCores, mostMemory int64
	for id, o := range c.free(driver) {
		w := c.workers[id]
		if !w.takesWork() {
			continue
		}
		if platforms[w.Platform] = true; w.Platform != r.Platform {
			continue
		}
		if o.cores >= cores && o.memory >= r.Memory {
			return ""
		}
		mostCores, mostMemory = max(mostCores, o.cores), max(mostMemory, o.memory)
	}
	switch {
	case len(c.workers) == 0:
		return noWorkers
	case len(platforms) == 0:
		return noUsableWorkers
	case !platforms[r.Platform]:
		return fmt.Sprintf("the program is built for %s, but the workers run %s: "+
			"give flint submit --deploy-mode cluster the program's package folder, "+
			"or a binary built with their GOOS and GOARCH", r.Platform, strings.Join(slices.Sorted(maps.Keys(platforms)), " and "))
	}
	return fmt.Sprintf("no worker has room%s for one %s (cores: %d, memory: %d MiB); the most that any has is %d cores, and %d MiB: "+
		"lower --%[2]s-cores or --%[2]s-memory, or start a larger worker",
		beside, role(r), cores, r.Memory/conf.MiB, mostCores, mostMemory/conf.MiB)
}

func role(r *api.Request) string {
	if r.Submission {
		return "driver"
	}
	return "executor"
}

// whyWaiting says why an application that wants a process has none. It names no amounts that are free,
// because each change of the text is stored, and printed by the driver.
func (c *cluster) whyWaiting(a *application, free map[string]*offer) string {
	r := a.Request
	if obstacle := c.obstacle(r); obstacle != "" {
		return obstacle
	}
	cores := cmp.Or(r.Cores, r.MinCores)
	if r.MaxCores == 0 && c.defaultCores > 0 && c.defaultCores < cores {
		return fmt.Sprintf("the master's %s is %d, and one executor needs %d cores: set --total-executor-cores",
			conf.DefaultCores.Name(), c.defaultCores, cores)
	}
	var someCores, someMemory bool
	for id, w := range c.workers {
		if !w.takesWork() || w.Platform != r.Platform {
			continue
		}
		hasCores, hasMemory := free[id].cores >= cores, free[id].memory >= r.Memory
		if hasCores && hasMemory {
			return "its last " + role(r) + " has just ended, and the next starts after a pause"
		}
		someCores = someCores || hasCores
		someMemory = someMemory || hasMemory
	}
	const taken = "other applications have the workers' "
	switch mebibytes := r.Memory / conf.MiB; {
	case someMemory && !someCores:
		return fmt.Sprintf(taken+"cores: no worker has %d free for one %s", cores, role(r))
	case someCores && !someMemory:
		return fmt.Sprintf(taken+"memory: no worker has %d MiB free for one %s", mebibytes, role(r))
	default:
		return fmt.Sprintf(taken+"cores and memory: no worker has both free for one %s (cores: %d, memory: %d MiB)",
			role(r), cores, mebibytes)
	}
}

// restartNote is the message of a supervised driver that has failed. It continues from the message about its wait.
func (c *cluster) restartNote(a *application) string {
	failed := fmt.Sprintf("it has failed %d times", a.Failures)
	if a.Failures == 1 {
		failed = "it has failed once"
	}
	var next string
	switch s := a.setbacks[""]; {
	case a.State == api.State_RUNNING:
		next = "was restarted"
	case c.now.Before(s.ends):
		next = fmt.Sprint("will be restarted after a pause of ", s.ends.Sub(s.last))
	default:
		next = "will be restarted when there is room (" + a.Message + ")"
	}
	return fmt.Sprintf("%s, and %s; the last time, %s", failed, next, a.LastFailure)
}
