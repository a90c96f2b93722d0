package monitor

import (
	"cmp"
	"time"

	"github.com/flint/flint/internal/observe/status"
)

// The pages, the REST API and the metrics all take their states from here.

// goesOn tells whether what the events leave running can be taken to be running now.
func (m *Monitor) goesOn() bool {
	if m.source != nil {
		return m.source.IsRunning(time.Now())
	}
	return m.live && m.app.Ended.IsZero()
}

// asserted returns a state that has an end, or one that goes on, or else Unknown.
func (m *Monitor) asserted(state status.State) status.State {
	switch state {
	case status.Running, status.Active, status.Pending, status.Alive:
		if !m.goesOn() {
			return status.Unknown
		}
	}
	return state
}

// applicationState returns the application's state and the reason for it.
func (m *Monitor) applicationState() (status.State, string) {
	if m.goesOn() {
		return status.Running, ""
	}
	if m.source != nil && !m.source.HasEnd() {
		state, reason := m.source.State(time.Now())
		return status.State(state), reason
	}
	return status.State(m.app.Outcome.String()), m.app.Reason
}

func (m *Monitor) jobState(j *status.Job) status.State { return m.asserted(j.State) }

func (m *Monitor) stageState(s *status.Stage) status.State {
	if s.State == status.Pending && !s.Expected {
		return status.Skipped
	}
	return m.asserted(s.State)
}

func (m *Monitor) executorState(x *status.Executor) status.State {
	if x.State() == status.Alive && !m.app.Ended.IsZero() {
		return status.Ended
	}
	return m.asserted(x.State())
}

// poolOf returns the pool that a job's or a stage's field stands for.
func poolOf(name string) string { return cmp.Or(name, "default") }
