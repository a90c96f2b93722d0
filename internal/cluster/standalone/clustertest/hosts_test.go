//go:build integration && linux

package clustertest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flint/flint/internal/testing/proctest"
)

var (
	storms    = flag.Int("storms", 6, "how many jobs to run under random faults")
	firstSeed = flag.Int("seed", 0, "the seed of the first")
)

// host is a machine with its own network, and a small disk of its own in the folder disk.
type host struct {
	machine
	name, ip string
	holder   int // the process that keeps its namespaces
	daemon   *proctest.Process
}

func (h *host) run(line string) { h.start(strings.Fields(line)...).Ends(0) }

// disk returns the host's disk as this process reaches it.
func (h *host) disk() string { return fmt.Sprint("/proc/", h.holder, "/root", h.home, "/disk") }

func newHost(m machine, name, ip string) *host {
	holder := m.start("unshare", "--net", "--mount", "sh", "-c", "mkdir -p disk && mount -t tmpfs -o size=96m disk disk && ip link set lo up && echo up && exec sleep 9999")
	holder.Await("up")
	h := &host{machine: m, name: name, ip: ip, holder: holder.PID()}
	h.prefix = []string{"nsenter", "--target", strconv.Itoa(h.holder), "--net", "--mount", "--wd"}
	return h
}

// network is a master, three workers and a driver's machine on one switch, and joined to nothing else.
type network struct {
	*testing.T
	hub, master, driver *host
	workers             []*host
}

const (
	masterURL     = "spark://10.9.0.1:7077"
	quickTimeouts = "spark.worker.timeout 5s\nspark.network.timeout 3s\nspark.shuffle.io.retryWait 200ms\nspark.shuffle.io.maxRetries 1\n"
)

// newNetwork starts the daemons. Each setting is a line of spark-defaults.conf.
func newNetwork(t *testing.T, settings ...string) *network {
	m := newMachine(t)
	proctest.Must(t, os.WriteFile(filepath.Join(m.home, "spark-defaults.conf"), []byte(quickTimeouts+strings.Join(settings, "\n")), 0o600))
	n := &network{T: t, hub: newHost(m, "hub", "")}
	n.hub.run("ip link add name switch up type bridge")
	var hosts []*host
	for i := 1; i <= 5; i++ {
		h := newHost(m, fmt.Sprint("host", i), fmt.Sprint("10.9.0.", i))
		n.hub.run(fmt.Sprintf("ip link add name %s up master switch type veth peer name eth0 netns %d", h.name, h.holder))
		h.run("ip address add " + h.ip + "/24 dev eth0")
		h.run("ip link set eth0 up")
		hosts = append(hosts, h)
	}
	n.master, n.workers, n.driver = hosts[0], hosts[1:4], hosts[4]
	for _, h := range hosts[:4] {
		n.revive(h)
	}
	for _, w := range n.workers {
		w.daemon.Await("registered")
	}
	return n
}

func (n *network) revive(h *host) {
	if h == n.master {
		h.daemon = h.start(flint, "master", "--host", h.ip, "--state-dir", "disk/state")
		h.daemon.Await("master started")
	} else {
		h.daemon = h.start(flint, "worker", "--host", h.ip, "--cores", "2", "--memory", "2g", "--work-dir", "disk/work", masterURL)
	}
}

func (n *network) submit(args ...string) *proctest.Process {
	return n.driver.start(append([]string{flint, "submit", "--master", masterURL}, args...)...)
}

