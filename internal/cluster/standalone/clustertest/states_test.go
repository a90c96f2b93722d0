package clustertest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

// awaitCondition returns an application or a driver once it is in a condition. It fails if that ends in another.
func (c *cluster) awaitCondition(id string, want api.Condition) (a api.ApplicationSummary) {
	c.Helper()
	proctest.Eventually(c, id+" is "+string(want), func() bool {
		status := c.status(id)
		a = slices.Concat(status.Applications, status.Drivers)[0]
		return a.Condition == want || !a.Ended.IsZero()
	})
	if a.Condition != want {
		c.Errorf("want %s, got %+v", want, a)
	}
	return a
}

// answer returns the status and the body of the answer to a request. Its headers are names and values in turn.
func answer(t *testing.T, method, url string, headers ...string) string {
	t.Helper()
	request, err := http.NewRequest(method, url, nil)
	proctest.Must(t, err)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	proctest.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	proctest.Must(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000s", part, text)
		}
	}
}

func TestEachEndHasItsStateAndReason(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	for job, want := range map[string]struct {
		condition api.Condition
		reason    string
	}{
		"fail":    {api.Failed, "a bad row"},
		"fatal":   {api.Failed, "a bad row"},
		"recover": {api.Succeeded, ""},
	} {
		p := c.flint("submit JOB " + job)
		p.Wait()
		contains(t, c.awaitCondition(p.Await(`started (\S+)`), want.condition).Message, want.reason)
	}

	p := c.flint("submit JOB linger")
	p.Await("lingering")
	p.Signal(syscall.SIGTERM)
	contains(t, c.awaitCondition(p.Await(`started (\S+)`), api.Killed).Message, "SIGTERM")

	p = c.flint("submit --deploy-mode cluster JOB panic")
	p.Ends(2, "ended as FAILED: its process ended (exit status 2): panic: out of cheese")
	contains(t, c.awaitCondition(p.Await(`started (\S+)`), api.Failed).Headline(), "panic: out of cheese in postgres://u:(redacted)@db/x")

	c.flint("status").Ends(0, "a bad row", "succeeded", "KILLED", "panic: out of cheese")
	proctest.Serves(t, c.master.Await(`pages=(\S+)`)+"/metrics",
		`flint_master_applications{state="FAILED"} 3`, `flint_master_applications{state="KILLED"} 1`,
		`flint_master_conditions{kind="application",condition="succeeded"} 1`, `flint_master_conditions{kind="driver",condition="failed"} 1`)
}

func TestStatusTellsOfADriverThatKeepsFailing(t *testing.T) {
	c := newCluster(t)
	c.startWorker("w")
	id := strings.TrimSpace(c.flint("submit --deploy-mode cluster --supervise -c spark.standalone.submit.waitAppCompletion=false JOB exit").Ends(0))
	contains(t, c.awaitCondition(id, api.Restarting).Message, " times, and will be restarted", "exit status 7")
	c.flint("status").Ends(0, "it has failed", "exit status 7")
	c.flint("status "+id).Ends(0, "PROCESS", "FAILED")
	c.flint("status nothing").Ends(1, `knows no "nothing"`)
}

func TestOutputOutlivesItsProcessAndItsWorker(t *testing.T) {
	c := newCluster(t)
	w := c.startWorker("w")
	p := c.flint("submit JOB greet")
	p.Ends(0)
	id, master := p.Await(`started (\S+)`), c.master.Await(`pages=(\S+)`)
	w.Signal(syscall.SIGTERM)
	w.Ends(0)
	contains(t, answer(t, http.MethodGet, master+api.LogPath(id, 0)), "502 cannot read")

	worker := c.startWorker("w").Await(`pages=(\S+)`) // on another port
	c.flint("logs "+id).Ends(0, "a task says")
	contains(t, answer(t, http.MethodGet, worker+"/?draw"), api.LogPath(id, 0), "before this worker was started", master)
	for _, server := range []string{master, worker} {
		contains(t, answer(t, http.MethodGet, server+api.LogPath(id, 0)), "200 ", "a task says")
		contains(t, answer(t, http.MethodGet, server+api.LogPath(id, 9)), "404 there is no such log")
	}
	if stopped := c.status().StoppedWorkers; len(stopped) != 1 || stopped[0].State != api.WorkerStopped {
		t.Errorf("got %+v", stopped)
	}
}

func TestKillingAndAnApplicationsPagesAreGuarded(t *testing.T) {
	t.Parallel()
	c := &cluster{machine: newMachine(t), port: "0"}
	c.startMaster("-c", "flint.ui.token=sesame")
	c.startWorker("w")
	master, token := c.master.Await(`pages=(\S+)`), []string{"Authorization", "Bearer sesame"}
	start := func(flags string) string {
		p := c.flint("submit --total-executor-cores 1 -c spark.ui.port=0 " + flags + " JOB linger")
		p.Await("lingering")
		return p.Await(`started (\S+)`)
	}
	open, private := start(""), start("-c flint.ui.token=other")
	const jobs = "api/v1/applications"
	contains(t, answer(t, http.MethodGet, master+api.ProxyPath(open)+jobs), "401 ")
	contains(t, answer(t, http.MethodGet, master+api.LogPath(open, 0)), "401 ")
	contains(t, answer(t, http.MethodGet, master+api.ProxyPath(open)+jobs, token...), "200 ", open)
	contains(t, answer(t, http.MethodGet, master+api.ProxyPath(private)+jobs, token...), "401 ")
	contains(t, answer(t, http.MethodGet, master+api.ProxyPath(open)+jobs+"/"+open+"/executors", token...), master+api.LogPath(open, 0))

	kill := master + api.ApplicationPath(open) + "/kill"
	contains(t, answer(t, http.MethodPost, kill), "401 ")
	contains(t, answer(t, http.MethodPost, kill, append(token, "Sec-Fetch-Site", "cross-site")...), "403 ")
	c.awaitCondition(open, api.Running)
	contains(t, answer(t, http.MethodPost, kill, token...), "202 ")
	contains(t, c.awaitCondition(open, api.Killed).Message, "on the master's page")
}

func TestLocalClusterLabelsAndKeepsOutput(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for choice, lines := range map[string][]string{
		"auto":   {"\na task's result\n", "\n[executor 0] a task's remark\n"},
		"always": {"\n[executor 0] a task's result\n", "\n[executor 0] a task's remark\n"},
		"never":  {"\na task's result\n", "\na task's remark\n"},
	} {
		p := m.start(flint, "submit", "--master", "local-cluster[1,1,512]", "-c", "spark.ui.port=0",
			"-c", "flint.executor.labelOutput="+choice, job, "chat")
		pages := p.Await(`chatted at (\S+)`)
		contains(t, p.Output(), lines...)
		contains(t, answer(t, http.MethodGet, pages+"/executors/0/log"), "200 ", "a task's result\n", "a task's remark\n")
		contains(t, answer(t, http.MethodGet, pages+"/executors/9/log"), "404 ")
	}
}
