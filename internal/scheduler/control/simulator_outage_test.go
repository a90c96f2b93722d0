package control

import (
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// promisedOutage is what a job outlasts under the default settings.
const promisedOutage = 3 * time.Second

// service is the model of something that every task calls.
type service struct {
	downFrom, downUntil time.Time
	unreachableFrom     string // an executor whose every call fails

	failures  map[[2]int]map[int]int // that were counted, by stage and partition, and then by stage attempt
	notBefore map[[2]int]time.Time   // the least end of each pause, by stage and partition
	notAfter  map[[2]int]time.Time
}

// newService gives some runs an outage, and some a bad executor.
func (s *simulation) newService() service {
	made := service{failures: map[[2]int]map[int]int{}, notBefore: map[[2]int]time.Time{}, notAfter: map[[2]int]time.Time{}}
	switch {
	case s.chance(0.4):
		length := promisedOutage
		if s.patient {
			length += s.upTo(10 * time.Second)
		}
		made.downFrom = s.start.Add(s.upTo(10 * time.Second))
		made.downUntil = made.downFrom.Add(length)
	case s.patient && s.chance(0.3):
		made.unreachableFrom = "e0"
		s.after(s.upTo(time.Second), s.addExecutor) // so that there is a good one
	}
	return made
}

// callService returns the failure that an attempt meets now, or nil.
func (s *simulation) callService(p *process) *task.Failure {
	switch {
	case p.ID == s.unreachableFrom:
		return &task.Failure{Message: "no route"}
	case !s.now.Before(s.downFrom) && s.now.Before(s.downUntil):
		s.seen["call in an outage"]++
		return &task.Failure{Message: "unavailable"}
	}
	return nil
}

func (s *simulation) randomFailure() *task.Failure {
	failure := &task.Failure{Message: "boom"}
	if s.chance(0.3) {
		failure.Stack = "main.go:1"
	}
	if s.chance(0.2) {
		failure.RetryAfter = s.upTo(2 * s.config.Tasks.Retry.MaxRequested)
	}
	return failure
}

// judgeRetries checks the pauses and the bars.
func (s *simulation) judgeRetries(e event.Event) {
	switch e := e.(type) {
	case event.TaskStarted:
		early := s.notBefore[[2]int{e.Attempt.Stage, e.Attempt.Partition}].Sub(e.Time)
		require(early <= 0, "attempt %d began %v before the end of its pause", e.Attempt.ID, early)
	case event.TaskEnded:
		s.judgePause(e)
	case event.TasksWaiting:
		if e.Paused > 0 {
			s.seen["pause"]++
			require(e.Reason != 0, "stage %d pauses, and gives no reason", e.Stage)
		}
	case event.Excluded:
		if s.faultRate == 0 {
			s.seen["bar of a bad executor"]++
			require(e.Executor != "" && e.Executor == s.unreachableFrom, "a healthy executor was barred: %+v", e)
		}
	}
}

// judgePause works out for itself between which times the pause after an attempt must end.
func (s *simulation) judgePause(e event.TaskEnded) {
	a := e.Attempt
	partition := [2]int{a.Stage, a.Partition}
	if e.Ending == task.Succeeded {
		delete(s.notBefore, partition)
		delete(s.notAfter, partition)
		delete(s.failures, partition)
	}
	if e.Counted {
		if s.failures[partition] == nil {
			s.failures[partition] = map[int]int{}
		}
		s.failures[partition][a.StageAttempt]++
	}
	if !e.Counted || e.Ending != task.Failed {
		require(e.RetryAt.IsZero(), "attempt %d returned no error that counts, and yet pauses", a.ID)
		return
	}
	config := s.config.Tasks.Retry
	least := min(e.Failure.RetryAfter, config.MaxRequested)
	if e.Failure.Stack == "" {
		least = max(least, min(config.Wait<<min(s.failures[partition][a.StageAttempt]-1, 20), config.MaxWait))
	}
	s.notBefore[partition] = later(s.notBefore[partition], e.Time).Add(least)
	s.notAfter[partition] = later(s.notAfter[partition], e.Time).Add(least + least/2)
	require(!e.RetryAt.After(s.notAfter[partition]), "attempt %d pauses for too long: %v", a.ID, e.RetryAt.Sub(e.Time))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
