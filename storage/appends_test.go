package storage_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/internal/testing/proctest"
)

type daySale struct{ Day, ID int64 }

// salesOf returns a load's two rows, one on each day.
func salesOf(sc *flint.Context, id int64) flint.RDD[daySale] {
	return flint.Parallelize(sc, []daySale{{1, id}, {2, id}}, flint.Partitions(2))
}

// loadAtOnce has the loads 0 to 2 run at the same time, each by two writers.
func (s store) loadAtOnce(load func(id int64) error) {
	errs := make([]error, 6)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = load(int64(i / 2)) })
	}
	writers.Wait()
	proctest.Must(s, errors.Join(errs...))
}

func (s store) hasSales(rows flint.RDD[daySale], want ...daySale) {
	s.Helper()
	got, err := flint.SortBy(rows, func(row daySale) int64 { return 100*row.Day + row.ID }).Collect(s.Context())
	if err != nil || !slices.Equal(got, want) {
		s.Errorf("got %v, %v", got, err)
	}
}

func appends(s store) {
	sc, ctx, out, byDay := s.cluster(), s.Context(), s.root+"/sales", format.FolderColumns("Day")
	s.loadAtOnce(func(id int64) error {
		return parquet.Save(ctx, salesOf(sc, id), out, byDay, flint.Append(fmt.Sprint(id)))
	})
	proctest.Must(s, parquet.Save(ctx, flint.Parallelize(sc, []daySale{{2, 9}}), out, byDay, format.ReplaceFolders()))
	proctest.Must(s, parquet.Save(ctx, parquet.Read[daySale](sc, out), out, byDay, flint.ReplaceInput()))
	s.hasSales(parquet.Read[daySale](sc, out), daySale{1, 0}, daySale{1, 1}, daySale{1, 2}, daySale{2, 9})
	if parts := s.list("sales/Day=1"); len(parts) != 1 || !slices.Contains(s.list("sales"), "_SUCCESS") {
		s.Errorf("got %q in %q", parts, s.list("sales"))
	}
	proctest.Must(s, parquet.Save(ctx, salesOf(sc, 5), out, byDay, flint.Overwrite()))
	proctest.Must(s, parquet.Save(ctx, salesOf(sc, 0), out, byDay, flint.Append("0")))
	s.hasSales(parquet.Read[daySale](sc, out), daySale{1, 0}, daySale{1, 5}, daySale{2, 0}, daySale{2, 5})
}
