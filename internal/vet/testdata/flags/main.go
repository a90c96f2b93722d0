package main

import (
	"context"
	"flag"
	"os"

	"github.com/flint/flint"
)

var (
	limit  = flag.Int("limit", 1, "")
	output = flag.String("output", "", "") // which only the driver reads
	bound  int
	inTime int
	byFunc string
	theirs = flag.NewFlagSet("early", flag.ExitOnError)
)

func main() {
	flag.IntVar(&bound, "bound", 1, "")
	flag.Func("func", "", func(s string) error {
		byFunc = s // want `variable byFunc at`
		return nil
	})
	local := flag.Int("local", 1, "")
	theirs.IntVar(&inTime, "in-time", 1, "")
	_ = theirs.Parse(os.Args[1:])

	sc, _ := flint.NewContext(context.Background(), nil)
	flag.Parse() // want `parses the flags at .* variable limit at .*parse the flags before` `variable bound at`
	sc.TextFile(*output).Filter(func(s string) bool { return s != byFunc && len(s) < *limit+bound+inTime+*local })
}
