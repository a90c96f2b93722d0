package flint_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
)

// percentiles returns the probabilities from 1 down to 0 in hundredths, and the quantiles that whole numbers give for them.
func percentiles(numbers []float64) (probabilities, quantiles []float64) {
	sorted := slices.Sorted(slices.Values(numbers))
	for percent := 100; percent >= 0; percent-- {
		probabilities = append(probabilities, float64(percent)/100)
		quantiles = append(quantiles, sorted[max((percent*len(sorted)+99)/100-1, 0)])
	}
	return probabilities, quantiles
}

// spreads returns numbers of several distributions.
func spreads() map[string][]float64 {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func(n int, next func() float64) (numbers []float64) {
		for range n {
			numbers = append(numbers, next())
		}
		return numbers
	}
	return map[string][]float64{
		"one":          {7},
		"a hundred":    draw(100, random.NormFloat64),
		"few values":   draw(3000, func() float64 { return float64(random.IntN(4) - 1) }),
		"a long tail":  draw(3001, func() float64 { return math.Exp(20 * random.NormFloat64()) }),
		"all negative": draw(37, func() float64 { return -1 - 1000*random.Float64() }),
	}
}

func TestQuantilesAgreeWithASort(t *testing.T) {
	everywhere(t, func(t *testing.T, a app) {
		for name, numbers := range spreads() {
			r := flint.Parallelize(a.Context, numbers, flint.Partitions(5))
			probabilities, want := percentiles(numbers)
			got(flint.Quantiles(ctx, r, probabilities)).is(t, fmt.Sprint(want))

			const relativeError = 0.01
			estimates := must(flint.ApproxQuantiles(ctx, r, probabilities, relativeError))
			for i, exact := range want {
				isEnd := i == 0 || i == len(want)-1
				if miss := math.Abs(estimates[i] - exact); miss > (relativeError+1e-9)*math.Abs(exact) || isEnd && miss > 0 {
					t.Errorf("%s: the estimate for %v is %v, and the quantile %v", name, probabilities[i], estimates[i], exact)
				}
			}
			got(flint.ApproxQuantiles(ctx, flint.Repartition(r, 2), probabilities, relativeError)).is(t, fmt.Sprint(estimates))
		}
	})
}

func TestQuantilesOfOtherKeys(t *testing.T) {
	a, ends := start(t, local), []float64{0, 0.5, 0.5, 1}
	price := func(text string) decimal.Decimal { return must(decimal.Parse(text)) }
	got(flint.Quantiles(ctx, flint.Map(parts(a, []string{"10.50", "-0.01"}, nil, []string{"9.99"}), price), ends)).is(t, "[-0.01 9.99 9.99 10.50]")
	got(flint.Quantiles(ctx, parts(a, []string{"pear", "fig"}, []string{"lime"}), ends)).is(t, "[fig lime lime pear]")
	got(flint.Quantiles(ctx, parts(a, []float64{math.NaN(), 1, math.Inf(-1)}), ends)).is(t, "[-Inf 1 1 NaN]")
	got(flint.Quantiles(ctx, parts(a, []int64{math.MaxInt64, math.MaxInt64 - 1}), ends[1:])).
		is(t, "[9223372036854775806 9223372036854775806 9223372036854775807]")
}

func TestQuantilesComputeTheirInputOnceAndSpill(t *testing.T) {
	const n = 200_000
	a := start(t, "local[2]", "spark.driver.memory=1m", "flint.memory.limitHeap=false")
	computed := flint.NewAccumulator(a.Context, "computed", 0, add)
	numbers := flint.Map(a.nums(n, 2), func(i int) int {
		computed.Add(1)
		return 1 + i*7919%n
	})
	got(flint.Quantiles(ctx, numbers, []float64{0.25, 0.999})).is(t, "[50000 199800]")
	got(computed.Value(), nil).is(t, "200000")
	a.spilledWithin(t, 1<<20)
}

func TestMistakesInQuantiles(t *testing.T) {
	a, median := start(t, local), []float64{0.5}
	for _, probabilities := range [][]float64{nil, {95}, {0.5, -0.1}, {math.NaN()}} {
		got(flint.Quantiles(ctx, a.nums(3, 1), probabilities)).fails(t, "Quantiles at quantiles_test.go", "probability")
		got(flint.ApproxQuantiles(ctx, a.nums(3, 1), probabilities, 0.01)).fails(t, "ApproxQuantiles at quantiles_test.go", "probability")
	}
	got(flint.ApproxQuantiles(ctx, a.nums(3, 1), median, 0)).fails(t, "for exact values use Quantiles")
	got(flint.ApproxQuantiles(ctx, parts(a, []float64{1, math.NaN()}), median, 0.01)).fails(t, "NaN", "filter it first")
	got(flint.ApproxQuantiles(ctx, parts(a, []float64{math.Inf(1)}), median, 0.01)).fails(t, "+Inf", "filter it first")
	got(flint.Quantiles(ctx, parts(a, []map[int]int{nil}), median)).fails(t, "Quantiles at quantiles_test.go", "map[int]int")

	for _, none := range []flint.RDD[int]{flint.Empty[int](a.Context), parts[int](a, nil, nil)} {
		_, exactErr := flint.Quantiles(ctx, none, median)
		_, approxErr := flint.ApproxQuantiles(ctx, none, median, 0.01)
		if !errors.Is(exactErr, flint.ErrEmpty) || !errors.Is(approxErr, flint.ErrEmpty) {
			t.Errorf("got %v and %v", exactErr, approxErr)
		}
	}
}
