// Command kmeans finds clusters among points, and prints their centres.
//
//	kmeans [-k N] IN   IN has a point on each line, as numbers with spaces or commas between them
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flint/flint"
)

const maxRounds = 100

type point []float64

// total is the sum of some points.
type total struct {
	sum   point
	count int
}

func main() {
	log.SetFlags(0)
	k := flag.Int("k", 3, "the number of clusters")
	if flag.Parse(); flag.NArg() != 1 || *k < 1 {
		log.Fatal("usage: kmeans [-k N] IN, with N at least 1")
	}
	if err := run(context.Background(), flag.Arg(0), *k); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in string, k int) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()

	points := flint.TryMap(sc.TextFile(in), parsePoint).Filter(func(p point) bool { return len(p) > 0 }).Cache()
	centres, err := spreadOut(ctx, points, k)
	for round, moved := 0, true; err == nil && moved && round < maxRounds; round++ {
		// The closure takes this round's centres with it.
		assigned := flint.Map(points, func(p point) flint.Pair[int, total] {
			cluster, _ := nearest(centres, p)
			return flint.KV(cluster, total{p, 1})
		})
		var totals map[int]total
		totals, err = flint.CollectAsMap(ctx, flint.ReduceByKey(assigned, add))
		moved = false
		for cluster, t := range totals {
			for i := range t.sum {
				t.sum[i] /= float64(t.count)
			}
			moved, centres[cluster] = moved || !slices.Equal(centres[cluster], t.sum), t.sum
		}
	}
	if err != nil {
		return err
	}
	slices.SortFunc(centres, slices.Compare)
	for _, centre := range centres {
		fmt.Println(strings.Trim(fmt.Sprintf("%.6g", centre), "[]"))
	}
	return nil
}

// spreadOut chooses the first point, and then each time the one that lies furthest from those chosen.
func spreadOut(ctx context.Context, points flint.RDD[point], k int) ([]point, error) {
	next, err := points.First(ctx)
	centres := []point{next}
	for err == nil && len(centres) < k {
		next, err = points.MaxFunc(ctx, func(a, b point) int {
			_, toA := nearest(centres, a)
			_, toB := nearest(centres, b)
			return cmp.Compare(toA, toB)
		})
		centres = append(centres, next)
	}
	return centres, err
}

func nearest(centres []point, p point) (cluster int, squaredDistance float64) {
	squaredDistance = math.Inf(1)
	for i, centre := range centres {
		if len(centre) != len(p) {
			panic(fmt.Sprintf("the points %v and %v differ in length", centre, p))
		}
		var d float64
		for axis := range p {
			d += (p[axis] - centre[axis]) * (p[axis] - centre[axis])
		}
		if d < squaredDistance {
			cluster, squaredDistance = i, d
		}
	}
	return cluster, squaredDistance
}

// add may change a, although the points are cached: a reducer gets copies.
func add(a, b total) total {
	for i := range a.sum {
		a.sum[i] += b.sum[i]
	}
	return total{a.sum, a.count + b.count}
}

func parsePoint(line string) (p point, err error) {
	for field := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return nil, flint.Permanent(fmt.Errorf("the line %.80q has %.20q, which is no number", line, field))
		}
		p = append(p, x)
	}
	return p, nil
}
