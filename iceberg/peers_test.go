//go:build integration

package iceberg_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

// evolved is what the other tools make of mixed.
type evolved struct {
	ID    int64
	Small int64
	OK    bool
	Words string
	City  flint.Optional[string]
	Tags  map[string][]string
}

// survivors returns the rows that the other tools leave, after edit has changed each.
func survivors(rows []mixed, edit func(*evolved)) (left []evolved) {
	for _, r := range rows {
		if r.Small != 3 {
			left = append(left, evolved{r.ID, int64(r.Small), r.OK, r.Text, r.City, r.Tags})
			edit(&left[len(left)-1])
		}
	}
	return left
}

func hasEvolved(t *testing.T, table iceberg.Table, want []evolved) {
	t.Helper()
	inOrder := func(opts ...flint.Option) flint.RDD[evolved] {
		return flint.SortBy(iceberg.Read[evolved](table, opts...), func(e evolved) int64 { return e.ID })
	}
	has(t, inOrder(), want...)
	has(t, inOrder(format.Where("id", "=", want[1].ID), format.Where("words", "=", want[1].Words)), want[1])
}

func TestIntegrationOtherToolsAndREST(t *testing.T) {
	sc, ctx, uri, warehouse := local(t), t.Context(), servers.IcebergREST(t), t.TempDir()
	rows := mixedRows(60)
	inREST := iceberg.InRESTCatalog(sc, uri, "flint.mixed", nil)
	proctest.Must(t, iceberg.Create[mixed](ctx, inREST, iceberg.PartitionBy("month(at)", "origin.x")))
	proctest.Must(t, iceberg.Append(ctx, flint.Parallelize(sc, rows), inREST, "rows"))
	for n, terms := range partitionings {
		table := fill(t, sc, fmt.Sprint(warehouse, "/flint/t", n), rows, iceberg.PartitionBy(terms...))
		if n%2 == 0 {
			proctest.Must(t, table.Compact(ctx))
		} else {
			proctest.Must(t, iceberg.ReplacePartitions(ctx, flint.Parallelize(sc, rows), table, "again"))
		}
	}
	script := servers.InModule(t, "iceberg/testdata/peers.py")
	args := []string{uri, warehouse, fmt.Sprint(len(rows)), fmt.Sprint(len(partitionings))}

	t.Run("PyIceberg", func(t *testing.T) {
		python := filepath.Join(servers.Install(t, "tables"), "python")
		proctest.Start(t, exec.Command(python, slices.Concat([]string{script, "pyiceberg"}, args)...)).Ends(0)
		table := iceberg.InRESTCatalog(sc, uri, "flint.pyiceberg", nil)
		want := survivors(rows, func(e *evolved) { e.City = flint.Optional[string]{} })
		hasEvolved(t, table, want)
		proctest.Must(t, table.Compact(ctx))
		hasEvolved(t, table, want)
	})

	t.Run("Spark", func(t *testing.T) {
		jars, _ := filepath.Glob(servers.Install(t, "spark-iceberg") + "/*.jar")
		submit := slices.Concat([]string{"--driver-class-path", jars[0], script, "spark"}, args)
		proctest.Start(t, servers.Spark(t, "spark-submit", submit...)).Ends(0)
		want := survivors(rows, func(e *evolved) { e.OK = e.OK != (e.ID < 10) })
		hasEvolved(t, iceberg.InFolder(sc, warehouse+"/spark/v3"), want)
		table := iceberg.InFolder(sc, warehouse+"/spark/v2")
		hasEvolved(t, table, want)
		proctest.Must(t, table.Compact(ctx))
		hasEvolved(t, table, want)

		left := slices.DeleteFunc(slices.Clone(rows), func(r mixed) bool { return r.Small == 3 })
		has(t, byID(iceberg.Read[mixed](iceberg.InFolder(sc, warehouse+"/flint/t0"))), left...)
		shared := iceberg.InFolder(sc, warehouse+"/flint/t1")
		has(t, byID(iceberg.Read[mixed](shared)), slices.Concat(rows[:1], rows)...)
		proctest.Must(t, iceberg.ReplacePartitions(ctx, flint.Parallelize(sc, rows), shared, "over Spark's row"))
		has(t, byID(iceberg.Read[mixed](shared)), rows...)
	})

	t.Run("REST", func(t *testing.T) { writersShareACatalog(t, sc, losingAnswers(t, uri)) })
}

// losingAnswers returns the URL of a proxy that fails every fourth request, a commit after the catalog has made it.
func losingAnswers(t *testing.T, uri string) string {
	target, err := url.Parse(uri)
	proctest.Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	var requests atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%4 != 0 {
			forward.ServeHTTP(w, r)
			return
		}
		if strings.Contains(r.URL.Path, "/tables/") {
			forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		http.Error(w, "the gateway has lost the catalog", http.StatusServiceUnavailable)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func writersShareACatalog(t *testing.T, sc *flint.Context, uri string) {
	l := lake{T: t, sc: sc, table: iceberg.InRESTCatalog(sc, uri, "shop.events", nil)}
	_, err := l.table.Loads(t.Context())
	is(t, err, fs.ErrNotExist)
	proctest.Must(t, iceberg.Create[event](t.Context(), l.table, iceberg.PartitionBy("day(at)")))
	var writers sync.WaitGroup
	for writer := range int64(4) {
		writers.Go(func() {
			first := writer / 2 * 2 // each load is run by two writers
			err := errors.Join(l.append(fmt.Sprint(first), events(first, first+1, 1, 2)), l.append(fmt.Sprint(first+1), events(first+1, first+2, 1, 2)))
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	l.holds(events(0, 4, 1, 2))
	proctest.Must(t, iceberg.AddColumns[struct{ Note *string }](t.Context(), l.table))
	proctest.Must(t, l.replace("correction", events(7, 8, 2)))
	proctest.Must(t, l.table.Compact(t.Context()))
	proctest.Must(t, l.table.ExpireSnapshots(t.Context(), 0))
	l.hasLoads("0", "1", "2", "3", "correction")
	l.holds(events(0, 4, 1), events(7, 8, 2))
}
