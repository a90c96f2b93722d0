package diagnose

import (
	"fmt"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
)

// retries follows the pauses that a stage attempt's tasks make after their errors.
type retries struct {
	pauses       int
	reason, site string        // of the latest error
	waited       time.Duration // while nothing but a pause kept the stage's pending tasks from running
	waitingSince time.Time
}

func (r *retries) taskEnded(e *event.TaskEnded) {
	if e.RetryAt.IsZero() {
		return
	}
	r.pauses++
	r.reason = e.Reason
	if e.Failure != nil {
		r.site = e.Failure.Site
	}
}

func (r *retries) tasksWaiting(e event.TasksWaiting) {
	r.waited = r.waitedBy(e.Time)
	r.waitingSince = time.Time{}
	if e.Reason == event.ForRetry {
		r.waitingSince = e.Time
	}
}

func (r *retries) waitedBy(now time.Time) time.Duration {
	if r.waitingSince.IsZero() {
		return r.waited
	}
	return r.waited + max(0, now.Sub(r.waitingSince))
}

func (r *retries) finding(c *chart) *Finding {
	if r.pauses == 0 {
		return nil
	}
	reason, _, _ := strings.Cut(r.reason, "\n")
	waited := r.waitedBy(c.now)
	return &Finding{
		Kind: RetryWait, Where: r.site, Cost: waited,
		Evidence: fmt.Sprintf("Tasks returned %s, and for %s the stage had none to start but those that paused before a retry. "+
			"The latest error: %.300s", human.Plural(r.pauses, "error"), human.Duration(waited), reason),
		Fix: "Look at the service that the error names. If it is overloaded, call it from fewer tasks at a time, as after Coalesce. " +
			"If no retry can mend the error, return it as flint.Permanent(err), which fails the job at once.",
	}
}
