package api

import (
	"strings"
	"syscall"
)

// Condition is the word that pages, flint status and metrics have for how something fares. It is finer than State,
// whose names are Spark's.
type Condition string

// The conditions of applications, drivers and processes.
const (
	Waiting     Condition = "waiting"
	Starting    Condition = "starting"
	Running     Condition = "running"
	Restarting  Condition = "restarting"  // a supervised driver between two runs
	Unreachable Condition = "unreachable" // it may be running, but it or its worker does not answer
	Succeeded   Condition = "succeeded"
	Ended       Condition = "ended" // an executor that exited in order, or was no longer needed
	Failed      Condition = "failed"
	Cancelled   Condition = "cancelled" // a driver that was killed before it ever ran
	Killed      Condition = "killed"
	Lost        Condition = "lost"
	Unknown     Condition = "unknown"
)

// ApplicationConditions lists all that an application or a driver can be in.
var ApplicationConditions = []Condition{
	Waiting, Running, Restarting, Unreachable, Succeeded, Failed, Cancelled, Killed, Lost, Unknown,
}

// Condition returns that of an application or a driver.
func (a *Application) Condition() Condition {
	driver := a.Request.GetSubmission()
	switch {
	case a.Unreachable:
		return Unreachable
	case a.State == State_WAITING && a.Failures > 0:
		return Restarting
	case a.State == State_KILLED && driver && a.NextProcess == 0:
		return Cancelled
	case a.State == State_FINISHED && (driver || a.Succeeded):
		return Succeeded
	case a.State == State_FINISHED:
		return Unknown
	}
	return Condition(strings.ToLower(a.State.String()))
}

// Condition returns that of an executor or, with driver, of one run of a driver.
func (p *Process) Condition(driver bool) Condition {
	switch {
	case p.End == nil && p.Unreachable:
		return Unreachable
	case p.End == nil && p.Running:
		return Running
	case p.End == nil:
		return Starting
	case p.End.Verdict() != State_FINISHED:
		return Condition(strings.ToLower(p.End.Verdict().String()))
	case driver:
		return Succeeded
	}
	return Ended
}

// Verdict returns the final state of the process that ended so.
func (e *End) Verdict() State {
	const signalled = 128 // a shell adds this to the number of the signal that ended a process
	if e.State.HasEnded() {
		return e.State
	}
	if e.ByWorker {
		return State_LOST
	}
	if e.Status == 0 {
		return State_FINISHED
	}
	switch syscall.Signal(e.Status - signalled) {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGKILL, syscall.SIGTERM:
		return State_KILLED
	default:
		return State_FAILED
	}
}

// Headline returns the first line of a reason.
func Headline(reason string) string {
	line, _, _ := strings.Cut(reason, "\n")
	return line
}

// Shorten returns at most limit bytes of text, as valid UTF-8, which is all that the protocol's strings may hold.
func Shorten(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
