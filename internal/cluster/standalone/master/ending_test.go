package master

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

var sampleDir = flag.String("sample", "", "a folder to write a sample of the stored state to")

// story drives a cluster with one worker by hand.
type story struct {
	*testing.T
	*cluster
	session int // the worker's
}

func newStory(t *testing.T) *story {
	c := &cluster{timeout: time.Minute, formerFor: time.Hour, retained: 9, workers: map[string]*worker{}, now: time.Unix(1e9, 0)}
	s := &story{T: t, cluster: c, session: 1}
	s.workerSays(nil)
	return s
}

func (s *story) workerSays(applications map[string]*api.Processes) {
	self := &api.Worker{Id: "w", Address: "h:1", Cores: 2, Memory: 4 << 20, Platform: "linux/amd64"}
	s.hearWorker(&api.WorkerState{Worker: self, Applications: applications}, s.session)
	s.pass(0)
}

func (s *story) pass(d time.Duration) {
	s.now = s.now.Add(d)
	s.expire()
	s.schedule()
}

// start adds an application that wants one executor, or a driver.
func (s *story) start(r *api.Request) *application {
	a := s.add(r)
	if !r.Submission {
		s.hearDriver(a, &api.DriverState{Target: 1}, 2)
	}
	s.pass(0)
	return a
}

// exits ends the latest process of an application.
func (s *story) exits(a *application, end *api.End) {
	s.workerSays(map[string]*api.Processes{a.Request.Id: {Processes: []*api.Process{{Id: a.NextProcess - 1, End: end}}}})
}

// masterRestarts leaves the cluster as the journal would give it back.
func (s *story) masterRestarts(after time.Duration) {
	s.now = s.now.Add(after)
	for _, a := range s.running {
		a.contact = contact{awaited: true}
	}
	s.workers["w"].contact = contact{awaited: true}
	s.session++
	s.excuse()
}

func (s *story) expect(a *application, state string, condition api.Condition, words ...string) api.ApplicationSummary {
	s.Helper()
	got := s.status(a.Request.Id).Applications[0].Summary("")
	if got.State != state || got.Condition != condition {
		s.Errorf("got %s, %s (%s); want %s, %s", got.State, got.Condition, got.Message, state, condition)
	}
	for _, word := range words {
		if !strings.Contains(got.Message, word) {
			s.Errorf("%q lacks %q", got.Message, word)
		}
	}
	return got
}

func unsupervised() *api.Request {
	r := request("driver")
	r.Supervise = false
	return r
}

func TestAnApplicationEndsAsItsDriverSays(t *testing.T) {
	for _, c := range []struct {
		ending    *api.Ending
		state     string
		condition api.Condition
		reason    string
	}{
		{&api.Ending{State: api.State_FINISHED}, "FINISHED", api.Succeeded, ""},
		{&api.Ending{State: api.State_FAILED, Reason: "Count failed"}, "FAILED", api.Failed, "Count failed"},
		{&api.Ending{State: api.State_KILLED, Reason: "a signal"}, "KILLED", api.Killed, "a signal"},
		{&api.Ending{State: api.State_UNKNOWN, Reason: "cancelled"}, "UNKNOWN", api.Unknown, "cancelled"},
		{nil, "FINISHED", api.Unknown, "an older Flint"},
	} {
		s := newStory(t)
		a := s.start(request("app"))
		s.hearDriver(a, &api.DriverState{Leaving: true, Ending: c.ending}, 2)
		if got := s.expect(a, c.state, c.condition, c.reason); len(got.EndedProcesses) != 1 || got.EndedProcesses[0].Condition != api.Ended {
			t.Errorf("its executors are %+v", got.EndedProcesses)
		}
	}
}

func TestADriverThatLeavesNoWord(t *testing.T) {
	s := newStory(t)
	a := s.start(request("app"))
	a.session = 0
	s.expect(a, "RUNNING", api.Unreachable, "does not answer")
	s.exits(a, new(api.End))
	s.expect(a, "LOST", api.Lost, "without closing its context")

	s = newStory(t)
	a = s.start(request("app"))
	s.hearDriver(a, &api.DriverState{Target: 1, Ending: &api.Ending{State: api.State_FAILED, Reason: "Count failed"}}, 2)
	s.expect(a, "RUNNING", api.Running)
	a.session = 0
	s.exits(a, new(api.End))
	s.expect(a, "FAILED", api.Failed, "Count failed")
}

