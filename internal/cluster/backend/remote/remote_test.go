package remote

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/sched"
	"github.com/flint/flint/internal/ship"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// diary is a driver that only notes what it is told.
type diary chan string

func (d diary) ExecutorAdded(e task.Executor)    { d <- "added " + e.ID }
func (d diary) ExecutorLost(l sched.Loss)        { d <- "lost " + l.Executor + ": " + l.Reason }
func (d diary) Heard(string, ...executor.Report) {}

func (d diary) Progressed([]task.Progress) {}
func (d diary) Abort(err error)            { d <- "abort: " + err.Error() }
func (d diary) For(string) executor.Driver { return nil }

type fixture struct {
	*Hub
	t      *testing.T
	diary  diary
	client wire.DriverClient
}

func newFixture(t *testing.T) fixture {
	secret, d := rpc.NewSecret(), make(diary, 10)
	hub := must(Listen(backend.Config{Settings: must(conf.New()), Driver: d}, "127.0.0.1:0", secret))
	conn := must(must(rpc.NewCredentials(secret)).Dial(hub.Address()))
	t.Cleanup(func() {
		hub.Close()
		conn.Close()
		if len(d) > 0 {
			t.Errorf("the driver was also told %q", <-d)
		}
	})
	return fixture{hub, t, d, wire.NewDriverClient(conn)}
}

func (f fixture) attach(ctx context.Context, id string) wire.Driver_AttachClient {
	stream := must(f.client.Attach(ctx))
	if err := stream.Send(&wire.Reports{Ready: &wire.Executor{Id: id}}); err != nil {
		f.t.Fatal(err)
	}
	return stream
}

func (f fixture) told(want string) {
	f.t.Helper()
	if got := <-f.diary; !strings.HasPrefix(got, want) {
		f.t.Errorf("the driver was told %q, want %q", got, want)
	}
}

func TestOnlyAnExpectedExecutorOfTheSameBinaryJoins(t *testing.T) {
	f := newFixture(t)
	f.Expect("7", func() {})
	hash := must(ship.BinaryHash())
	for want, hello := range map[string]*wire.Hello{
		"same build":      {Executor: "7", BinaryHash: "0123"},
		"does not expect": {Executor: "8", BinaryHash: hash},
		"<nil>":           {Executor: "7", BinaryHash: hash},
	} {
		if _, err := f.client.Register(t.Context(), hello); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v, want %s", hello, err, want)
		}
	}
	f.attach(context.Background(), "7")
	f.told("added 7")
	if _, err := f.attach(t.Context(), "7").Recv(); !strings.Contains(fmt.Sprint(err), "has joined already") {
		t.Errorf("a second executor with the id got %v", err)
	}
}

// Otherwise an application's first job could start on fewer executors than it waited for.
func TestTheDriverHearsOfAnExecutorBeforeItsLauncher(t *testing.T) {
	f, heard := newFixture(t), make(chan int, 1)
	f.Expect("0", func() { heard <- len(f.diary) })
	f.attach(context.Background(), "0")
	if <-heard == 0 {
		t.Error("the launcher heard first")
	}
	f.told("added 0")
}

func TestAClosedConnectionIsALossEvenIfTheLauncherSaysNothing(t *testing.T) {
	f := newFixture(t)
	peer := f.Expect("0", func() {})
	ctx, hangUp := context.WithCancel(t.Context())
	f.attach(ctx, "0")
	f.told("added 0")
	hangUp()
	<-peer.Unwanted()
	f.told("lost 0: its connection to the driver ended")
	peer.Lost(sched.Loss{Reason: "a second time"})
}

func TestGivingUpHangsUp(t *testing.T) {
	f := newFixture(t)
	peer := f.Expect("0", func() {})
	stream := f.attach(t.Context(), "0")
	f.told("added 0")
	f.GiveUp("0")
	<-peer.Unwanted()
	if orders, err := stream.Recv(); err == nil {
		t.Errorf("the executor got %v", orders)
	}
}

func TestCodeIsSentOncePerExecutorAndOrdersKeepTheirOrder(t *testing.T) {
	f := newFixture(t)
	f.Expect("0", func() {})
	stream := f.attach(context.Background(), "0")
	f.told("added 0")

	queued := make(chan struct{})
	stage := &backend.Stage{Code: func() []byte { <-queued; return []byte("code") }, Input: func(int) []byte { return nil }}
	f.Launch("0", task.Attempt{ID: 1, Stage: 4}, stage)
	f.Kill("0", 1, "no longer needed")
	f.Release(task.Release{RDDs: []int{9}})
	f.Launch("0", task.Attempt{ID: 2, Stage: 4}, stage)
	f.Launch("gone", task.Attempt{ID: 3, Stage: 5}, stage)
	f.DropStage(5)
	f.DropStage(4)
	close(queued)

	var got []string
	messages := 0
	for ; len(got) < 6; messages++ {
		for _, order := range must(stream.Recv()).Orders {
			got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", order.Order), "*wire.Order_"))
		}
	}
	if want := "Stage Launch Kill Release Launch DropStage"; strings.Join(got, " ") != want || messages > 2 {
		t.Errorf("got %v in %d messages, want %s in at most 2", got, messages, want)
	}
}
