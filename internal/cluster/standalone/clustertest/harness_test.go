package clustertest

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

var flint, job string

func TestMain(m *testing.M) {
	proctest.WithPrograms(func(dir string) {
		flint, job = filepath.Join(dir, "flint"), filepath.Join(dir, "job")
		m.Run()
	}, "../../../../cmd/flint", "./testdata/job")
}

// machine is where commands run: a home folder, and perhaps a way into other namespaces.
type machine struct {
	*testing.T
	home   string
	prefix []string
	env    []string
}

func newMachine(t *testing.T) machine { return machine{T: t, home: t.TempDir()} }

func (m machine) with(variable string) machine {
	m.env = append(slices.Clone(m.env), variable)
	return m
}

func (m machine) start(args ...string) *proctest.Process {
	m.Helper()
	args = append(slices.Clone(m.prefix), args...)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = m.home, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.home, "FLINT_CONF_DIR=" + m.home}, m.env...)
	return proctest.Start(m.T, cmd)
}

type cluster struct {
	machine
	url, port string
	master    *proctest.Process
}

// newCluster starts a master on loopback.
func newCluster(t *testing.T) *cluster {
	t.Parallel()
	c := &cluster{machine: newMachine(t), port: "0"}
	c.startMaster()
	return c
}

func (c *cluster) startMaster(flags ...string) {
	c.master = c.start(append([]string{flint, "master", "--port", c.port, "--webui-port", "0", "--state-dir", "state"}, flags...)...)
	c.url, c.port = c.master.Await(`url=(\S+)`), c.master.Await(`url=\S+:(\d+)`)
}

func (c *cluster) startWorker(dir string, flags ...string) *proctest.Process {
	w := c.start(slices.Concat([]string{flint, "worker", "--cores", "2", "--memory", "4g", "--work-dir", dir, "--webui-port", "0"}, flags, []string{c.url})...)
	w.Await("registered")
	return w
}

// flint runs a command against the master. Its line is split at spaces, and JOB stands for the program.
func (c *cluster) flint(line string) *proctest.Process {
	c.Helper()
	words := strings.Fields(strings.ReplaceAll(line, "JOB", job))
	return c.start(slices.Concat([]string{flint, words[0], "--master", c.url}, words[1:])...)
}

// status returns the whole cluster, or the workers and what has an id.
func (c *cluster) status(id ...string) (summary api.Summary) {
	c.Helper()
	proctest.Must(c, json.Unmarshal([]byte(c.flint("status --json "+strings.Join(id, " ")).Ends(0)), &summary))
	return summary
}

// gated is an application that has written a shuffle, and waits to read it.
type gated struct {
	*proctest.Process
	open      func()
	executors []int
}

func (c *cluster) gate(flags string) gated {
	dir := c.TempDir()
	g := gated{Process: c.flint("submit " + flags + " JOB gate " + dir), open: func() { proctest.Must(c, os.Mkdir(filepath.Join(dir, "open"), 0o700)) }}
	for field := range strings.FieldsSeq(g.Await(`mapped by \[(.*)\]`)) {
		pid, _ := strconv.Atoi(field)
		g.executors = append(g.executors, pid)
	}
	return g
}

func (c *cluster) awaitGone(pids []int) {
	c.Helper()
	proctest.Eventually(c, "the executors have gone", func() bool { return !slices.ContainsFunc(pids, func(pid int) bool { return !proctest.Gone(pid) }) })
}

func filesUnder(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil // files come and go meanwhile
	})
	return paths
}
