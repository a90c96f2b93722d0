package sched

import (
	"fmt"
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// Heartbeat notes that an executor is alive, and reports whether it still counts as such.
func (s *Scheduler) Heartbeat(id string) bool {
	e := s.cluster.byID[id]
	if e != nil {
		e.lastHeard = s.log.Now()
	}
	return e != nil
}

// watchSilence brings the next check forward to when e could expire. Heartbeats leave that time
// alone, so that each costs one assignment.
func (s *Scheduler) watchSilence(e *executor) {
	if timeout := s.config.HeartbeatTimeout; timeout > 0 {
		s.nextSilence = Earliest(s.nextSilence, e.lastHeard.Add(timeout))
	}
}

func (s *Scheduler) expireSilent() {
	if !s.due(s.nextSilence) {
		return
	}
	s.nextSilence = time.Time{}
	timeout := s.config.HeartbeatTimeout
	for _, e := range slices.Clone(s.cluster.executors) {
		if s.due(e.lastHeard.Add(timeout)) {
			s.giveUp(Loss{Executor: e.ID, Reason: fmt.Sprintf("no heartbeat for %v", timeout), TasksAtFault: true})
		} else {
			s.watchSilence(e)
		}
	}
}

func (s *Scheduler) giveUp(loss Loss) {
	s.decisions.GiveUp = append(s.decisions.GiveUp, loss)
	s.notices = append(s.notices, Notice{Kind: GaveUp, Executor: loss.Executor})
	s.RemoveExecutor(loss)
}

// nextReaping returns when the oldest killed attempt will have had its time to stop.
func (s *Scheduler) nextReaping() time.Time {
	for len(s.dying) > 0 && s.dying[0].ended {
		s.dying[0], s.dying = nil, s.dying[1:]
	}
	if len(s.dying) == 0 {
		return time.Time{}
	}
	return s.dying[0].killedAt.Add(s.config.KillTimeout)
}

// reap takes back the slots of attempts that ignore their kills. Go cannot stop a goroutine, so the process must go.
func (s *Scheduler) reap() {
	for s.due(s.nextReaping()) {
		a := s.dying[0]
		reason := fmt.Sprintf("task %d of stage %d still runs %v %s",
			a.Partition, a.Stage, s.config.KillTimeout, event.IgnoredKill)
		if s.config.Local {
			s.log.Emit(event.Warning{At: s.log.At(), Message: reason + "; its slot is used again"})
			s.end(a, task.Outcome{Ending: task.Killed}, false)
		} else {
			s.giveUp(Loss{Executor: a.executor.ID, Reason: reason})
		}
	}
}
