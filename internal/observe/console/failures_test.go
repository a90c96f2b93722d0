package console

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/dag"
)

func TestAFailureIsLoggedOnceUnlessItsActionReturnsIt(t *testing.T) {
	stage := &event.Stage{ID: 3}
	for name, c := range map[string]struct {
		wait  time.Duration
		then  []event.Event
		lines int
	}{
		"the retry is under way":  {holdFailures - 1, nil, 0},
		"the retry takes long":    {holdFailures, nil, 1},
		"the retry succeeds":      {0, []event.Event{event.StageCompleted{Stage: stage}}, 1},
		"a slow retry succeeds":   {time.Hour, []event.Event{event.StageCompleted{Stage: stage}}, 1},
		"another stage has ended": {0, []event.Event{event.JobEnded{Err: &dag.JobError{Stage: 2}}, event.ApplicationEnded{}}, 1},
		"the job fails": {0, []event.Event{
			event.StageCompleted{Stage: stage, Failure: "boom"},
			event.JobEnded{Err: &dag.JobError{Stage: 3, Message: "task 0 failed: boom"}}, event.ApplicationEnded{},
		}, 0},
		"the last attempt fails otherwise": {0, []event.Event{
			event.JobEnded{Err: &dag.JobError{Stage: 3, Message: "task 0 failed: duplicate key"}},
		}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var screen terminal
			log := NewLog(NewConsole(nil, &screen), slog.LevelWarn)
			log.OnEvent(event.StageSubmitted{Stage: stage})
			for range 4 {
				log.OnEvent(event.TaskEnded{Attempt: task.Attempt{Stage: 3}, Ending: task.Failed, Reason: "boom"})
			}
			time.Sleep(c.wait)
			synctest.Wait()
			for _, e := range c.then {
				log.OnEvent(e)
			}
			if got := screen.String(); strings.Count(got, "reason=boom") != c.lines {
				t.Errorf("%s: logged %q, want %d lines", name, got, c.lines)
			}
		})
	}
}