func TestAnEndWhileTheMasterIsDown(t *testing.T) {
	s := newStory(t)
	a := s.start(request("app"))
	exited, closed := s.now.Add(3*time.Second), s.now.Add(2*time.Second)
	s.masterRestarts(time.Hour)
	s.expect(a, "RUNNING", api.Unreachable, "since the master started")
	s.exits(a, &api.End{Time: exited.UnixNano()})
	if got := s.expect(a, "UNKNOWN", api.Unknown, "while the master was down"); !got.Ended.Equal(exited) {
		t.Errorf("it ended at %v, not when its executor did", got.Ended)
	}
	// Another worker has the driver's own account.
	s.workerSays(map[string]*api.Processes{a.Request.Id: {Ending: &api.Ending{State: api.State_FINISHED, Time: closed.UnixNano()}}})
	if got := s.expect(a, "FINISHED", api.Succeeded); !got.Ended.Equal(closed) || got.Message != "" {
		t.Errorf("got %+v", got)
	}

	s = newStory(t)
	a = s.start(request("app"))
	s.masterRestarts(time.Hour)
	s.pass(2 * time.Minute)
	if got := s.expect(a, "UNKNOWN", api.Unknown, "did not come back"); !got.EndTimeUnknown || took(got).Text != "unknown" {
		t.Errorf("a duration is asserted: %+v", got)
	}
}

func TestADriverAndItsOpenApplicationEndAlike(t *testing.T) {
	for _, c := range []struct {
		end       *api.End
		state     string
		condition api.Condition
	}{
		{&api.End{}, "FINISHED", api.Succeeded},
		{&api.End{Status: 2, Reason: "panic: no"}, "FAILED", api.Failed},
		{&api.End{Status: 143, Reason: "signal: terminated"}, "KILLED", api.Killed},
	} {
		s := newStory(t)
		driver := s.start(unsupervised())
		r := request("app")
		r.Parent = driver.Request.Id
		a := s.start(r)
		a.session = 0
		s.exits(a, new(api.End)) // its executor is the first to notice
		s.exits(driver, c.end)
		s.expect(driver, c.state, c.condition, c.end.Reason)
		s.expect(a, c.state, c.condition, c.end.Reason)
	}
}

func TestAnIdleExecutorIsNotLost(t *testing.T) {
	for want, state := range map[api.Condition]*api.DriverState{
		api.Ended:   {Seen: 1, Site: new(api.Site), Idle: []int64{0}},
		api.Lost:    {Seen: 1, Site: new(api.Site)},
		api.Unknown: {Seen: 1},
	} {
		s := newStory(t)
		a := s.start(request("app"))
		s.hearDriver(a, state, 2)
		if got := s.expect(a, "RUNNING", api.Running).EndedProcesses; len(got) != 1 || got[0].Condition != want {
			t.Errorf("want %s, got %+v", want, got)
		}
	}
}

func TestKillingADriver(t *testing.T) {
	s := newStory(t)
	r := request("driver")
	r.Cores, r.Id = 2, "driver-first"
	first, queued := s.start(r), s.start(request("driver"))
	s.kill(queued, "by hand")
	s.kill(first, "by hand")
	s.pass(time.Second)
	s.expect(queued, "KILLED", api.Cancelled, "killed by hand, before it started")
	s.expect(first, "KILLED", api.Killed, "killed by hand")
}

func TestASupervisedDriverSaysHowOftenItFailed(t *testing.T) {
	s := newStory(t)
	a := s.start(request("driver"))
	seven := &api.End{Status: 7, Reason: "its process ended (exit status 7)"}
	s.exits(a, seven)
	s.expect(a, "RUNNING", api.Running, "failed once, and was restarted", "exit status 7")
	s.exits(a, seven)
	got := s.expect(a, "WAITING", api.Restarting, "failed 2 times, and will be restarted after a pause of 1s", "exit status 7")
	if got.Failures != 2 || len(got.EndedProcesses) != 2 || got.EndedProcesses[1].Condition != api.Failed {
		t.Errorf("got %+v", got)
	}
	if state := newMasterJSON("", s.status(""), s.now).ActiveDrivers[0].State; state != "RELAUNCHING" {
		t.Errorf("Spark's field has %s", state)
	}
	s.pass(time.Second)
	s.exits(a, new(api.End))
	s.expect(a, "FINISHED", api.Succeeded)
}

