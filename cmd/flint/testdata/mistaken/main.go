// Command mistaken sets a package-level variable too late. With an argument, its task panics.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/flint/flint"
)

var limit int64

func main() {
	ctx := context.Background()
	sc, err := flint.NewContext(ctx, flint.NewConf().Set("spark.ui.enabled", "false"))
	if err != nil {
		log.Fatal(err)
	}
	limit = 3
	count, err := sc.Range(0, 10, 1).Filter(func(n int64) bool {
		if len(os.Args) > 1 {
			panic("a bad row")
		}
		return n < limit
	}).Count(ctx)
	_ = sc.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("counted", count)
}
