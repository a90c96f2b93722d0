// Command pi estimates π by throwing darts at a square.
//
//	pi [-darts N]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/flint/flint"
)

func main() {
	log.SetFlags(0)
	darts := flag.Int64("darts", 10_000_000, "how many darts to throw")
	if flag.Parse(); flag.NArg() > 0 || *darts < 1 {
		log.Fatal("usage: pi [-darts N], with N at least 1")
	}
	if err := run(context.Background(), *darts); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, darts int64) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()

	hits, err := sc.Range(0, darts, 1).Filter(func(int64) bool {
		x, y := rand.Float64(), rand.Float64()
		return x*x+y*y < 1
	}).Count(ctx)
	if err == nil {
		fmt.Printf("π is roughly %.4f\n", 4*float64(hits)/float64(darts))
	}
	return err
}
