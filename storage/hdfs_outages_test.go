//go:build integration

package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/testing/faultproxy"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

// haCluster is an HDFS with two NameNodes, and a proxy before each of its servers.
type haCluster struct {
	*servers.HDFSCluster
	nameNodes, dataNodes []*faultproxy.TCP
	settings             map[string]string
}

func TestIntegrationHDFSOutages(t *testing.T) {
	hosts := []string{"127.0.0.2", "127.0.0.3", "127.0.0.4"}
	c := &haCluster{HDFSCluster: servers.StartHDFS(t, 2, hosts...), settings: map[string]string{
		"spark.task.maxFailures":                             "1", // so that the store's own retries must do
		"spark.hadoop.dfs.nameservices":                      "ha",
		"spark.hadoop.dfs.ha.namenodes.ha":                   "0,1",
		"spark.hadoop.dfs.client.failover.sleep.base.millis": "5",
		"spark.hadoop.dfs.client.failover.sleep.max.millis":  "50",
		"spark.hadoop.dfs.client.failover.max.attempts":      "2000",
		"spark.hadoop.dfs.client.retry.max.attempts":         "2000",
		"spark.hadoop.dfs.client.retry.window.base":          "20",
	}}
	for i, address := range c.NameNodes {
		c.nameNodes = append(c.nameNodes, faultproxy.NewTCP(t, address))
		c.settings[fmt.Sprint("spark.hadoop.dfs.namenode.rpc-address.ha.", i)] = c.nameNodes[i].Addr()
	}
	// A client that goes by the DataNodes' host names reaches these.
	for i, address := range c.DataNodes {
		_, port, _ := net.SplitHostPort(address)
		c.dataNodes = append(c.dataNodes, faultproxy.NewTCPAt(t, net.JoinHostPort(hosts[i], port), address))
	}
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"replication and block size", c.honoursLayout},
		{"erasure coding", c.erasureCoding},
		{"racing renames", c.racingRenames},
		{"an idle file", c.idleFile},
		{"a running application's log", c.runningLog},
		{"frozen servers", c.frozenServers},
		{"safe mode", c.safeMode},
		{"lost answers", c.lostAnswers},
		{"a restart and a failover", c.jobOutlastsNameNodes},
		{"a dead DataNode", c.deadDataNode},
	} {
		t.Run(test.name, test.run)
	}
}

// store takes further settings of Hadoop's, as keys and values.
func (c *haCluster) store(t *testing.T, more ...string) store {
	settings := maps.Clone(c.settings)
	for i := 0; i < len(more); i += 2 {
		settings["spark.hadoop."+more[i]] = more[i+1]
	}
	return newStore(t, "hdfs://ha/"+strings.ReplaceAll(t.Name(), "/", "-"), settings)
}

func (s store) folders() (connector.FolderSystem, string) {
	system, within, err := s.files.System(s.root)
	proctest.Must(s, err)
	return system.(connector.FolderSystem), within
}

func (s store) status(name string) *gohdfs.FileStatus {
	info, err := s.files.Stat(s.root + "/" + name)
	proctest.Must(s, err)
	return info.Sys().(*gohdfs.FileStatus)
}

func (s store) hasContent(name string, want []byte) {
	s.Helper()
	if got, err := readFile(s.Context(), s.local().Files(), s.root+"/"+name); err != nil || got != string(want) {
		s.Errorf("%s has %d bytes, want %d: %v", name, len(got), len(want), err)
	}
}

func numberLines(count int) (text []byte) {
	for i := range count {
		text = fmt.Appendln(text, i)
	}
	return text
}

func (c *haCluster) honoursLayout(t *testing.T) {
	s := c.store(t, "dfs.replication", "3", "dfs.blocksize", "2m")
	s.put("chosen", numberLines(10))
	c.store(t).put("default", numberLines(10))
	for name, want := range map[string]string{"chosen": "3 2097152", "default": "2 1048576"} {
		if got := fmt.Sprint(s.status(name).GetBlockReplication(), s.status(name).GetBlocksize()); got != want {
			t.Errorf("%s has the replication and block size %s, want %s", name, got, want)
		}
	}
}

func (c *haCluster) erasureCoding(t *testing.T) {
	s := c.store(t)
	_, folder := s.folders()
	c.Order("erasure-code", folder)
	c.Order("write", folder+"/small", 1000)
	c.Order("write", folder+"/large", 3<<20)
	s.hasContent("small", bytes.Repeat([]byte("x"), 1000))
	_, err := s.local().TextFile(s.root + "/large").Count(t.Context())
	refused(t, err, s.root+"/large", "erasure-coded")

	text := numberLines(400_000)
	s.put("saved", text)
	s.hasContent("saved", text)
	if status := s.status("saved"); status.GetEcPolicy() != nil || status.GetBlockReplication() != 2 {
		t.Errorf("the file is not replicated: %v", status)
	}
}

