// Package servers installs and starts real servers on loopback, for integration tests. Each ends with its test.
package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

func output(t testing.TB, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// InModule returns the path of one of the project's files.
func InModule(t testing.TB, name string) string {
	proctest.DependOnModule(t) // the file is for another process to read
	return filepath.Join(filepath.Dir(output(t, "go", "env", "GOMOD")), name)
}

// Install returns what .ci/install prints for a tool.
func Install(t testing.TB, tool string) string {
	t.Helper()
	return output(t, InModule(t, ".ci/install"), tool)
}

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

// HDFS starts a NameNode, and a DataNode on each host, with blocks of 1 MiB and two replicas. It returns its URL, and what stops a DataNode.
func HDFS(t testing.TB, hosts ...string) (url string, stop func(node int)) {
	cmd := exec.Command("java", append([]string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-cp", Install(t, "hdfs") + "/*", InModule(t, "internal/testing/servers/testdata/Hdfs.java"), t.TempDir()}, hosts...)...)
	orders, err := cmd.StdinPipe()
	proctest.Must(t, err)
	jvm := proctest.Start(t, cmd)
	return jvm.Await(`serving (\S+)\n`), func(node int) {
		fmt.Fprintln(orders, hosts[node])
		jvm.Await("stopped " + hosts[node])
	}
}

// Spark returns a command of Spark's bin folder, which stays on loopback.
func Spark(t testing.TB, command string, args ...string) *exec.Cmd {
	home := Install(t, "spark")
	python := filepath.Join(home, "../../../../bin/python")
	cmd := exec.Command(filepath.Join(home, "bin", command), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "SPARK_HOME="+home, "SPARK_CONF_DIR="+cmd.Dir, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost", "SPARK_SCALA_VERSION=2.13",
		"PYSPARK_PYTHON="+python, "TZ=UTC", "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1")
	return cmd
}
