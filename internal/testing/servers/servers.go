// Package servers installs and starts real servers on loopback, for integration tests. Each ends with its test.
package servers

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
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

// PostgreSQL returns the URL of an empty database.
func PostgreSQL(t testing.TB) string {
	bin, port := Install(t, "postgresql"), proctest.FreePort(t)
	dir, err := os.MkdirTemp("", "postgresql")
	proctest.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	var as syscall.SysProcAttr
	if os.Getuid() == 0 { // which it refuses to run as
		account, err := user.Lookup("postgres")
		proctest.Must(t, err)
		uid, _ := strconv.Atoi(account.Uid)
		proctest.Must(t, os.Chown(dir, uid, -1))
		as.Credential = &syscall.Credential{Uid: uint32(uid)}
	}
	start := func(name string, args ...string) *proctest.Process {
		cmd := exec.Command(filepath.Join(bin, name), append(args, "-D", dir)...)
		cmd.Dir, cmd.SysProcAttr = dir, &as
		return proctest.Start(t, cmd)
	}
	start("initdb", "--no-sync", "--auth=trust", "--username=flint", "--encoding=UTF8", "--locale=C").Ends(0)
	server := start("postgres", "-h", "127.0.0.1", "-p", port, "-k", dir)
	t.Cleanup(func() {
		server.Signal(syscall.SIGQUIT) // which ends its children too
		server.Wait()
	})
	server.Await("ready to accept")
	return "postgres://flint@127.0.0.1:" + port + "/postgres?sslmode=disable"
}

// MariaDB returns the data source of an empty database.
func MariaDB(t testing.TB) string {
	Install(t, "mariadb")
	account, err := user.Current()
	proctest.Must(t, err)
	dir, port := t.TempDir(), proctest.FreePort(t)
	common := []string{"--no-defaults", "--datadir=" + dir, "--user=" + account.Username, "--innodb-log-file-size=8M"}
	output(t, "mariadb-install-db", append(common, "--auth-root-authentication-method=normal")...)
	proctest.Start(t, exec.Command("/usr/sbin/mariadbd", append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket=socket")...)).
		Await("ready for connections")
	return "root@tcp(127.0.0.1:" + port + ")/test?parseTime=true"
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