func TestAWaitSaysWhatIsShort(t *testing.T) {
	for _, c := range []struct {
		cores, memory int64 // that another has
		want          string
	}{{2, 1, "workers' cores: no worker has 1 free"}, {1, 4, "workers' memory: no worker has 1 MiB free"}, {2, 4, "cores and memory"}} {
		s := newStory(t)
		other, r := request("driver"), request("app")
		other.Cores, other.Memory, r.Memory = c.cores, c.memory<<20, 1<<20
		s.start(other)
		s.expect(s.start(r), "WAITING", api.Waiting, c.want)
	}

	s := newStory(t)
	r := request("app")
	s.defaultCores, r.Cores = 1, 2
	a := s.start(r)
	s.expect(a, "WAITING", api.Waiting, "spark.deploy.defaultCores is 1")
	s.workers["w"].Draining = true
	s.pass(0)
	s.expect(a, "WAITING", api.Waiting, "draining or out of reach")
}

func TestALostWorkerStaysListed(t *testing.T) {
	s := newStory(t)
	driver, heard := s.start(unsupervised()), s.now
	workers := func() []api.WorkerSummary { return s.status("").Summary().Workers }
	s.pass(10 * time.Second)
	if w := workers()[0]; w.State != api.WorkerUnreachable {
		t.Errorf("a silent worker is %+v", w)
	}
	s.expect(driver, "RUNNING", api.Unreachable, "its worker w")
	s.pass(time.Minute)
	w := workers()[0]
	if w.State != api.WorkerLost || w.Message != "it was silent for 1m0s" || !w.Ended.Equal(s.now) || !w.LastHeard.Equal(heard) {
		t.Errorf("got %+v", w)
	}
	if total := capacity(workers()); total.Cores != 0 || !strings.Contains(workerTrouble(workers()), "h:1 was lost") {
		t.Errorf("it still counts, or is not pointed out: %+v", total)
	}
	s.expect(driver, "LOST", api.Lost, "its worker w was silent")

	s.workerSays(nil)
	if all := workers(); len(all) != 1 || all[0].State != api.WorkerAlive {
		t.Errorf("one that came back is %+v", all)
	}
	s.pass(2 * time.Minute)
	if s.pass(2 * time.Hour); len(workers()) != 0 {
		t.Error("it is listed for ever")
	}
}

// eventful leaves in c one of each thing that version 2 of the stored state added.
func eventful(t *testing.T, c *cluster) {
	s := &story{T: t, cluster: c, session: 1}
	s.workerSays(nil)
	s.exits(s.start(request("driver")), &api.End{Status: 7, Reason: "exit status 7"})
	a := s.start(request("app"))
	s.hearDriver(a, &api.DriverState{Leaving: true, Ending: &api.Ending{State: api.State_FINISHED}, Site: &api.Site{EventLog: true}}, 2)
	s.removeWorker(c.workers["w"], api.State_LOST, "was silent")
}

func TestEndsAreReadBack(t *testing.T) {
	fresh, sample := t.TempDir(), t.TempDir()
	if *sampleDir != "" {
		fresh = *sampleDir
	}
	m := openMaster(t, fresh)
	proctest.Must(t, m.change(func(c *cluster) { eventful(t, c) }))
	proctest.Must(t, m.journal.db.Close())
	proctest.Must(t, os.CopyFS(sample, os.DirFS("testdata/state-v2")))
	for _, dir := range []string{fresh, sample} {
		m := openMaster(t, dir)
		all := m.snapshot("").Summary()
		runs := m.snapshot(all.Drivers[0].ID).Summary().Drivers[0].EndedProcesses
		got := fmt.Sprintln(all.Workers[0].State, all.Applications[0].Condition, all.Drivers[0].Failures, runs[0].Condition, runs[1].Condition)
		if want := "LOST succeeded 2 failed lost\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALateAccountIsStored(t *testing.T) {
	dir := t.TempDir()
	m := openMaster(t, dir)
	var a *application
	proctest.Must(t, m.change(func(c *cluster) {
		a = c.add(request("app"))
		c.end(a, c.silence(a))
	}))
	proctest.Must(t, m.change(func(c *cluster) { c.hearEnding(a, &api.Ending{State: api.State_FINISHED}, a.Submitted) }))
	proctest.Must(t, m.journal.db.Close())
	if got := openMaster(t, dir).snapshot("").Applications[0].Condition(); got != api.Succeeded {
		t.Errorf("got %s", got)
	}
}
