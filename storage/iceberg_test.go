//go:build integration

package storage_test

import (
	"errors"
	"fmt"

	"github.com/flint/flint"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/internal/testing/proctest"
)

func icebergTables(s store) {
	sc, ctx := s.cluster(), s.Context()
	table := iceberg.InFolder(sc, s.root+"/sales")
	s.loadAtOnce(func(id int64) error {
		created := iceberg.Create[daySale](ctx, table, iceberg.PartitionBy("Day"))
		return errors.Join(created, iceberg.Append(ctx, salesOf(sc, id), table, fmt.Sprint(id)))
	})
	proctest.Must(s, iceberg.ReplacePartitions(ctx, flint.Parallelize(sc, []daySale{{2, 9}}), table, "correction"))
	proctest.Must(s, errors.Join(table.Compact(ctx), table.ExpireSnapshots(ctx, 0)))
	s.hasSales(iceberg.Read[daySale](table), daySale{1, 0}, daySale{1, 1}, daySale{1, 2}, daySale{2, 9})
	if files, err := sc.Files().List(ctx, s.root+"/sales/data/*/*"); err != nil || len(files) != 2 {
		s.Errorf("got %v, %v", files, err)
	}
}
