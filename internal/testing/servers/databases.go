package servers

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// Database is a SQL server, which a test can crash and start again.
type Database struct {
	Source string // of an empty database, for sql.Open

	launch  func() *proctest.Process
	ready   string // what it prints once it serves
	crash   syscall.Signal
	process *proctest.Process
}

// Start starts it again after Crash, on the same port and with the same files.
func (d *Database) Start() {
	d.process = d.launch()
	d.process.Await(d.ready)
}

// Crash ends it at once, with its connections.
func (d *Database) Crash() {
	d.process.Signal(d.crash)
	d.process.Wait()
}

// postgresHome returns a folder, and what starts a program there. PostgreSQL and PgBouncer refuse to run as root.
func postgresHome(t testing.TB) (dir string, start func(program string, args ...string) *proctest.Process) {
	dir = proctest.LocalDir(t)
	var as syscall.SysProcAttr
	if os.Getuid() == 0 {
		account, err := user.Lookup("postgres")
		proctest.Must(t, err)
		uid, err := strconv.Atoi(account.Uid)
		proctest.Must(t, err)
		proctest.Must(t, os.Chown(dir, uid, -1))
		as.Credential = &syscall.Credential{Uid: uint32(uid)}
	}
	return dir, func(program string, args ...string) *proctest.Process {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.SysProcAttr = dir, &as
		return proctest.Start(t, cmd)
	}
}

// PostgreSQL starts a server whose superuser is flint.
func PostgreSQL(t testing.TB) *Database {
	bin, port := Install(t, "postgresql"), proctest.FreePort(t)
	dir, start := postgresHome(t)
	initdb := filepath.Join(bin, "initdb")
	start(initdb, "-D", dir, "--no-sync", "--auth=trust", "--username=flint", "--encoding=UTF8", "--locale=C").Ends(0)
	d := &Database{
		Source: "postgres://flint@127.0.0.1:" + port + "/postgres?sslmode=disable",
		ready:  "ready to accept",
		crash:  syscall.SIGQUIT, // which ends its children too
	}
	d.launch = func() *proctest.Process {
		server := start(filepath.Join(bin, "postgres"), "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", dir)
		t.Cleanup(func() {
			server.Signal(d.crash)
			server.Wait()
		})
		return server
	}
	d.Start()
	return d
}

// PgBouncer pools the transactions for a PostgreSQL URL in three sessions, and returns the URL that goes through it.
func PgBouncer(t testing.TB, source string) string {
	Install(t, "pgbouncer")
	server, err := url.Parse(source)
	proctest.Must(t, err)
	dir, start := postgresHome(t)
	port := proctest.FreePort(t)
	const settings = `[databases]
* = host=127.0.0.1 port=%s user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`
	text := fmt.Appendf(nil, settings, server.Port(), server.User.Username(), port)
	proctest.Must(t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), text, 0o644))
	start("/usr/sbin/pgbouncer", "pgbouncer.ini").Await("process up")
	server.Host = "127.0.0.1:" + port
	return server.String()
}

// MariaDB starts a server whose user root has no password.
func MariaDB(t testing.TB) *Database {
	Install(t, "mariadb")
	common := append(mysqlArguments(t), "--innodb-log-file-size=8M")
	output(t, "mariadb-install-db", append(common, "--auth-root-authentication-method=normal")...)
	return startMySQL(t, "/usr/sbin/mariadbd", common)
}

// MySQL is MariaDB for Oracle's server.
func MySQL(t testing.TB) *Database {
	program := filepath.Join(Install(t, "mysql"), "mysqld")
	common := mysqlArguments(t)
	output(t, program, append(common, "--initialize-insecure")...)
	first := filepath.Join(t.TempDir(), "first.sql")
	proctest.Must(t, os.WriteFile(first, []byte("CREATE DATABASE IF NOT EXISTS test;\n"), 0o600))
	return startMySQL(t, program, append(common, "--mysqlx=OFF", "--init-file="+first))
}

func mysqlArguments(t testing.TB) []string {
	account, err := user.Current()
	proctest.Must(t, err)
	return []string{"--no-defaults", "--datadir=" + t.TempDir(), "--user=" + account.Username}
}

func startMySQL(t testing.TB, program string, args []string) *Database {
	port := proctest.FreePort(t)
	args = append(args, "--bind-address=127.0.0.1", "--port="+port, "--socket=socket")
	d := &Database{
		Source: "root@tcp(127.0.0.1:" + port + ")/test?parseTime=true",
		launch: func() *proctest.Process { return proctest.Start(t, exec.Command(program, args...)) },
		ready:  "ready for connections",
		crash:  syscall.SIGKILL,
	}
	d.Start()
	return d
}
