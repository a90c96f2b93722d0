package control

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// transcript puts the schedulers' decisions into words.
type transcript struct{ strings.Builder }

func (t *transcript) say(format string, args ...any) { fmt.Fprintf(t, "    "+format+"\n", args...) }

func attemptName(a task.Attempt, executor string) string {
	return fmt.Sprintf("%d.%d/%d@%s", a.Stage, a.StageAttempt, a.Partition, executor)
}

// describe takes all launches so far, and notes which have ended.
func (t *transcript) describe(ready Ready, launches []Launch, ended map[task.ID]bool) {
	for _, kill := range ready.Kills {
		t.say("kill %s: %s", attemptName(launches[kill.Attempt].Attempt, kill.Executor), kill.Reason)
	}
	for _, loss := range ready.GiveUp {
		t.say("give up %s: %s", loss.Executor, loss.Reason)
	}
	for _, update := range ready.Updates {
		t.say("merge the updates of %d/%d", update.Stage, update.Partition)
	}
	for _, result := range ready.Results {
		t.say("deliver %d to job %d", result.Index, result.Job)
	}
	for _, e := range ready.Events {
		if e, ok := e.(event.TaskEnded); ok {
			ended[e.Attempt.ID] = true
		}
		t.event(e)
	}
}

func (t *transcript) event(e event.Event) {
	switch e := e.(type) {
	case event.JobEnded:
		t.say("job %d ends: %v", e.Job, cmp.Or(any(e.Err), "ok"))
	case event.JobReplanned:
		t.say("job %d is planned again, with %d stages", e.Job, len(e.Stages))
	case event.StageSubmitted:
		t.say("stage %d.%d (%s) starts, for job %d in pool %s; tasks: %d", e.Stage.ID, e.Attempt, e.Stage.Name, e.Job, e.Pool, e.Tasks)
	case event.StageCompleted:
		t.say("stage %d.%d ends: %s", e.Stage.ID, e.Attempt, cmp.Or(e.Failure, "ok"))
	case event.StageSkipped:
		t.say("stage %d (%s) was skipped", e.Stage.ID, e.Stage.Name)
	case event.RolledBack:
		t.say("roll back the readers of shuffle %d: shuffles %v, results of jobs %v", e.Shuffle, e.Shuffles, e.Jobs)
	case event.TaskStarted:
		var notes string
		if e.Locality != event.ProcessLocal {
			notes = " " + e.Locality.String()
		}
		if e.Attempt.Speculative {
			notes += " as a copy"
		}
		t.say("launch %s%s", attemptName(e.Attempt, e.Executor), notes)
	case event.TaskEnded:
		if e.Ending != task.Succeeded {
			how := [...]string{task.Failed: "failed", task.FetchFailed: "could not fetch", task.Killed: "was killed", task.CommitDenied: "was denied", task.ExecutorLost: "was lost"}
			t.say("%s %s, %s", attemptName(e.Attempt, e.Executor), how[e.Ending], map[bool]string{true: "counted", false: "not counted"}[e.Counted])
		}
		if !e.RetryAt.IsZero() {
			t.say("%s pauses for %v", attemptName(e.Attempt, e.Executor), e.RetryAt.Sub(e.Time).Round(time.Millisecond))
		}
	case event.TasksWaiting:
		if e.Reason != 0 && e.Reason != event.NoFreeSlot {
			t.say("stage %d.%d waits: %v", e.Stage, e.StageAttempt, e.Reason)
		}
	case event.Excluded:
		t.say("bar %s for the %s", cmp.Or(e.Executor, "host "+e.Host), map[bool]string{true: "stage", false: "application"}[e.Until.IsZero()])
	case event.Unexcluded:
		t.say("unbar %s", cmp.Or(e.Executor, "host "+e.Host))
	case event.Warning:
		t.say("warning: %s", e.Message)
	}
}
