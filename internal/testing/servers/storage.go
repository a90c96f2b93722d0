package servers

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/flint/flint/internal/testing/proctest"
)

// S3 starts SeaweedFS, and returns Flint's settings for it.
func S3(t testing.TB) map[string]string {
	weed, dir := filepath.Join(Install(t, "seaweedfs"), "weed"), t.TempDir()
	const identities = `{"identities":[{"name":"t","credentials":[{"accessKey":"key","secretKey":"secret"}],"actions":["Admin","Read","Write","List"]}]}`
	proctest.Must(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := strings.Fields("server -ip 127.0.0.1 -ip.bind 127.0.0.1 -dir . -s3 -s3.config s3.json -s3.port.iceberg 0 -master.telemetry=false -master.volumeSizeLimitMB 64 -volume.max 100 -volume.minFreeSpace 0")
	var port string
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		port = proctest.FreePort(t)
		args = append(args, fmt.Sprintf("-%s.port=%s", part, port), fmt.Sprintf("-%s.port.grpc=%s", part, proctest.FreePort(t)))
	}
	cmd := exec.Command(weed, args...)
	cmd.Dir = dir
	proctest.Start(t, cmd).Await("Start Seaweed S3 API")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return map[string]string{
		"spark.hadoop.fs.s3a.endpoint": "http://127.0.0.1:" + port, "spark.hadoop.fs.s3a.path.style.access": "true",
		"spark.hadoop.fs.s3a.access.key": "key", "spark.hadoop.fs.s3a.secret.key": "secret",
	}
}

// KeeperKey is that of an upload which MakeBucket leaves open. SeaweedFS 4.18 removes its folder of uploads
// once that is empty, and with it an upload that begins just then.
const KeeperKey = "keeps-uploads-open"

// MakeBucket makes a bucket in the store whose settings S3 returned.
func MakeBucket(t testing.TB, settings map[string]string, name string) {
	succeeds := func(method, rest string) bool {
		request, err := http.NewRequestWithContext(t.Context(), method, settings["spark.hadoop.fs.s3a.endpoint"]+"/"+name+rest, nil)
		proctest.Must(t, err)
		const unsigned = "UNSIGNED-PAYLOAD"
		request.Header.Set("X-Amz-Content-Sha256", unsigned)
		keys := aws.Credentials{AccessKeyID: settings["spark.hadoop.fs.s3a.access.key"], SecretAccessKey: settings["spark.hadoop.fs.s3a.secret.key"]}
		proctest.Must(t, v4.NewSigner().SignHTTP(t.Context(), keys, request, unsigned, "s3", "us-east-1", time.Now()))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	proctest.Eventually(t, "a bucket can be made", func() bool { return succeeds(http.MethodPut, "") })
	proctest.Eventually(t, "an upload can begin", func() bool { return succeeds(http.MethodPost, "/"+KeeperKey+"?uploads=") })
}

// HDFS starts a NameNode, and a DataNode on each host, with blocks of 1 MiB and two replicas. It returns its URL, and what stops a DataNode.
func HDFS(t testing.TB, hosts ...string) (url string, stop func(node int)) {
	cluster := StartHDFS(t, 1, hosts...)
	return "hdfs://" + cluster.NameNodes[0], func(node int) { cluster.Order("stop-datanode", node) }
}

// HDFSCluster is a running HDFS. Its addresses are all on 127.0.0.1, whatever the DataNodes call their hosts.
type HDFSCluster struct {
	NameNodes []string // the first is active at the start
	DataNodes []string

	jvm    *proctest.Process
	orders io.Writer

	mu     sync.Mutex
	given  int
	active int
}

// StartHDFS is HDFS with any number of NameNodes.
func StartHDFS(t testing.TB, nameNodes int, hosts ...string) *HDFSCluster {
	args := []string{
		"-Xmx1g", "-XX:TieredStopAtLevel=1", "-cp", Install(t, "hdfs") + "/*",
		InModule(t, "internal/testing/servers/testdata/Hdfs.java"), t.TempDir(), fmt.Sprint(nameNodes),
	}
	cmd := exec.Command("java", append(args, hosts...)...)
	orders, err := cmd.StdinPipe()
	proctest.Must(t, err)
	jvm := proctest.Start(t, cmd)
	addresses := strings.Fields(jvm.Await(`serving (.+)\n`))
	return &HDFSCluster{NameNodes: addresses[:nameNodes], DataNodes: addresses[nameNodes:], jvm: jvm, orders: orders}
}

// Order has one of the things done that Hdfs.java lists, and waits for that.
func (c *HDFSCluster) Order(words ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.given++
	if words[0] == "fail-over" {
		c.active = (c.active + 1) % len(c.NameNodes)
	}
	fmt.Fprintln(c.orders, words...)
	c.jvm.Await(fmt.Sprintf("done %d\n", c.given))
}

// Active returns the index of the active NameNode.
func (c *HDFSCluster) Active() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.active
}
