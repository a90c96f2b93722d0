package eventlog

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
)

// The states of a log that does not give its application's outcome.
const (
	Running    = "running"
	Incomplete = "incomplete"
	Damaged    = "damaged"
)

const (
	// A log is silent when it has missed so many heartbeats.
	missedHeartbeats = 3
	// A log that has no heartbeats, such as Spark's, is silent after so long.
	silenceWithoutHeartbeats = time.Minute
)

// Summary is what a list of applications shows of a log.
type Summary struct {
	Start  event.ApplicationStarted // without its settings
	End    event.ApplicationEnded   // zero if the log has none
	Latest time.Time                // of any event that was read
	Jobs   int

	Size       int64
	Changed    time.Time
	InProgress bool // by its name
	Compacted  bool // so that it lacks jobs which had ended

	Read       bool  // a follower has been through it
	Damage     error // names the first bad line
	Unreadable error // of the file system, or of a format that is not read

	heartbeat time.Duration          // zero if the log has none
	standing  event.ApplicationEnded // the outcome so far, if the last action did not succeed
}

func (s *Summary) describeFiles(l listing) {
	s.InProgress, s.Size = l.inProgress, 0
	for _, p := range l.parts {
		s.Size += p.size
		s.Compacted = s.Compacted || p.isCompacted()
		if p.modified.After(s.Changed) {
			s.Changed = p.modified
		}
	}
}

// HasEnd reports whether the log records its application's end.
func (s *Summary) HasEnd() bool { return !s.End.Time.IsZero() }

// IsRunning reports whether the application has written to its log lately, and has not ended.
func (s *Summary) IsRunning(now time.Time) bool {
	patience := cmp.Or(missedHeartbeats*s.heartbeat, silenceWithoutHeartbeats)
	return s.InProgress && !s.HasEnd() && now.Sub(s.Changed) < patience
}

// Outcome returns the application's, as far as the log tells it.
func (s *Summary) Outcome(now time.Time) (_ event.Outcome, reason string) {
	switch {
	case s.HasEnd():
		return s.End.Outcome, s.End.Reason
	case s.IsRunning(now):
		return event.Unknown, ""
	case !s.InProgress:
		return event.Unknown, "the log has no end, so it has been cut off"
	case s.heartbeat == 0 && s.standing.Reason != "":
		return event.Unknown, "the log has no end, so the application is idle or has crashed; its last job ended with: " + s.standing.Reason
	case s.heartbeat == 0:
		return event.Unknown, "the log has no end, so the application is idle or has crashed"
	case s.standing.Outcome != event.Unknown: // as when a program answers an error with log.Fatal
		return s.standing.Outcome, s.standing.Reason
	}
	return event.Unknown, "the log has no end, and its driver no longer writes to it: " +
		"it was killed, has crashed or hangs, or exited without closing its context"
}

// State returns Running, Incomplete, Damaged or the name of an outcome, with the reason for it.
func (s *Summary) State(now time.Time) (state, reason string) {
	outcome, reason := s.Outcome(now)
	switch {
	case s.Unreadable != nil:
		return event.Unknown.String(), "the log cannot be read: " + s.Unreadable.Error()
	case !s.Read:
		return event.Unknown.String(), "the log has not been read yet"
	case s.Damage != nil:
		return Damaged, s.Damage.Error()
	case s.IsRunning(now):
		return Running, ""
	case !s.HasEnd() && outcome == event.Unknown:
		return Incomplete, reason
	}
	return outcome.String(), reason
}

// noteJobEnd keeps the outcome so far of a log that does not record one, such as Spark's.
func (s *Summary) noteJobEnd(e event.JobEnded) {
	s.standing = event.ApplicationEnded{}
	if e.Err == nil {
		return
	}
	reason, _, _ := strings.Cut(e.Err.Error(), "\n")
	s.standing.Reason = conf.RedactText(reason)
	if !e.Cancelled {
		s.standing.Outcome = event.Failed
	}
}

// inferOutcome is for the end of such a log. An exit code of 0 proves nothing: Spark also writes that from its
// shutdown hook, after an exception or a signal.
func (s *Summary) inferOutcome(exitCode int) (_ event.Outcome, reason string) {
	switch {
	case s.standing.Outcome != event.Unknown:
		return s.standing.Outcome, s.standing.Reason
	case exitCode != 0:
		return event.Failed, fmt.Sprintf("it stopped with exit code %d", exitCode)
	case s.standing.Reason != "":
		return event.Unknown, s.standing.Reason
	case s.Jobs == 0:
		return event.Unknown, "it has ended, and its log does not say how"
	}
	return event.Unknown, "it has ended, and its log does not say how; its last job succeeded"
}
