package status

import "github.com/flint/flint/internal/model/event"

// taskProgressed gives a running task the metrics that it has so far. Tallies count a task's metrics only at its end.
func (a *Application) taskProgressed(e event.TaskProgressed) {
	s := a.Stage(e.Stage, e.StageAttempt)
	if s == nil {
		return
	}
	if t := s.running[e.Attempt]; t != nil {
		t.Metrics = e.Metrics()
	}
}