func (c *haCluster) racingRenames(t *testing.T) {
	s := c.store(t)
	system, folder := s.folders()
	const racers = 6
	for round := range 10 {
		for i := range racers {
			s.put(fmt.Sprint(round, "-", i), nil)
		}
		var wins atomic.Int32
		var race sync.WaitGroup
		for i := range racers {
			race.Go(func() {
				err := system.Rename(t.Context(), fmt.Sprint(folder, "/", round, "-", i), fmt.Sprint(folder, "/won-", round))
				if err == nil {
					wins.Add(1)
				} else if !errors.Is(err, fs.ErrExist) {
					t.Error(err)
				}
			})
		}
		race.Wait()
		if files := len(s.list("")); wins.Load() != 1 || files != racers*(round+1) {
			t.Fatalf("%d renames won, and %d files are left", wins.Load(), files)
		}
	}
}

// idleFile leaves a writer and a reader idle for longer than their time-out.
func (c *haCluster) idleFile(t *testing.T) {
	const timeout = 2 * time.Second
	s, text := c.store(t, "dfs.client.socket-timeout", fmt.Sprint(timeout.Milliseconds())), numberLines(50_000)
	s.put("read", text)
	r, err := s.files.Open(s.root + "/read")
	proctest.Must(t, err)
	defer r.Close()
	w, err := s.files.Create(s.root + "/written")
	proctest.Must(t, err)
	half := make([]byte, len(text)/2)
	for i := range 2 {
		time.Sleep(time.Duration(i) * timeout * 5 / 4)
		_, err := r.ReadAt(half, int64(i*len(half)))
		proctest.Must(t, err)
		_, err = w.Write(half)
		proctest.Must(t, err)
	}
	proctest.Must(t, w.Close())
	s.hasContent("written", text)
}

func (c *haCluster) runningLog(t *testing.T) {
	s := c.store(t)
	w, err := s.files.Create(s.root + "/open")
	proctest.Must(t, err)
	var text []byte
	for _, size := range []int{10, 1 << 20} { // into the first block, and into the second
		more := bytes.Repeat([]byte{byte(size)}, size)
		text = append(text, more...)
		_, err := w.Write(more)
		proctest.Must(t, errors.Join(err, w.(interface{ Flush() error }).Flush()))
		proctest.Eventually(t, "the length has grown", func() bool {
			info, err := s.files.Stat(s.root + "/open")
			return err == nil && info.Size() == int64(len(text))
		})
		s.hasContent("open", text)
	}
	w.Abort()

	s.settings["spark.eventLog.enabled"], s.settings["spark.eventLog.dir"] = "true", s.root
	sc := s.local()
	history, err := monitor.History(s.files, s.root)
	proctest.Must(t, err)
	for job := range 2 {
		_, err = sc.Range(0, 10, 1).Count(t.Context())
		proctest.Must(t, err)
		proctest.Eventually(t, "the history shows the job", func() bool {
			page := httptest.NewRecorder()
			history.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/applications/"+sc.ApplicationID()+"/jobs", nil))
			return strings.Count(page.Body.String(), `"SUCCEEDED"`) == job+1
		})
	}
}

func (c *haCluster) frozenServers(t *testing.T) {
	s := c.store(t, "dfs.replication", "3", "dfs.client.use.datanode.hostname", "true")
	text := numberLines(1000)
	s.put("file", text)

	impatient := c.store(t, "ipc.client.rpc-timeout.ms", "100", "dfs.client.failover.max.attempts", "1")
	for _, proxy := range c.nameNodes {
		proxy.Freeze()
	}
	_, err := impatient.files.Stat(s.root + "/file")
	refused(t, err, "timeout", "dfs.client.failover.max.attempts")
	for _, proxy := range c.nameNodes {
		proxy.Restore()
	}

	impatient = c.store(t, "dfs.client.socket-timeout", "200", "dfs.client.use.datanode.hostname", "true", "dfs.client.max.block.acquire.failures", "0")
	for _, proxy := range c.dataNodes {
		proxy.Freeze()
		defer proxy.Restore()
	}
	_, err = readFile(t.Context(), impatient.local().Files(), s.root+"/file")
	refused(t, err, s.root+"/file", "no DataNode gives the block", "timeout")
	refused(t, impatient.local().Files().WriteFile(t.Context(), s.root+"/other", text), "timeout")
	c.dataNodes[1].Restore()
	c.store(t, "dfs.client.socket-timeout", "200", "dfs.client.use.datanode.hostname", "true").hasContent("file", text)
}

