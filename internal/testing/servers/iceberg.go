package servers

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// IcebergREST starts Apache Iceberg's own REST catalog, whose tables lie on the local disk, and returns its URL.
func IcebergREST(t testing.TB) string {
	jars := Install(t, "iceberg-rest") + "/*:" + Install(t, "hdfs") + "/*"
	program := InModule(t, "internal/testing/servers/testdata/IcebergRest.java")
	server := proctest.Start(t, exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", jars, program, t.TempDir()))
	return strings.TrimSuffix(server.Await(`serving (\S+)\n`), "/")
}
