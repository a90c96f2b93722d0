package iceberg_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/iceberg"
)

func Example() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	folder, err := os.MkdirTemp("", "stock")
	check(err)
	defer os.RemoveAll(folder)
	sc, err := flint.NewContext(ctx, flint.NewConf().Set("spark.log.level", "ERROR"))
	check(err)
	defer sc.Close()

	type stock struct {
		Shop, Item string
	}
	table := iceberg.InFolder(sc, folder)
	check(iceberg.Create[stock](ctx, table, iceberg.PartitionBy("Shop")))
	monday := flint.Parallelize(sc, []stock{{"east", "fig"}, {"west", "pear"}})
	check(iceberg.Append(ctx, monday, table, "monday"))
	check(iceberg.Append(ctx, monday, table, "monday")) // adds nothing
	check(iceberg.ReplacePartitions(ctx, flint.Parallelize(sc, []stock{{"west", "plum"}}), table, "recount"))

	history, err := table.Snapshots(ctx)
	check(err)
	now, err := iceberg.Read[stock](table).Collect(ctx)
	check(err)
	then, err := iceberg.Read[stock](table, iceberg.AtSnapshot(history[0].ID), format.Where("Shop", "=", "west")).Collect(ctx)
	check(err)
	fmt.Println(len(history), now, then)
	// Output: 2 [{east fig} {west plum}] [{west pear}]
}
