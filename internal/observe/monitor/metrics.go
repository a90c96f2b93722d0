package monitor

import (
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

func (m *Monitor) gather(s *web.Samples) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.Gauge("flint_application_info", "The application's id and name.", 1, "id", m.app.ID, "name", m.app.Name)
	s.Gauge("flint_slots", "Tasks that can run at a time.", float64(m.app.Slots()))
	s.Counter("flint_events_lost_total", "Events that these metrics missed.", float64(m.app.Lost))
	m.gatherJobs(s)
	m.gatherTasks(s)
	m.gatherExecutors(s)
}

func (m *Monitor) gatherJobs(s *web.Samples) {
	running := 0
	for _, j := range m.app.Jobs {
		if m.jobState(j) == status.Running {
			running++
		}
	}
	s.Gauge("flint_jobs_running", "Jobs that are running.", float64(running))
	for _, state := range []status.State{status.Succeeded, status.Failed, status.Cancelled} {
		s.Counter("flint_jobs_total", "Jobs that have ended.", float64(m.app.JobsEnded[state]), "state", string(state))
	}
}

func (m *Monitor) gatherTasks(s *web.Samples) {
	app, t := m.app, &m.app.Metrics
	ended := func(state status.State, n int) {
		s.Counter("flint_tasks_total", "Task attempts that have ended.", float64(n), "state", string(state))
	}
	ended(status.Succeeded, app.CompletedTasks)
	ended(status.Failed, app.FailedTasks-app.LostTasks)
	ended(status.Killed, app.KilledTasks)
	ended(status.Lost, app.LostTasks)

	s.Counter("flint_task_run_seconds_total", "Time that tasks ran.", t.RunTime.Seconds())
	s.Counter("flint_task_gc_seconds_total", "Time that tasks lost to the collector.", t.GCTime.Seconds())
	s.Counter("flint_task_fetch_wait_seconds_total", "Time that tasks waited for shuffle blocks.", t.FetchWait.Seconds())
	s.Counter("flint_spilled_bytes_total", "Bytes spilled to disk.", float64(t.SpilledBytes))

	moved := func(flow string, bytes, records int64) {
		s.Counter("flint_bytes_total", "Bytes that tasks moved.", float64(bytes), "flow", flow)
		s.Counter("flint_records_total", "Records that tasks moved.", float64(records), "flow", flow)
	}
	moved("input", t.InputBytes, t.InputRecords)
	moved("output", t.OutputBytes, t.OutputRecords)
	moved("shuffle_read", t.ShuffleReadBytes, t.ShuffleReadRecords)
	moved("shuffle_write", t.ShuffleWriteBytes, t.ShuffleWriteRecords)
}

func (m *Monitor) gatherExecutors(s *web.Samples) {
	for _, state := range []status.State{status.Removed, status.Killed, status.Lost} {
		gone := float64(m.app.ExecutorsRemoved[state])
		s.Counter("flint_executors_ended_total", "Executors that have left the application.", gone, "state", string(state))
	}
	usage := m.app.Usage()
	for _, x := range m.app.Executors {
		if x.State() != status.Alive {
			continue
		}
		cached := func(place string, bytes int64) {
			s.Gauge("flint_cached_bytes", "Bytes of cached blocks.", float64(bytes), "executor", x.ID, "place", place)
		}
		s.Gauge("flint_tasks_running", "Task attempts that are running.", float64(x.ActiveTasks), "executor", x.ID)
		cached("memory", usage[x.ID].Memory)
		cached("disk", usage[x.ID].Disk)
	}
}
