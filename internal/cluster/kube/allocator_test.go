package kube

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/sched"
	"github.com/flint/flint/internal/testing/proctest"
)

type deafDriver struct{}

func (deafDriver) ExecutorAdded(task.Executor)      {}
func (deafDriver) ExecutorLost(sched.Loss)          {}
func (deafDriver) Heard(string, ...executor.Report) {}
func (deafDriver) Progressed([]task.Progress)       {}
func (deafDriver) Abort(error)                      {}
func (deafDriver) For(string) executor.Driver       { return nil }

// startOn starts an application that wants no executor yet.
func startOn(t *testing.T, server *fakeServer, settings map[string]string) *cluster {
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv(agent.IPVariable, "127.0.0.1")
	s, err := conf.New(conf.Layer{Values: merged(settings, map[string]string{
		"spark.master": "k8s://" + server.URL, "spark.kubernetes.container.image": "flint", "flint.kubernetes.program": "/job",
		"spark.dynamicAllocation.enabled": "true", "flint.executor.startTimeout": "1h",
	})})
	proctest.Must(t, err)
	started, err := Start(t.Context(), backend.Config{ID: "app", Settings: s, Driver: deafDriver{}, Warn: func(string) {}})
	proctest.Must(t, err)
	return started.(*cluster)
}

