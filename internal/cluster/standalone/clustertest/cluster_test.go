package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flint/flint/internal/testing/proctest"
)

func TestClientMode(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w1")
	c.startWorker("w2")
	for _, name := range []string{"sort", "join", "iterate"} {
		c.flint("submit JOB "+name).Ends(0, "with 4 cores", "RIGHT")
	}
	c.with("MASTER_IN_CODE="+strings.Replace(c.url, "spark", "flint", 1)).start(job, "sort").Ends(0, "with 4 cores", "RIGHT")

	proctest.Must(t, os.WriteFile(filepath.Join(c.home, "greeting.txt"), []byte("hello"), 0o600))
	greet := c.flint("submit --files greeting.txt -c spark.executorEnv.MARK=! --total-executor-cores 3 --name greeter JOB greet 7")
	greet.Ends(7, "with 3 cores", "the driver says hello")
	c.flint("logs "+greet.Await(`app-\S+`)).Ends(0, "a task says hello!")
	proctest.Eventually(t, "the executor has closed its value", func() bool {
		return strings.Contains(c.flint("logs "+greet.Await(`app-\S+`)).Ends(0), "an executor says goodbye")
	})
	c.flint("status").Ends(0, "greeter", "FINISHED", "0/2", "0/4096")

	for _, dir := range []string{"w1", "w2"} {
		proctest.Eventually(t, "the shuffle files go", func() bool { return len(filesUnder(filepath.Join(c.home, dir, "flint-scratch"))) == 0 })
		if cached := filesUnder(filepath.Join(c.home, dir, "flint-files")); len(cached) != 2 {
			t.Errorf("%s has %q; want the program and the greeting, once each", dir, cached)
		}
	}
	secret, err := os.ReadFile(filepath.Join(c.home, "secret"))
	if info, _ := os.Stat(filepath.Join(c.home, "secret")); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(c.master.Output(), string(secret[:20])) {
		t.Errorf("the secret is not private: %v", err)
	}
}

func TestDaemonsServeTheirState(t *testing.T) {
	c := newCluster(t)
	worker := c.startWorker("w").Await(`pages=(\S+)`)
	master := c.master.Await(`pages=(\S+)`)
	c.gate("--name watched --total-executor-cores 1")
	proctest.Serves(t, master+"/json/", `"watched"`)
	proctest.Serves(t, master+"/metrics", "flint_master_cores 2\n", "flint_master_cores_used 1\n")
	proctest.Serves(t, master+"/?draw", "watched")
	proctest.Serves(t, worker+"/metrics", "flint_worker_processes 1\n")
	proctest.Serves(t, worker+"/?draw", "/logs/app-")
}

func TestClusterMode(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	proctest.Must(t, os.WriteFile(filepath.Join(c.home, "greeting.txt"), []byte("hello"), 0o600))
	greet := c.flint("submit --deploy-mode cluster --files greeting.txt JOB greet 7")
	greet.Ends(7, "the driver says hello", "FAILED", "exit status 7")
	c.flint("logs "+greet.Await(`driver-[\w-]+`)).Ends(0, "the driver says hello")

	if output := c.flint("submit --deploy-mode cluster --supervise JOB flaky "+filepath.Join(c.home, "once")).Ends(0, "RIGHT"); strings.Count(output, "started app") != 2 {
		t.Errorf("the driver did not run twice:\n%s", output)
	}

	id := strings.TrimSpace(c.flint("submit --deploy-mode cluster -c spark.standalone.submit.waitAppCompletion=false JOB gate " + c.home).Ends(0))
	proctest.Eventually(t, "it runs", func() bool { return strings.Contains(c.flint("logs "+id).Ends(0), "mapped by") })
	c.flint("submit --status "+id).Ends(0, "RUNNING")
	c.flint("submit --kill " + id).Ends(0)
	c.flint("submit --status "+id).Ends(0, "KILLED")
	if status := c.status(); status.Workers[0].UsedCores != 0 || status.Applications[len(status.Applications)-1].State != "KILLED" {
		t.Errorf("got %+v", status)
	}
	c.flint("submit --kill driver-1").Ends(1, `knows no "driver-1"`)
}

func TestApplicationsShareAndQueue(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	first, second := c.gate("--total-executor-cores 1"), c.gate("--total-executor-cores 1")
	third := c.flint("submit JOB sort")
	third.Await("waiting for executors: other applications have the workers' cores: ")
	impatient := c.flint("submit JOB sort")
	proctest.Eventually(t, "it queues", func() bool { return len(c.status().Applications) == 4 })
	impatient.Signal(syscall.SIGTERM)
	contains(t, c.awaitCondition(c.status().Applications[3].ID, "killed").Message, "signal")
	first.open()
	third.Ends(0, "RIGHT")
	second.open()
	second.Ends(0, "8 rows; reused: true")
}

func TestJobsGoOnWhileTheMasterIsDown(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	ending, lasting := c.gate("--total-executor-cores 1"), c.gate("--total-executor-cores 1")
	c.master.Kill()
	ending.open()
	ending.Ends(0, "8 rows; reused: true")

	restarted := time.Now()
	c.startMaster()
	proctest.Must(t, syscall.Kill(lasting.executors[0], syscall.SIGKILL))
	lasting.open()
	lasting.Ends(0, "8 rows; reused: true")
	c.flint("submit JOB sort").Ends(0, "with 2 cores", "RIGHT")
	if status := c.status(); len(status.Workers) != 1 || len(status.Applications) != 3 {
		t.Errorf("got %+v", status)
	}
	if a := c.status().Applications[0]; a.Condition != "succeeded" || a.Message != "" || a.Ended.After(restarted) {
		t.Errorf("the one that ended while the master was down is %+v", a)
	}
}

