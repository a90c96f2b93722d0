//go:build integration

package sqlsink_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
	"github.com/flint/flint/sqlsink"
)

// BenchmarkBesideCopy loads one CSV file by psql's \copy, and by the sink.
func BenchmarkBesideCopy(b *testing.B) {
	const rows = 2_000_000
	type order struct {
		ID, Cents int64
		Customer  string
	}
	url, file, text := servers.PostgreSQL(b).Source, filepath.Join(b.TempDir(), "orders.csv"), []byte("id,cents,customer\n")
	for i := range rows {
		text = fmt.Appendf(text, "%d,%d,customer %d\n", i, i%9973, i%100_003)
	}
	proctest.Must(b, os.WriteFile(file, text, 0o600))
	psql := func(command string) {
		proctest.Start(b, exec.Command(filepath.Join(servers.Install(b, "postgresql"), "psql"), url, "-c", command)).Ends(0)
	}
	psql("CREATE TABLE orders (id BIGINT, cents BIGINT, customer TEXT)")
	sc := flinttest.NewContext(b, "local[2]", nil)
	var copying, sinking time.Duration
	for i := 0; b.Loop(); i++ {
		start := time.Now()
		psql(`\copy orders FROM '` + file + `' CSV HEADER`)
		copied := time.Now()
		proctest.Must(b, sqlsink.Insert(b.Context(), csv.Read[order](sc, file), sqlsink.Database{Driver: "pgx", Source: url}, "orders", fmt.Sprint(i)))
		copying, sinking = copying+copied.Sub(start), sinking+time.Since(copied)
	}
	b.ReportMetric(float64(b.N)*rows/sinking.Seconds(), "rows/s")
	b.ReportMetric(copying.Seconds()/sinking.Seconds(), "x-copy")
}
