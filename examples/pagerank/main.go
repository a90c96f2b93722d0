// Command pagerank ranks the nodes of a graph. As in Spark's example, a node that nothing links to drops out.
//
//	pagerank [-rounds N] IN OUT   IN has a link on each line, as two numbers: "from to"; OUT gets node<TAB>rank lines
package main

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"log"
	"slices"
	"strconv"
	"strings"

	"github.com/flint/flint"
)

const damping = 0.85

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 10, "how often rank flows along the links")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: pagerank [-rounds N] IN OUT")
	}
	if err := run(context.Background(), flag.Arg(0), flag.Arg(1), *rounds); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in, out string, rounds int) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()

	lines := sc.TextFile(in).Filter(func(line string) bool { return strings.TrimSpace(line) != "" })
	links := flint.MapValues(flint.GroupByKey(flint.TryMap(lines, parseLink)), func(targets flint.Group[int]) []int {
		return slices.AppendSeq(make([]int, 0, targets.Len()), targets.All())
	}).Cache()

	// Links and ranks are partitioned alike, so each round shuffles only the shares.
	ranks := flint.MapValues(links, func([]int) float64 { return 1 })
	for range rounds {
		received := flint.FlatMapSeq(flint.Values(flint.Join(links, ranks)), shares)
		sums := flint.ReduceByKey(received, func(a, b float64) float64 { return a + b })
		ranks = flint.MapValues(sums, func(sum float64) float64 { return 1 - damping + damping*sum })
	}
	return flint.Map(ranks, func(p flint.Pair[int, float64]) string {
		return strconv.Itoa(p.Key) + "\t" + strconv.FormatFloat(p.Value, 'g', -1, 64)
	}).SaveAsTextFile(ctx, out)
}

// shares divides a node's rank among those that it links to.
func shares(node flint.Joined[[]int, float64]) iter.Seq[flint.Pair[int, float64]] {
	return func(yield func(flint.Pair[int, float64]) bool) {
		share := node.Right / float64(len(node.Left))
		for _, target := range node.Left {
			if !yield(flint.KV(target, share)) {
				return
			}
		}
	}
}

func parseLink(line string) (flint.Pair[int, int], error) {
	if gap := strings.IndexAny(line, " \t,"); gap > 0 {
		from, fromErr := strconv.Atoi(line[:gap])
		to, toErr := strconv.Atoi(strings.TrimSpace(line[gap+1:]))
		if fromErr == nil && toErr == nil {
			return flint.KV(from, to), nil
		}
	}
	return flint.Pair[int, int]{}, flint.Permanent(fmt.Errorf("the line %.80q is not two numbers, as in \"12 34\"", line))
}
