package master

import (
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/observe/web"
)

func gather(s *web.Samples, cluster api.Summary) {
	workers := map[string]float64{}
	for _, w := range cluster.Workers {
		workers[w.State]++
	}
	for _, state := range []string{api.WorkerAlive, api.WorkerDraining, api.WorkerUnreachable, api.WorkerLost} {
		s.Gauge("flint_master_workers", "Workers that are registered, or were lost lately.", workers[state], "state", state)
	}

	states := map[string]float64{}
	for _, a := range cluster.Applications {
		states[a.State]++
	}
	for number := range len(api.State_name) {
		state := api.State(number).String()
		s.Gauge("flint_master_applications", "Applications that the master remembers.", states[state], "state", state)
	}
	gatherConditions(s, "application", cluster.Applications)
	gatherConditions(s, "driver", cluster.Drivers)

	total := capacity(cluster.Workers)
	s.Gauge("flint_master_cores", "Cores of all workers.", float64(total.Cores))
	s.Gauge("flint_master_cores_used", "Cores that have been granted.", float64(total.UsedCores))
	s.Gauge("flint_master_memory_bytes", "Memory of all workers.", float64(total.Memory))
	s.Gauge("flint_master_memory_used_bytes", "Memory that has been granted.", float64(total.UsedMemory))
}

func gatherConditions(s *web.Samples, kind string, all []api.ApplicationSummary) {
	counts := map[api.Condition]float64{}
	for _, a := range all {
		counts[a.Condition]++
	}
	for _, condition := range api.ApplicationConditions {
		s.Gauge("flint_master_conditions", "Applications and drivers that the master remembers, by the state that its page shows.",
			counts[condition], "kind", kind, "condition", string(condition))
	}
}

// capacity sums the cores and memory of the workers that have not been lost.
func capacity(workers []api.WorkerSummary) (total api.WorkerSummary) {
	for _, w := range workers {
		if w.State != api.WorkerLost {
			total.Cores += w.Cores
			total.UsedCores += w.UsedCores
			total.Memory += w.Memory
			total.UsedMemory += w.UsedMemory
		}
	}
	return total
}
