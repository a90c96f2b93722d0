package master

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/flint/flint/internal/cluster/standalone/api"
)

const (
	// rememberedProcesses is of how many of an application's processes the master keeps how they ended.
	rememberedProcesses = 100
	// longestNote bounds what is kept of why a process ended. Its log has the rest.
	longestNote = 500
)

// verdict is how an application or a driver ended.
type verdict struct {
	state     api.State
	reason    string
	time      int64 // Unix nanoseconds; 0 if it is not known
	succeeded bool
	presumed  bool // the master inferred it, and would believe the driver's own account instead
}

func (c *cluster) end(a *application, v verdict) {
	if a.State.HasEnded() {
		return
	}
	c.record(a, v)
	for _, p := range a.Processes {
		if p.End == nil {
			a.remember(p, a.leftoverEnd())
		}
	}
	a.Processes, a.Workers, a.setbacks = nil, nil, nil
	a.Standing, a.LastFailure = nil, ""
	a.Request = summary(a.Request)
	c.running = slices.DeleteFunc(c.running, func(other *application) bool { return other == a })
	c.ended = keepLatest(append(c.ended, a), c.retained)
	c.endChildren(a, v)
}

func (c *cluster) record(a *application, v verdict) {
	slog.Info("application ended", "id", a.Request.Id, "state", v.state)
	a.State, a.Message = v.state, v.reason
	a.Succeeded, a.Presumed = v.succeeded, v.presumed
	a.Ended = cmp.Or(v.time, c.now.UnixNano())
	a.EndTimeUnknown = v.time == 0
	a.sealed = false
}

// leftoverEnd is the end of a process that its worker stops because the application has ended.
func (a *application) leftoverEnd() *api.End {
	if a.Request.Submission {
		return &api.End{State: a.State, Reason: a.Message, Time: a.Ended}
	}
	return &api.End{State: api.State_FINISHED, Reason: "its application ended", Time: a.Ended}
}

// remember keeps how a process ended.
func (a *application) remember(p *api.Process, end *api.End) {
	brief := &api.End{
		State: end.Verdict(), Reason: api.Shorten(api.Headline(end.Reason), longestNote), Status: end.Status, Time: end.Time,
	}
	past := &api.Process{Id: p.Id, Worker: p.Worker, Cores: p.Cores, Started: p.Started, End: brief}
	a.Past = keepLatest(append(a.Past, past), rememberedProcesses)
}

// hearEnding takes a driver's own account of its application's end.
func (c *cluster) hearEnding(a *application, ending *api.Ending, when int64) {
	if !ending.State.HasEnded() || a.Request.Submission {
		return
	}
	v := verdictOf(ending, when)
	if a.Presumed {
		c.record(a, v)
	} else {
		c.end(a, v)
	}
}

func verdictOf(ending *api.Ending, when int64) verdict {
	return verdict{state: ending.State, reason: ending.Reason, time: when, succeeded: ending.State == api.State_FINISHED}
}

// standing returns what the driver last said would hold if it exited, unless the master may have missed later news.
func (a *application) standing(when int64) (v verdict, ok bool) {
	if a.awaited || !a.Standing.GetState().HasEnded() {
		return verdict{}, false
	}
	return verdictOf(a.Standing, when), true
}

// kill ends an application or a driver at an operator's wish. how continues "it was killed".
func (c *cluster) kill(a *application, how string) {
	reason := "it was killed " + how
	if a.Request.Submission && a.NextProcess == 0 {
		reason += ", before it started"
	}
	c.end(a, verdict{state: api.State_KILLED, reason: reason, time: c.now.UnixNano()})
}

// endChildren ends the applications that a run of a driver has left open.
func (c *cluster) endChildren(driver *application, run verdict) {
	for _, child := range slices.Clone(c.running) {
		if child.Request.Parent != driver.Request.Id {
			continue
		}
		v, told := child.standing(run.time)
		switch {
		case run.state != api.State_FINISHED && v.state != run.state:
			v = verdict{state: run.state, reason: "its driver ended: " + run.reason, time: run.time}
		case !told:
			v = verdict{state: run.state, reason: "its driver exited with status 0", time: run.time, succeeded: true}
		}
		v.presumed = true
		c.end(child, v)
	}
}

// endProcess frees a process's resources. An executor stays among the processes until its driver has seen its end.
func (c *cluster) endProcess(a *application, p *api.Process, end *api.End) {
	if p.End != nil || a.State.HasEnded() {
		return
	}
	p.End = end
	a.remember(p, end)
	run := verdict{state: end.Verdict(), reason: end.Reason, time: end.Time}
	switch {
	case !a.Request.Submission:
		c.setBack(a, p.Worker, 50*time.Millisecond)
	case end.Status == 0:
		run.reason = ""
		c.end(a, run)
	case a.Request.Supervise:
		a.Processes = nil
		a.Failures++
		a.LastFailure = end.Reason
		c.endChildren(a, run)
		c.setBack(a, "", time.Second)
	default:
		a.Status = end.Status
		c.end(a, run)
	}
}

// deserted reports whether an application's driver has gone, and is not merely out of reach: executors exit in
// order when their driver does. Of a driver that the cluster runs, its worker will soon tell more.
func (c *cluster) deserted(a *application) bool {
	if a.session != 0 || len(a.Processes) == 0 {
		return false
	}
	if parent := c.find(a.Request.Parent); parent != nil && !parent.State.HasEnded() {
		return false
	}
	return !slices.ContainsFunc(a.Processes, func(p *api.Process) bool { return p.End == nil || p.End.Status != 0 })
}

// desertion is the verdict on an application that is deserted.
func (c *cluster) desertion(a *application) verdict {
	var when int64
	for _, p := range a.Processes {
		when = max(when, p.End.Time)
	}
	v, told := a.standing(when)
	switch {
	case a.awaited:
		v = verdict{state: api.State_UNKNOWN, reason: "it ended while the master was down, and no worker heard how", time: when}
	case !told:
		const reason = "its driver went away without closing its context: it exited, crashed or was killed"
		v = verdict{state: api.State_LOST, reason: reason, time: when}
	}
	v.presumed = true
	return v
}

// silence is the verdict on an application whose driver has not been heard for too long. When it ended is not known.
func (c *cluster) silence(a *application) verdict {
	if a.awaited {
		reason := fmt.Sprint("its driver did not come back within ", c.timeout, " of the master's start")
		return verdict{state: api.State_UNKNOWN, reason: reason, presumed: true}
	}
	return verdict{state: api.State_LOST, reason: fmt.Sprint("its driver was silent for ", c.timeout), presumed: true}
}