// executors returns the live processes that a worker has started.
func (h *host) executors() (pids []int) {
	for _, match := range regexp.MustCompile(`pid=(\d+)`).FindAllStringSubmatch(h.daemon.Output(), -1) {
		pid, _ := strconv.Atoi(match[1])
		if stat, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat")); strings.Contains(string(stat), fmt.Sprint(" ", h.daemon.PID(), " ", pid, " ")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// strike causes a random fault, and returns its name and what mends it.
func (n *network) strike(r *rand.Rand) (name string, mend func()) {
	w := n.workers[r.IntN(len(n.workers))]
	anyHost := []*host{w, w, n.master}[r.IntN(3)]
	signalExecutor := func(signal syscall.Signal) {
		for _, pid := range w.executors() {
			_ = syscall.Kill(pid, signal) // it may have just ended
		}
	}
	shuffleFiles := slices.DeleteFunc(filesUnder(w.disk()), func(path string) bool { return !strings.Contains(path, "/map_") || r.IntN(3) > 0 })
	switch mend = func() {}; r.IntN(9) {
	case 0:
		signalExecutor(syscall.SIGKILL)
		return "kill an executor", mend
	case 1:
		signalExecutor(syscall.SIGSTOP)
		return "pause an executor", func() { signalExecutor(syscall.SIGCONT) }
	case 2:
		anyHost.daemon.Kill()
		return "kill " + n.role(anyHost), func() { n.revive(anyHost) }
	case 3:
		anyHost.daemon.Signal(syscall.SIGSTOP)
		return "pause " + n.role(anyHost), func() { anyHost.daemon.Signal(syscall.SIGCONT) }
	case 4:
		n.hub.run("ip link set " + anyHost.name + " nomaster")
		return "cut off " + n.role(anyHost), func() { n.hub.run("ip link set " + anyHost.name + " master switch") }
	case 5:
		lossy := []*host{anyHost, n.driver}[r.IntN(2)]
		lossy.start("nft", "add table inet loss; add chain inet loss in {type filter hook input priority 0;}; add rule inet loss in numgen random mod 10 < 2 drop").Ends(0)
		return "drop packets", func() { lossy.run("nft delete table inet loss") }
	case 6:
		filler := filepath.Join(w.disk(), "filler")
		_ = os.WriteFile(filler, make([]byte, 96<<20), 0o600) // it is meant to run out of room
		return "fill a disk", func() { os.Remove(filler) }
	case 7:
		for _, path := range shuffleFiles {
			os.Remove(path)
		}
		return "delete shuffle files", mend
	default:
		for _, path := range shuffleFiles {
			if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
				_, _ = file.WriteAt([]byte("damage"), 20)
				file.Close()
			}
		}
		return "corrupt shuffle files", mend
	}
}

func (n *network) role(h *host) string {
	return map[bool]string{true: "the master", false: "a worker"}[h == n.master]
}

func TestIntegrationJobsUnderRandomFaults(t *testing.T) {
	n, tally := newNetwork(t), map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*storms && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		p := n.submit("-c", fmt.Sprint("spark.speculation=", r.IntN(2) == 0), "--executor-cores", "2", job, []string{"sort", "join", "iterate"}[seed%3], "150")
		p.Await("started app")
		var faults []string
		for range 1 + r.IntN(3) {
			if time.Sleep(time.Duration(r.IntN(400)) * time.Millisecond); p.Ended() {
				break
			}
			name, mend := n.strike(r)
			faults, tally[name] = append(faults, name), tally[name]+1
			// Some faults outlast every time-out.
			for end := time.Now().Add(time.Duration([]int{50, 300, 1000, 7000}[r.IntN(4)]) * time.Millisecond); time.Now().Before(end) && !p.Ended(); {
				time.Sleep(10 * time.Millisecond)
			}
			mend()
		}
		if p.Wait() == 0 && strings.Contains(p.Output(), "RIGHT") {
			tally["right"]++
		} else {
			t.Errorf("seed %d, after %q:\n%s", seed, faults, p.Output())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		t.Log(tally[name], name)
	}
}

func TestIntegrationAFullDiskFailsOnlyWhatNothingCouldSave(t *testing.T) {
	n := newNetwork(t)
	n.submit(job, "sort").Ends(0, "RIGHT")
	for _, w := range n.workers {
		_ = os.WriteFile(filepath.Join(w.disk(), "filler"), make([]byte, 96<<20), 0o600) // it is meant to run out of room
	}
	n.submit(job, "sort", "100").Ends(1, "no space left")
	proctest.Must(t, os.Remove(filepath.Join(n.workers[0].disk(), "filler")))
	n.submit(job, "sort").Ends(0, "RIGHT")
}

func TestIntegrationNothingOpensBeyondLoopbackUnasked(t *testing.T) {
	n := newNetwork(t)
	n.driver.start(flint, "worker", "--work-dir", "disk/work", masterURL).Ends(1, "--host "+n.driver.ip)
	n.driver.with("FLINT_SECRET_FILE=none").start(flint, "status", "--master", masterURL).Ends(1, "copy the master's file")
	if ports := n.master.start("ss", "-Hltn").Ends(0, "127.0.0.1:8080", n.master.ip+":7077"); strings.Count(ports, "\n") != 2 {
		t.Errorf("the master listens on:\n%s", ports)
	}
}
