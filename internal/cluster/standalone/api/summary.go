package api

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Summary is a cluster as flint status --json and the master's page give it.
type Summary struct {
	Workers        []WorkerSummary      `json:"workers"`
	StoppedWorkers []WorkerSummary      `json:"stoppedWorkers,omitempty"`
	Applications   []ApplicationSummary `json:"applications"`
	Drivers        []ApplicationSummary `json:"drivers"`
}

// The states of a worker.
const (
	WorkerAlive       = "ALIVE"
	WorkerDraining    = "DRAINING"
	WorkerUnreachable = "UNREACHABLE"
	WorkerLost        = "LOST"
	WorkerStopped     = "STOPPED"
)

// WorkerSummary is one worker. Its memory is in bytes.
type WorkerSummary struct {
	ID         string    `json:"id"`
	Address    string    `json:"address"`
	State      string    `json:"state"`
	Message    string    `json:"message,omitempty"`
	LastHeard  time.Time `json:"lastHeard,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	Platform   string    `json:"platform"`
	Cores      int64     `json:"cores"`
	UsedCores  int64     `json:"usedCores"`
	Memory     int64     `json:"memory"`
	UsedMemory int64     `json:"usedMemory"`
	WebURL     string    `json:"webUrl"`
}

// ApplicationSummary is an application, or a driver that the cluster runs.
type ApplicationSummary struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	State      string    `json:"state"`
	Condition  Condition `json:"condition"`
	Message    string    `json:"message,omitempty"`
	Driver     string    `json:"driver,omitempty"`
	ExitStatus int64     `json:"exitStatus,omitempty"`
	Failures   int64     `json:"failures,omitempty"`
	Submitted  time.Time `json:"submitted"`
	Ended      time.Time `json:"ended,omitzero"`
	// EndTimeUnknown says that Ended is only when the master gave up on it.
	EndTimeUnknown bool             `json:"endTimeUnknown,omitempty"`
	Cores          int64            `json:"cores"`
	WebURL         string           `json:"webUrl,omitempty"` // of its own pages, while it runs
	Processes      []ProcessSummary `json:"processes"`
	// EndedProcesses is given only to one who asks for this application alone.
	EndedProcesses []ProcessSummary `json:"endedProcesses,omitempty"`
}

// ProcessSummary is an executor, or one run of a driver.
type ProcessSummary struct {
	ID        int64     `json:"id"`
	Worker    string    `json:"worker"`
	Cores     int64     `json:"cores"`
	Memory    int64     `json:"memory"`
	Condition Condition `json:"condition"`
	Message   string    `json:"message,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
}

// Headline returns the first line of the message.
func (a ApplicationSummary) Headline() string { return Headline(a.Message) }

// Note returns the headline for a reader who sees the state. It begins with the condition, if that says more.
func (a ApplicationSummary) Note() string {
	switch {
	case strings.EqualFold(string(a.Condition), a.State):
		return a.Headline()
	case a.Message == "":
		return string(a.Condition)
	}
	return string(a.Condition) + ": " + a.Headline()
}

// Time returns the moment of some Unix nanoseconds, or the zero time for 0.
func Time(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

// Summary returns the cluster in the form that users see.
func (c *Cluster) Summary() Summary {
	s := Summary{Workers: []WorkerSummary{}, Applications: []ApplicationSummary{}, Drivers: []ApplicationSummary{}}
	for _, status := range slices.Concat(c.Workers, c.FormerWorkers) {
		if w := status.summary(c.WebUrl); w.State == WorkerStopped {
			s.StoppedWorkers = append(s.StoppedWorkers, w)
		} else {
			s.Workers = append(s.Workers, w)
		}
	}
	for _, a := range c.Applications {
		if a.Request.Submission {
			s.Drivers = append(s.Drivers, a.Summary(c.WebUrl))
		} else {
			s.Applications = append(s.Applications, a.Summary(c.WebUrl))
		}
	}
	return s
}

func (status *WorkerStatus) summary(masterURL string) WorkerSummary {
	w := status.Worker
	s := WorkerSummary{
		ID: w.Id, Address: w.Address, State: WorkerAlive, Platform: w.Platform, WebURL: w.WebUrl, LastHeard: Time(status.Heard),
		Cores: w.Cores, UsedCores: status.UsedCores, Memory: w.Memory, UsedMemory: status.UsedMemory,
	}
	if masterURL != "" && OnlyLocal(w.WebUrl, w.Address) {
		s.WebURL = masterURL + ProxyPath(w.Id)
	}
	switch {
	case status.End != nil:
		s.State = WorkerLost
		if status.End.State == State_FINISHED {
			s.State = WorkerStopped
		}
		s.Message = status.End.Reason
		s.Ended = Time(status.End.Time)
		s.WebURL = ""
	case !status.Connected:
		s.State = WorkerUnreachable
		s.Message = "it does not answer"
		if status.Heard == 0 {
			s.Message = "it has not been heard from since the master started"
		}
	case w.Draining:
		s.State = WorkerDraining
		s.Message = "it takes no new work, and stops when its applications have ended"
	}
	return s
}

// Summary returns the application in the form that users see. masterURL is that of the master's pages.
func (a *Application) Summary(masterURL string) ApplicationSummary {
	s := ApplicationSummary{
		ID: a.Request.Id, Name: a.Request.Name, State: a.State.String(), Condition: a.Condition(), Message: a.Message,
		Driver: a.Request.Parent, ExitStatus: a.Status, Failures: a.Failures, Submitted: time.Unix(0, a.Submitted),
		EndTimeUnknown: a.EndTimeUnknown, Processes: []ProcessSummary{},
	}
	if a.State.HasEnded() {
		s.Ended = time.Unix(0, a.Ended)
	} else if a.Site.GetUrl() != "" {
		s.WebURL = masterURL + ProxyPath(s.ID)
	}
	if a.State == State_FINISHED && s.Condition == Unknown {
		s.Message = "it closed its context, under an older Flint that did not report how its jobs went"
	}
	for _, p := range a.Processes {
		if p.End == nil {
			s.Cores += p.Cores
			s.Processes = append(s.Processes, p.Summary(a.Request))
		}
	}
	for _, p := range a.Past {
		s.EndedProcesses = append(s.EndedProcesses, p.Summary(a.Request))
	}
	slices.SortFunc(s.EndedProcesses, func(a, b ProcessSummary) int { return cmp.Compare(a.ID, b.ID) })
	return s
}

// Summary returns a process of a request in the form that users see.
func (p *Process) Summary(r *Request) ProcessSummary {
	return ProcessSummary{
		ID: p.Id, Worker: p.Worker, Cores: p.Cores, Memory: r.Memory, Condition: p.Condition(r.Submission),
		Message: p.End.GetReason(), Started: Time(p.Started), Ended: Time(p.End.GetTime()),
	}
}
