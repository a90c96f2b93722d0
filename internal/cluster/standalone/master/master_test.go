package master

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestPlacement(t *testing.T) {
	const all = math.MaxInt64
	offers := []offer{{"a", 4, 8, false}, {"b", 8, 4, false}, {"c", 4, 1, false}}
	for _, c := range []struct {
		demand
		spread, packed string
	}{
		{demand{0, 1, 1, all, all}, "[{b 8} {c 4} {a 4}]", "[{b 8} {c 4} {a 4}]"},
		{demand{0, 1, 1, 7, all}, "[{b 3} {c 2} {a 2}]", "[{b 7}]"},
		{demand{0, 3, 1, 10, all}, "[{b 3} {c 3} {a 3}]", "[{b 6} {c 3}]"},
		{demand{0, 1, 1, all, 1}, "[{b 8}]", "[{b 8}]"},
		{demand{2, 1, 2, all, all}, "[{b 2} {a 2} {b 2} {a 2}]", "[{b 2} {b 2} {a 2} {a 2}]"},
		{demand{3, 1, 1, 8, all}, "[{b 3} {c 3}]", "[{b 3} {b 3}]"},
		{demand{1, 1, 1, all, 2}, "[{b 1} {c 1}]", "[{b 1} {b 1}]"},
		{demand{8, 1, 5, all, all}, "[]", "[]"},
	} {
		if spread, packed := fmt.Sprint(place(c.demand, offers, true)), fmt.Sprint(place(c.demand, offers, false)); spread != c.spread || packed != c.packed {
			t.Errorf("%+v: got %s and %s", c.demand, spread, packed)
		}
	}
	if placed := place(demand{0, 1, 1, all, all}, []offer{{"a", 4, 8, true}}, true); len(placed) > 0 {
		t.Errorf("a worker got a second executor of no set size: %v", placed)
	}
}

func request(id string) *api.Request {
	return &api.Request{
		Id: id + "-20260101000000-aaaaaaaa", Name: "sample", Platform: "linux/amd64", Args: [][]byte{[]byte("job")}, Memory: 1, MinCores: 1, Cores: 1,
		Program: &api.File{Name: []byte("job"), Hash: strings.Repeat("a", 64)}, Submission: id == "driver", Supervise: id == "driver",
	}
}

// busy gives c a worker, a supervised driver and an application.
func busy(c *cluster) {
	c.hearWorker(&api.WorkerState{Worker: &api.Worker{Id: "w", Address: "h:1", Cores: 3, Memory: 9, Platform: "linux/amd64"}}, 1)
	c.add(request("driver"))
	c.hearDriver(c.add(request("app")), &api.DriverState{Target: 9}, 2)
}

func describe(c *cluster) (text string) {
	for _, a := range c.status("").Applications {
		text += fmt.Sprintf("%s %d; ", a.State, len(a.Processes))
	}
	return fmt.Sprint(text, len(c.workers), " workers")
}

func TestSilence(t *testing.T) {
	c := &cluster{timeout: time.Minute, retained: 9, workers: map[string]*worker{}}
	busy(c)
	for _, step := range []struct {
		wait time.Duration
		want string
	}{{time.Minute, "RUNNING 1; RUNNING 2; 1 workers"}, {time.Second, "WAITING 0; LOST 0; 0 workers"}} {
		c.now = c.now.Add(step.wait)
		c.expire()
		if c.schedule(); describe(c) != step.want {
			t.Errorf("got %s, want %s", describe(c), step.want)
		}
	}
}

func TestNamesCannotLeaveTheirFolder(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../x", "/etc/x", "a/b"} {
		bad := []*api.Request{request("app"), request("app"), request("app"), request("app")}
		bad[0].Id, bad[1].Program.Name, bad[2].Program.Hash = name, []byte(name), name
		bad[3].Files = []*api.File{{Name: []byte(name), Hash: bad[3].Program.Hash}}
		for i, r := range bad {
			if _, err := new(cluster).admit(r); err == nil {
				t.Errorf("%q was admitted in place %d", name, i)
			}
		}
	}
}

func openMaster(t *testing.T, dir string, settings ...string) *Master {
	t.Helper()
	values := map[string]string{}
	for pair := range slices.Chunk(settings, 2) {
		values[pair[0]] = pair[1]
	}
	s, err := conf.New(conf.Layer{Values: values})
	proctest.Must(t, err)
	m, err := Open(dir, s)
	proctest.Must(t, err)
	t.Cleanup(func() { m.journal.db.Close() })
	return m
}

func TestStateIsReadBack(t *testing.T) {
	settings, _ := conf.New()
	fresh, sample := t.TempDir(), t.TempDir()
	m, err := Open(fresh, settings)
	proctest.Must(t, err)
	proctest.Must(t, m.change(busy))
	proctest.Must(t, m.journal.db.Close())
	proctest.Must(t, os.CopyFS(sample, os.DirFS("testdata/state-v1")))

	for _, dir := range []string{fresh, sample} {
		m, err = Open(dir, settings)
		proctest.Must(t, err)
		if got := describe(&m.cluster); got != "RUNNING 1; RUNNING 2; 1 workers" || len(m.cluster.plan("w").Applications) != 2 {
			t.Errorf("got %s", got)
		}
		if p := m.cluster.describe(m.cluster.running[1]).Processes[0]; p.Unreachable {
			t.Error("a worker is out of reach before it could reconnect, so a driver would write off its shuffle files")
		}
		proctest.Must(t, m.journal.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(bucketName).Put([]byte(versionKey), []byte("3")) }))
		proctest.Must(t, m.journal.db.Close())
		if _, err := Open(dir, settings); err == nil || !strings.Contains(err.Error(), filepath.Join(dir, "state.db")+": it holds a master's state of version 3") {
			t.Errorf("got %v", err)
		}
	}
}