func (c *haCluster) safeMode(t *testing.T) {
	s := c.store(t)
	c.Order("enter-safe-mode")
	_, err := c.store(t, "dfs.client.retry.max.attempts", "1").files.Create(s.root + "/file")
	refused(t, err, "safe mode", "2 tries")
	var leave sync.WaitGroup
	c.loseAnswerTo("mkdirs", func() { leave.Go(func() { c.Order("leave-safe-mode") }) })
	s.put("file", numberLines(10))
	leave.Wait()
	s.hasContent("file", numberLines(10))
}

// loseAnswerTo sets a trap at the active NameNode.
func (c *haCluster) loseAnswerTo(method string, then func()) {
	c.nameNodes[c.Active()].LoseAnswerTo(method, then)
}

// lostAnswers repeats each change at the same NameNode, and then at another.
func (c *haCluster) lostAnswers(t *testing.T) {
	s := c.store(t)
	system, folder := s.folders()
	text := numberLines(10)
	for _, failsOver := range []bool{false, true} {
		var lost atomic.Int32
		lose := func(method string) {
			c.loseAnswerTo(method, func() {
				if failsOver {
					c.Order("fail-over")
				}
				lost.Add(1)
			})
		}
		for _, method := range []string{"create", "addBlock", "complete"} {
			lose(method)
			s.put(method, text)
			s.hasContent(method, text)
		}
		lose("rename2")
		proctest.Must(t, system.Rename(t.Context(), folder+"/create", folder+"/renamed"))
		lose("delete")
		proctest.Must(t, system.Remove(t.Context(), folder+"/addBlock"))
		if got := fmt.Sprint(s.list("")); got != "[complete renamed]" || lost.Load() != 5 {
			t.Errorf("got %s after %d lost answers", got, lost.Load())
		}
		proctest.Must(t, system.RemoveAll(t.Context(), folder))
	}
}

// jobOutlastsNameNodes has a task in the middle of a file when its NameNode goes, and loses the commit's answer too.
func (c *haCluster) jobOutlastsNameNodes(t *testing.T) {
	const lines = 500_000
	s := c.store(t)
	s.put("in", numberLines(lines))
	signals := t.TempDir()
	sc := s.local()
	copied := flint.MapPartitions(sc.TextFile(s.root+"/in").Coalesce(1), func(_ *flint.TaskContext, in iter.Seq[string], yield func(string) bool) error {
		for line := range in {
			if line == "200000" {
				if err := os.Mkdir(signals+"/half", 0o700); err != nil {
					return err
				}
				for _, err := os.Stat(signals + "/away"); err != nil; _, err = os.Stat(signals + "/away") {
					time.Sleep(time.Millisecond)
				}
			}
			if !yield(line) {
				break
			}
		}
		return nil
	})
	saved := make(chan error, 1)
	go func() { saved <- copied.SaveAsTextFile(t.Context(), s.root+"/out") }()
	proctest.Eventually(t, "the task is half way", func() bool {
		_, err := os.Stat(signals + "/half")
		return err == nil
	})
	proxy := c.nameNodes[c.Active()]
	proxy.Refuse()
	proctest.Must(t, os.Mkdir(signals+"/away", 0o700))
	proctest.Eventually(t, "the task keeps trying", func() bool { return proxy.Refused() > 3 })
	c.Order("restart-namenode")
	failedOver := make(chan struct{})
	proxy.LoseAnswerTo("rename2", func() {
		c.Order("fail-over")
		close(failedOver)
	})
	proxy.Restore()
	proctest.Must(t, <-saved)
	<-failedOver
	s.holds(sc.TextFile(s.root+"/out"), lines)
	if got := fmt.Sprint(s.list(""), s.list("out")); got != "[in out] [_SUCCESS part-00000]" {
		t.Errorf("got %s", got)
	}
}

// deadDataNode writes with as many replicas as there are DataNodes, so the NameNode chooses the dead one every time.
func (c *haCluster) deadDataNode(t *testing.T) {
	s := c.store(t, "dfs.replication", "3")
	s.settings["spark.task.maxFailures"] = "2"
	c.Order("stop-datanode", 0)
	sc := s.local()
	proctest.Must(t, sc.Range(0, 1000, 1, flint.Partitions(3)).SaveAsTextFile(t.Context(), s.root+"/out"))
	s.holds(sc.TextFile(s.root+"/out"), 1000)
}
