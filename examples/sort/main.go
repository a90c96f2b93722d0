// Command sort sorts the lines of text files bytewise.
//
//	sort IN OUT   IN is a file, a folder or a glob; the parts in OUT, joined in name order, are sorted
package main

import (
	"context"
	"log"
	"os"

	"github.com/flint/flint"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: sort IN OUT")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in, out string) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()

	keyed := flint.Map(sc.TextFile(in), func(line string) flint.Pair[string, struct{}] { return flint.KV(line, struct{}{}) })
	return flint.Keys(flint.SortByKey(keyed)).SaveAsTextFile(ctx, out)
}
