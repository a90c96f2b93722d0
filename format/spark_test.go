//go:build integration

package format_test

import (
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

func TestIntegrationSparkAndFlintReadEachOthersFiles(t *testing.T) {
	sc, dir := local(t), t.TempDir()
	orders := []order{{1, "a, \"b\"\nc", march5, new(2.5)}, {2, "é", march5, nil}}
	proctest.Must(t, parquet.Save(t.Context(), flint.Parallelize(sc, nesteds), dir+"/flint.parquet", format.FolderColumns("Region"), flint.Append("id")))
	proctest.Must(t, csv.Save(t.Context(), flint.Parallelize(sc, orders), dir+"/flint.csv", flint.Compression("gzip")))
	proctest.Must(t, jsonl.Save(t.Context(), flint.Parallelize(sc, orders), dir+"/flint.json"))
	proctest.Start(t, servers.Spark(t, "spark-submit", servers.InModule(t, "format/testdata/exchange.py"), dir)).Ends(0)
	for _, name := range []string{"parquet", "zstd", "legacy"} {
		has(t, parquet.Read[nested](sc, dir+"/spark."+name), nesteds...)
	}
	has(t, csv.Read[order](sc, dir+"/spark.csv", csv.BackslashEscapes()), orders...)
	has(t, jsonl.Read[order](sc, dir+"/spark.json"), orders...)

	type marked struct {
		Day       civil.Date
		At, Local time.Time
		Waits     []time.Duration
	}
	noon := time.Date(1500, 6, 1, 12, 0, 0, 0, time.UTC)
	want := marked{civil.Date{Year: 1000, Month: 1, Day: 1}, noon, noon, []time.Duration{90 * time.Minute}}
	has(t, parquet.Read[marked](sc, dir+"/marked/*"), want, want)
	fails(t, parquet.Read[marked](sc, dir+"/zoned"), "column At", "legacy calendar")
	fails(t, parquet.Read[struct{ Age int32 }](sc, dir+"/zoned"), "interval year")
	fails(t, parquet.Read[struct{ Anything struct{ Value []byte } }](sc, dir+"/zoned"), "column Anything", "does not know")
}
