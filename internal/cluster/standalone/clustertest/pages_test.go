//go:build integration && linux

package clustertest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// dial connects to an address as a process on the host would.
func (h *host) dial(_ context.Context, network, address string) (conn net.Conn, err error) {
	namespace, err := os.Open(fmt.Sprint("/proc/", h.holder, "/ns/net"))
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // and never unlocked, so that the thread ends with the goroutine
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = net.Dial(network, address)
		}
	}()
	<-done
	return conn, err
}

// proxy serves a port of the host's loopback under a path prefix, and tells the server nothing of that prefix.
// It returns the address of the pages' root, without the last slash.
func (h *host) proxy(port string) string {
	const prefix = "/tools/flint"
	server := httptest.NewServer(http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port}) },
		Transport:    &http.Transport{DialContext: h.dial},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}))
	h.Cleanup(server.Close)
	return server.URL + prefix
}

// The browser reaches only the master's pages, through a proxy. Those of workers and drivers are on other hosts' loopback.
func TestIntegrationFromTheMastersPageToEverything(t *testing.T) {
	logs := t.TempDir()
	history := newMachine(t).start(flint, "history", "--port", "0", logs).Await(`pages=(\S+)`)
	n := newNetwork(t, "spark.master.ui.historyServerUrl "+history, "spark.eventLog.enabled true", "spark.eventLog.dir "+logs)
	o := operator{network: n, browser: newBrowser(t), home: n.master.proxy("8080") + "/"}
	o.followsARunningApplication()
	o.findsWhyADriverFailed()
	o.stopsADriverThatKeepsFailing()
	o.learnsWhyAnApplicationWaits()
	o.watchesWorkersGo()
}

type operator struct {
	*network
	browser browser
	home    string // the master's page
}

func (o operator) submitDriver(args ...string) (id string) {
	flags := []string{"--deploy-mode", "cluster", "-c", "spark.standalone.submit.waitAppCompletion=false", "--total-executor-cores", "1"}
	return strings.TrimSpace(o.submit(append(flags, args...)...).Ends(0))
}

func (o operator) followsARunningApplication() {
	b := o.browser
	driver := o.submitDriver("--name", "<b>nightly</b>-deduplication-of-all-the-customers-sessions", job, "chat")
	b.open(o.home)
	b.click(driver, "Output")
	b.reloadsUntil("chatted at http://127.0.0.1:")

	b.open(o.home)
	b.click(driver, driver)
	b.shows("Runs", "<b>nightly</b>")
	b.look("driver")
	b.click("app-", "app-")
	b.shows("Executors", "running")
	b.look("application")
	application := b.address()
	b.click("worker-", "Output")
	b.shows("a task's result", "a task's remark")

	b.open(application)
	b.click("", "Pages")
	b.showsRow("Foreach", "succeeded")
	pages := b.address()
	b.click("", "Executors")
	b.clickLinkTo("/executors/0/log")
	b.shows("a task's remark")

	b.open(application)
	b.click("worker-", "worker-")
	b.shows("Processes", "alive", "app-")
	b.look("worker")
	b.click("", "spark://")
	b.shows("Workers alive")
	if got := b.address(); got != o.home {
		o.Errorf("the worker's link back leads to %s", got)
	}

	b.click(driver, "Kill")
	b.showsRow(driver, "killed", "on the master's page")
	b.showsRow("app-", "killed", "its driver ended")
	b.open(pages) // a bookmark of pages that have gone
	b.shows("How it ended")
	b.click("worker-", "Output")
	b.shows("a task's remark")
	b.open(application)
	b.click("", "History")
	b.showsRow("Foreach", "succeeded")
}

func (o operator) findsWhyADriverFailed() {
	b := o.browser
	driver := o.submitDriver(job, "panic")
	b.open(o.home)
	b.showsRow(driver, "failed", "panic: out of cheese")
	b.click(driver, driver)
	b.shows("Why it failed", "main.run")
	b.look("failed")
}

func (o operator) stopsADriverThatKeepsFailing() {
	b := o.browser
	driver := o.submitDriver("--supervise", job, "exit")
	b.open(o.home)
	b.showsRow(driver, "restarting", " times, and will be restarted", "exit status 7")
	b.click(driver, driver)
	b.showsRow("exit status 7", "failed")
	b.look("restarting")
	b.click("", "Kill this driver")
	b.shows("it was killed on the master's page")
}

func (o operator) learnsWhyAnApplicationWaits() {
	b := o.browser
	hog := o.submit("--executor-cores", "1", "--executor-memory", "2g", "--name", "hog", job, "linger")
	hog.Await("lingering")
	queued := o.submit("--name", "queued", job, "fail")
	b.open(o.home)
	b.showsRow("queued", "waiting", "workers' memory")
	b.look("cluster")
	hog.Signal(syscall.SIGTERM)
	b.showsRow("hog", "killed", "SIGTERM")
	queued.Ends(1)
	b.showsRow("queued", "failed", "a bad row")
}

func (o operator) watchesWorkersGo() {
	b, lost, draining := o.browser, o.workers[0], o.workers[1]
	o.submit(job, "linger").Await("lingering")
	lost.daemon.Kill()
	draining.daemon.Signal(syscall.SIGTERM)
	b.showsRow(draining.ip, "draining")
	b.showsRow(lost.ip, "lost at 2", "it was silent for 5s", "last heard at")
	b.shows("The worker at " + lost.ip)
	b.look("lost")
	o.driver.start(flint, "status", "--master", masterURL).Ends(0, "LOST", "it was silent for 5s")

	b.open(draining.proxy("8081") + "/")
	b.shows("This worker is draining", "on its own machine only")
	o.master.daemon.Kill()
	b.shows("no master", "cannot reach the master")
	b.look("orphan")
}
