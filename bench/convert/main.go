// Command convert is the benchmark's job from CSV to Parquet.
//
//	convert IN OUT
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/format/parquet"
)

type order struct {
	ID       int64     `parquet:"id"`
	Customer string    `parquet:"customer"`
	Placed   time.Time `parquet:"placed"`
	Price    float64   `parquet:"price"`
	Note     string    `parquet:"note"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: convert IN OUT")
	}
	ctx := context.Background()
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		log.Fatal(err)
	}
	err = parquet.Save(ctx, csv.Read[order](sc, os.Args[1]), os.Args[2])
	if sc.Close(); err != nil {
		log.Fatal(err)
	}
}
