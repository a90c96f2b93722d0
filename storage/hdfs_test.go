//go:build integration

package storage_test

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
	_ "github.com/flint/flint/storage/hdfs"
)

func TestIntegrationHDFS(t *testing.T) {
	hosts := []string{"127.0.0.2", "127.0.0.3", "127.0.0.4"}
	url, stop := servers.HDFS(t, hosts...)
	configuration := t.TempDir()
	t.Setenv("HADOOP_CONF_DIR", configuration)
	proctest.Must(t, os.WriteFile(filepath.Join(configuration, "core-site.xml"),
		fmt.Appendf(nil, "<configuration><property><name>fs.defaultFS</name><value>%s</value></property></configuration>", url), 0o600))
	conform(t, url+"/base", map[string]string{})
	t.Run("iceberg", func(t *testing.T) { icebergTables(newStore(t, url+"/iceberg", map[string]string{})) })
	t.Run("changes", func(t *testing.T) { changes(newStore(t, url+"/changes", map[string]string{}), hdfsEditor(t, url)) })

	const lines, blocks = 1_000_000, 7
	s := newStore(t, url+"/placed", map[string]string{})
	var text []byte
	for i := range lines {
		text = fmt.Appendln(text, i)
	}
	s.put("numbers", text)

	master := standalone(t, hosts)
	localities := func(wait string, first func(*flint.TaskContext)) (near int) {
		logs := t.TempDir()
		sc := flinttest.NewContext(t, master, map[string]string{"spark.locality.wait": wait, "spark.eventLog.enabled": "true", "spark.eventLog.dir": logs})
		s.holds(flint.MapPartitions(sc.TextFile("hdfs:///placed/numbers", flint.Partitions(1)), func(tc *flint.TaskContext, in iter.Seq[string], yield func(string) bool) error {
			first(tc)
			in(yield)
			return nil
		}), lines)
		proctest.Must(t, sc.Close())
		log, err := os.ReadFile(filepath.Join(logs, sc.ApplicationID()))
		proctest.Must(t, err)
		return strings.Count(string(log), `"NODE_LOCAL"`) / 2 // at its start and its end
	}
	if near := localities("1h", func(*flint.TaskContext) {}); near != blocks {
		t.Errorf("%d of %d tasks ran beside their blocks", near, blocks)
	}

	// Each executor on a DataNode keeps its first task until one elsewhere has started.
	master = standalone(t, append(hosts[:2:2], "127.0.0.9"))
	started := t.TempDir()
	near := localities("100ms", func(tc *flint.TaskContext) {
		_ = os.Mkdir(filepath.Join(started, tc.Executor()), 0o700)
		for all, _ := os.ReadDir(started); len(all) < 3; all, _ = os.ReadDir(started) {
		}
	})
	if near == blocks || near < 2 {
		t.Errorf("%d of %d tasks ran beside their blocks; want some to give up waiting", near, blocks)
	}

	stop(0)
	s.holds(s.cluster().TextFile(url+"/placed/numbers"), lines)
}

func hdfsEditor(t *testing.T, url string) editor {
	client, err := gohdfs.New(strings.TrimPrefix(url, "hdfs://"))
	proctest.Must(t, err)
	t.Cleanup(func() { client.Close() })
	appendTo := func(path string, content []byte) error {
		w, err := client.Append(strings.TrimPrefix(path, url))
		if err != nil {
			return err
		}
		_, err = w.Write(content)
		var closeErr error
		proctest.Eventually(t, "the NameNode has heard of the last block", func() bool {
			closeErr = w.Close()
			return !errors.Is(closeErr, gohdfs.ErrReplicating)
		})
		return errors.Join(err, closeErr)
	}
	return editor{
		appendTo: appendTo,
		replace: func(path string, content []byte) error {
			path = strings.TrimPrefix(path, url)
			return errors.Join(client.CreateEmptyFile(path+".new"), appendTo(path+".new", content), client.Rename(path+".new", path))
		},
		rewrite: func(path string, content []byte) error {
			_, err := client.Truncate(strings.TrimPrefix(path, url), 0)
			return errors.Join(err, appendTo(path, content))
		},
		touch: func(path string) error {
			path = strings.TrimPrefix(path, url)
			return errors.Join(client.Chtimes(path, time.Now(), time.Now()), client.Chmod(path, 0o640))
		},
	}
}

// standalone starts a cluster with a worker of one core on each host.
func standalone(t *testing.T, hosts []string) (url string) {
	dir := t.TempDir()
	t.Setenv("FLINT_CONF_DIR", dir)
	proctest.Start(t, exec.Command("go", "build", "-o", dir, "../cmd/flint")).Ends(0)
	run := func(line string) *proctest.Process {
		cmd := exec.Command(filepath.Join(dir, "flint"), strings.Fields(line)...)
		cmd.Dir = dir
		return proctest.Start(t, cmd)
	}
	url = run("master --port 0 --webui-port 0 --state-dir state").Await(`url=(\S+)`)
	for _, host := range hosts {
		run(fmt.Sprintf("worker --host %s --cores 1 --memory 2g --webui-port 0 --work-dir %[1]s %s", host, url)).Await("registered")
	}
	return url
}