func TestShuffleFilesOutliveTheirExecutor(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	for flags, reused := range map[string]bool{"": true, "-c spark.shuffle.service.enabled=false": false, "-c spark.shuffle.manager=hash": false} {
		g := c.gate(flags)
		proctest.Must(t, syscall.Kill(g.executors[0], syscall.SIGKILL))
		g.Await("executor lost")
		g.open()
		g.Ends(0, fmt.Sprint("8 rows; reused: ", reused))
	}
}

func TestAKilledWorkerLeavesNothing(t *testing.T) {
	c := newCluster(t)
	w := c.startWorker("w1")
	g := c.gate("--executor-cores 1")
	proctest.Must(t, syscall.Kill(g.executors[0], syscall.SIGSTOP))
	w.Kill()
	c.awaitGone(g.executors)
	proctest.Eventually(t, "its files go", func() bool { return len(filesUnder(filepath.Join(c.home, "w1", "flint-scratch"))) == 0 })
	c.startWorker("w2")
	g.open()
	g.Ends(0, "8 rows; reused: false")
}

func TestAKilledDriverLeavesNothing(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	g := c.gate("")
	g.Kill()
	c.awaitGone(g.executors)
	proctest.Eventually(t, "its files go", func() bool { return len(filesUnder(filepath.Join(c.home, "w", "flint-scratch"))) == 0 })
	proctest.Eventually(t, "it counts as lost", func() bool { return c.status().Applications[0].State == "LOST" })
	c.flint("status").Ends(0, "LOST", "its driver went away")
}

func TestAWorkerDrains(t *testing.T) {
	c := newCluster(t)
	w := c.startWorker("w1", "--cores", "3")
	g := c.gate("--total-executor-cores 1")
	w.Signal(syscall.SIGTERM)
	proctest.Eventually(t, "it drains", func() bool { return c.status().Workers[0].State == "DRAINING" })
	c.startWorker("w2")
	c.flint("submit JOB sort").Ends(0, "with 2 cores", "RIGHT")
	g.open()
	g.Ends(0, "8 rows; reused: true")
	w.Ends(0)
	if workers := c.status().Workers; len(workers) != 1 {
		t.Errorf("got %+v", workers)
	}
}

func TestDynamicAllocation(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w", "--cores", "4")
	g := c.gate("--executor-cores 1 -c spark.dynamicAllocation.enabled=true -c spark.dynamicAllocation.executorIdleTimeout=300ms " +
		"-c spark.dynamicAllocation.schedulerBacklogTimeout=50ms")
	if len(g.executors) < 2 {
		t.Errorf("a backlog got only the executors %v", g.executors)
	}
	c.awaitGone(g.executors)
	if output := c.flint("status "+g.Await(`started (\S+)`)).Ends(0, "it was idle"); strings.Contains(output, "LOST") {
		t.Errorf("an idle executor counts as lost:\n%s", output)
	}
	g.open()
	if output := g.Ends(0, "8 rows; reused: true"); strings.Contains(output, "WARN") {
		t.Errorf("it warned:\n%s", output)
	}
}

func TestACrashLoopFailsTheApplication(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	c.flint("submit -c spark.executorEnv.CRASH=1 JOB sort").Ends(1, "10 executors in a row", "no licence for this machine")
	c.flint("status").Ends(0, "FAILED")
}

func TestBadInput(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	stranger, vacant := newMachine(t), "spark://127.0.0.1:"+proctest.FreePort(t)
	open := filepath.Join(c.home, "open-secret")
	proctest.Must(t, os.WriteFile(open, nil, 0o600))
	proctest.Must(t, os.Chmod(open, 0o644))
	for p, want := range map[*proctest.Process]string{
		c.flint("submit --executor-memory 5g JOB sort"):                                      "--executor-memory",
		c.flint("submit --executor-cores 3 JOB sort"):                                        "the most that any has is 2 cores, and 4096 MiB",
		c.flint("submit --deploy-mode cluster --driver-memory 5g JOB sort"):                  "--driver-memory",
		c.flint("submit --deploy-mode cluster --driver-cores 2 JOB sort"):                    "no worker has room beside the driver",
		c.flint("submit --executor-cores 2 --total-executor-cores 1 JOB sort"):               "spark.cores.max is 1",
		c.flint("submit --files missing.txt JOB sort"):                                       "missing.txt: no such file",
		c.flint("logs ../../secret"):                                                         "knows no",
		c.start(flint, "submit", "--master", vacant, job, "sort"):                            "(connection refused): start it with flint master",
		c.start(flint, "master", "--port", c.port, "--webui-port", "0"):                      "address already in use; choose another --port",
		c.start(flint, "master", "--port", "0", "--webui-port", c.port):                      "choose another --webui-port",
		c.start(flint, "master", "--port", "0", "--webui-port", "0", "--state-dir", "state"): "another master uses",
		c.start(flint, "worker", "--work-dir", "w", "--webui-port", "0", c.url):              "another worker uses it",
		c.start(flint, "worker", "--memory", "1.5g", c.url):                                  `"1.5g" for --memory`,
		c.start(flint, "worker", "127.0.0.1:7077"):                                           "spark://HOST:PORT",
		c.with("FLINT_SECRET_FILE="+open).start(flint, "status", "--master", c.url):          "chmod 600",
		stranger.start(flint, "worker", "--webui-port", "0", c.url):                          "has another secret",
		stranger.start(flint, "submit", "--master", c.url, job, "sort"):                      "has another secret",
	} {
		p.Ends(1, want)
	}
}
