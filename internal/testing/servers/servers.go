// Package servers installs and starts real servers on loopback, for integration tests. Each ends with its test.
package servers

import (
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
