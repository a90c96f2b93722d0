package iceberg_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/internal/testing/faultfs"
	"github.com/flint/flint/internal/testing/proctest"
)

type sale struct {
	ID       int64
	Day      civil.Date
	At       time.Time
	Customer string
	Price    float64
	Note     flint.Optional[string]
}

func sales(sc *flint.Context, rows, days int64) flint.RDD[sale] {
	return flint.Map(sc.Range(0, rows, 1, flint.Partitions(2)), func(i int64) sale {
		at := noon(1).Add(time.Duration(i*days/rows)*24*time.Hour + time.Duration(i%40_000)*time.Second)
		s := sale{ID: i, Day: civil.DateOf(at), At: at, Customer: fmt.Sprint("customer-", i*7919%100_003), Price: float64(i%10_000) / 100}
		if i%3 == 0 {
			s.Note = some("leave it at the door")
		}
		return s
	})
}

// inTurns runs plain Parquet and Iceberg in turns, and reports the median of each and of their ratios.
func inTurns(b *testing.B, plain, table func() error) {
	seconds := func(run func() error) float64 {
		start := time.Now()
		proctest.Must(b, run())
		return time.Since(start).Seconds()
	}
	figures := map[string][]float64{}
	for b.Loop() {
		p, t := seconds(plain), seconds(table)
		for unit, figure := range map[string]float64{"s/parquet": p, "s/iceberg": t, "iceberg/parquet": t / p} {
			figures[unit] = append(figures[unit], figure)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, all := range figures {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2], unit)
	}
}

func BenchmarkBesidePlainParquet(b *testing.B) {
	const rows = 5_000_000
	sc, ctx := flinttest.NewContext(b, "local[2]", quiet), b.Context()
	count := func(read flint.RDD[sale]) error {
		n, err := read.Filter(func(s sale) bool { return s.Customer != "" }).Count(ctx)
		if err == nil && n != rows {
			err = fmt.Errorf("got %d rows", n)
		}
		return err
	}
	for _, days := range [][]string{{}, {"Day"}} {
		var folder string
		var table iceberg.Table
		b.Run(fmt.Sprint("append by ", days), func(inner *testing.B) {
			inTurns(inner, func() error {
				folder = b.TempDir() + "/sales"
				return parquet.Save(ctx, sales(sc, rows, 10), folder, format.FolderColumns(days...))
			}, func() error {
				table = iceberg.InFolder(sc, b.TempDir())
				proctest.Must(inner, iceberg.Create[sale](ctx, table, iceberg.PartitionBy(days...)))
				return iceberg.Append(ctx, sales(sc, rows, 10), table, "load")
			})
		})
		b.Run(fmt.Sprint("read by ", days), func(b *testing.B) {
			inTurns(b, func() error { return count(parquet.Read[sale](sc, folder)) }, func() error { return count(iceberg.Read[sale](table)) })
		})
	}
}

// The table has had a commit for each day, as a real one would.
func BenchmarkOneDayOfAThousand(b *testing.B) {
	const days, rowsInDay = 1000, 100
	sc, ctx, system := flinttest.NewContext(b, "local[2]", quiet), b.Context(), faultfs.Folders(b)
	table := iceberg.InFolder(sc, system.URL+"/sales")
	proctest.Must(b, iceberg.Create[sale](ctx, table, iceberg.PartitionBy("day(At)")))
	all, err := sales(sc, days*rowsInDay, days).Collect(ctx)
	proctest.Must(b, err)
	var lastCommit time.Duration
	for day := range slices.Chunk(all, rowsInDay) {
		start := time.Now()
		proctest.Must(b, iceberg.Append(ctx, flint.Parallelize(sc, day, flint.Partitions(1)), table, day[0].Day.String()))
		lastCommit = time.Since(start)
	}
	var opened sync.Map
	system.SetHook(func(call faultfs.Call, do func() error) error {
		if strings.Contains(call.Path, "/data/") {
			opened.Store(call.Path, true)
		}
		return do()
	})
	day := all[len(all)/2].Day
	for b.Loop() {
		n, err := iceberg.Read[sale](table, format.Where("At", ">=", day), format.Where("At", "<", day.AddDays(1))).Count(ctx)
		if err != nil || n != rowsInDay {
			b.Fatalf("got %d rows: %v", n, err)
		}
	}
	files := 0
	for range opened.Range {
		files++
	}
	b.ReportMetric(float64(files), "data-files-touched")
	b.ReportMetric(lastCommit.Seconds(), "s/last-append")
}