func TestFiveHundredExecutorsCostOneCallEach(t *testing.T) {
	const executors, evicted = 500, 10
	server := newFakeServer(t)
	c := startOn(t, server, map[string]string{"spark.kubernetes.allocation.batch.size": "100", "spark.kubernetes.allocation.batch.delay": "1ms"})
	settled := func(created, deleted int) func() bool {
		return func() (holds bool) {
			server.change(func() { holds = server.calls["POST pods"] >= created && len(server.pods) == created-deleted })
			return holds
		}
	}
	c.SetTarget(executors)
	proctest.Eventually(t, "all pods are made", settled(executors, 0))
	for id := range evicted {
		server.evict(executorPod("app", id))
	}
	proctest.Eventually(t, "the evicted ones are replaced", settled(executors+evicted, evicted))
	proctest.Must(t, c.Close())
	want := map[string]int{
		"GET pods":  3, // the search for orphans, and the informer's list and watch
		"POST pods": executors + evicted, "DELETE pods/{name}": evicted, "DELETE pods": 1, "POST secrets": 1, "DELETE secrets/{name}": 1,
	}
	if got := server.counts(); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// stepped is an allocator whose clock and news of pods are the test's.
type stepped struct {
	*allocator
	server *fakeServer
	time   time.Time
}

func newStepped(t *testing.T, target int) *stepped {
	s := &stepped{server: newFakeServer(t), time: time.Unix(1, 0)}
	c := startOn(t, s.server, nil)
	t.Cleanup(func() { proctest.Must(t, c.Close()) })
	c.stop()
	<-c.stopped
	s.allocator = newAllocator(c)
	s.clock = func() time.Time { return s.time }
	s.SetTarget(target)
	s.pass(turnEvery)
	return s
}

func (s *stepped) pass(d time.Duration) {
	for end := s.time.Add(d); s.time.Before(end); s.time = s.time.Add(turnEvery) {
		s.turn(context.Background())
	}
}

// showAll gives every pod that has been asked for the same health.
func (s *stepped) showAll(h health) {
	for id := range s.claims {
		s.observe(id, h, true)
	}
}

func TestASteadyTrickleOfLossesIsReplaced(t *testing.T) {
	s := newStepped(t, 10)
	for i := range 14 {
		if len(s.claims) < 8 {
			t.Fatalf("%d executors are left after %d losses", len(s.claims), i)
		}
		s.showAll(health{running: true})
		s.observe(slices.Min(slices.Collect(maps.Keys(s.claims))), health{ended: true}, true)
		s.pass(20 * time.Second)
	}
}

func TestGivingBackPodsDelaysNoLaterOne(t *testing.T) {
	s := newStepped(t, 0)
	for i := range 10 {
		s.SetTarget(1)
		if s.pass(turnEvery); len(s.claims) != 1 {
			t.Fatalf("job %d waits for its pod", i)
		}
		s.SetTarget(0)
		s.pass(2 * time.Second)
	}
}

func TestAnExecutorThatHasJoinedIsKeptWhateverTheInformerHasShown(t *testing.T) {
	s := newStepped(t, 1)
	conn, err := s.Credentials().Dial(s.Address())
	proctest.Must(t, err)
	defer conn.Close()
	stream, err := wire.NewDriverClient(conn).Attach(t.Context())
	proctest.Must(t, err)
	proctest.Must(t, stream.Send(&wire.Reports{Ready: &wire.Executor{Id: "0"}}))
	proctest.Eventually(t, "it has joined", func() bool { return s.Joined() == 1 })

	if s.pass(2 * unseenFor); s.Joined() != 1 {
		t.Fatal("it was ended because its pod has not been shown")
	}
	s.showAll(health{})
	s.SetTarget(0)
	if s.pass(time.Second); s.Joined() != 1 {
		t.Fatal("it was ended as one that has not started")
	}
	s.observe(0, health{}, false)
	if s.pass(time.Second); s.Joined() != 0 {
		t.Error("it outlives its pod")
	}
}

func TestARefusedDeletionIsTriedAgainSlowly(t *testing.T) {
	s := newStepped(t, 0)
	s.server.change(func() { s.server.noDeletes = true })
	s.observe(7, health{running: true}, true)
	s.pass(10 * time.Second)
	if tries := s.server.counts()["DELETE pods/{name}"]; tries < 2 || tries > 10 {
		t.Errorf("it was tried %d times", tries)
	}
}

func TestPodsThatEndBeforeTheyJoinExplainTheWait(t *testing.T) {
	s := newStepped(t, 1)
	for range 40 {
		s.showAll(health{ended: true, reason: "the pod was stopped: OutOfcpu"})
		s.pass(10 * time.Second)
	}
	if got := fmt.Sprint(s.Failure()); !strings.Contains(got, "OutOfcpu") {
		t.Errorf("got %s", got)
	}
}

func TestAThrottledAllocatorWaitsAsAskedAndStillHearsOfLosses(t *testing.T) {
	s := newStepped(t, 1)
	s.server.change(func() { s.server.throttles = true })
	s.SetTarget(2)
	s.pass(2 * time.Second)
	before := s.server.counts()

	s.observe(0, health{ended: true}, true)
	s.pass(throttledFor - 2*time.Second)
	if wanted, _ := s.Standing("0"); wanted {
		t.Error("the loss went unheard")
	}
	if during := s.server.counts(); during["POST pods"] != before["POST pods"] || during["DELETE pods/{name}"] > 0 {
		t.Errorf("the calls went from %v to %v", before, during)
	}
	s.server.change(func() { s.server.throttles = false })
	s.pass(3 * time.Second)
	s.server.change(func() {
		if got := slices.Sorted(maps.Keys(s.server.pods)); !slices.Equal(got, []string{"app-exec-1", "app-exec-2"}) || s.Failure() != nil {
			t.Errorf("got %v, %v", got, s.Failure())
		}
	})
}

func TestAProvisionalEndIsGivenTimeToTurnOutAnEviction(t *testing.T) {
	s := newStepped(t, 2)
	s.showAll(health{ended: true, ownFault: true, provisional: true})
	s.pass(settleWait / 2)
	s.observe(0, health{ended: true, reason: "Evicted"}, true)
	if lost := plan(s.situation).lost; !maps.Equal(lost, map[int]sched.Loss{0: {Reason: "Evicted"}}) {
		t.Errorf("got %v", lost)
	}
	// The other pod never fails, because its proxy lives on.
	s.now = s.now.Add(settleWait)
	if lost := plan(s.situation).lost; !lost[1].TasksAtFault {
		t.Errorf("got %v", lost)
	}
}
