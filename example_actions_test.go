package flint_test

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/flint/flint"
)

func ExampleRDD_Collect() {
	fmt.Println(of(1, 2, 3).Collect(ctx))
	// Output: [1 2 3] <nil>
}

func ExampleRDD_Stream() {
	for row, err := range of("a", "b").Stream(ctx) {
		fmt.Println(row, err)
	}
	// Output:
	// a <nil>
	// b <nil>
}

func ExampleRDD_Count() {
	fmt.Println(of(5, 6, 7).Count(ctx))
	// Output: 3 <nil>
}

func ExampleRDD_Take() {
	fmt.Println(of(5, 6, 7).Take(ctx, 2))
	// Output: [5 6] <nil>
}

func ExampleRDD_First() {
	fmt.Println(of(5, 6, 7).First(ctx))
	// Output: 5 <nil>
}

func ExampleRDD_IsEmpty() {
	fmt.Println(of(5, 6, 7).IsEmpty(ctx))
	// Output: false <nil>
}

func ExampleRDD_Top() {
	fmt.Println(of(2, 9, 4).Top(ctx, 2))
	// Output: [9 4] <nil>
}

func ExampleRDD_TopFunc() {
	fmt.Println(of("bb", "a", "ccc").TopFunc(ctx, 2, func(a, b string) int { return len(a) - len(b) }))
	// Output: [ccc bb] <nil>
}

func ExampleRDD_TakeOrdered() {
	fmt.Println(of(2, 9, 4).TakeOrdered(ctx, 2))
	// Output: [2 4] <nil>
}

func ExampleRDD_TakeOrderedFunc() {
	fmt.Println(of("bb", "z", "ccc").TakeOrderedFunc(ctx, 2, func(a, b string) int { return len(a) - len(b) }))
	// Output: [z bb] <nil>
}

func ExampleRDD_TakeSample() {
	sample, err := sc.Range(0, 1000, 1).TakeSample(ctx, false, 5, 42)
	fmt.Println(len(sample), err)
	// Output: 5 <nil>
}

func ExampleRDD_Min() {
	fmt.Println(of(2, 9, 4).Min(ctx))
	// Output: 2 <nil>
}

func ExampleRDD_Max() {
	fmt.Println(of(2, 9, 4).Max(ctx))
	// Output: 9 <nil>
}

func ExampleRDD_MinFunc() {
	fmt.Println(of("aa", "z").MinFunc(ctx, func(a, b string) int { return len(a) - len(b) }))
	// Output: z <nil>
}

func ExampleRDD_MaxFunc() {
	fmt.Println(of("aa", "z").MaxFunc(ctx, func(a, b string) int { return len(a) - len(b) }))
	// Output: aa <nil>
}

func ExampleRDD_Reduce() {
	fmt.Println(of(1, 2, 3).Reduce(ctx, func(a, b int) int { return a + b }))
	// Output: 6 <nil>
}

func ExampleRDD_TreeReduce() {
	fmt.Println(of(1, 2, 3).TreeReduce(ctx, func(a, b int) int { return a + b }, 2))
	// Output: 6 <nil>
}

func ExampleRDD_Fold() {
	fmt.Println(of(2, 3, 4).Fold(ctx, func() int { return 1 }, func(a, b int) int { return a * b }))
	// Output: 24 <nil>
}

func ExampleAggregate() {
	fmt.Println(flint.Aggregate(ctx, of("fig", "pear"),
		func() int { return 0 },
		func(letters int, word string) int { return letters + len(word) },
		func(a, b int) int { return a + b }))
	// Output: 7 <nil>
}

func ExampleTreeAggregate() {
	fmt.Println(flint.TreeAggregate(ctx, of("fig", "pear"),
		func() int { return 0 },
		func(longest int, word string) int { return max(longest, len(word)) },
		func(a, b int) int { return max(a, b) }, 2))
	// Output: 4 <nil>
}

func ExampleCountByValue() {
	fmt.Println(flint.CountByValue(ctx, of("a", "b", "a")))
	// Output: map[a:2 b:1] <nil>
}

func ExampleRDD_CountApproxDistinct() {
	fmt.Println(of("a", "b", "a").CountApproxDistinct(ctx, 0.05))
	// Output: 2 <nil>
}

func ExampleStats() {
	s, err := flint.Stats(ctx, of(2, 4, 6))
	fmt.Println(s.Count, s.Mean, s.SampleStdev, err)
	// Output: 3 4 2 <nil>
}

func ExampleHistogram() {
	fmt.Println(flint.Histogram(ctx, of(0, 1, 2, 10), 2))
	// Output: [0 5 10] [3 1] <nil>
}

func ExampleHistogramOfEdges() {
	fmt.Println(flint.HistogramOfEdges(ctx, of(0, 1, 2, 10), []float64{0, 2, 100}))
	// Output: [2 2] <nil>
}

func ExampleRDD_Foreach() {
	total := flint.NewAccumulator(sc, "total", 0, func(a, b int) int { return a + b })
	err := of(1, 2, 3).Foreach(ctx, total.Add)
	fmt.Println(total.Value(), err)
	// Output: 6 <nil>
}

func ExampleRDD_ForeachPartition() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	err := of("a", "b").ForeachPartition(ctx, func(tc *flint.TaskContext, in iter.Seq[string]) error {
		// A second attempt writes the same file again.
		return os.WriteFile(filepath.Join(folder, strconv.Itoa(tc.Partition())), []byte(strings.Join(slices.Collect(in), "\n")), 0o600)
	})
	files, _ := os.ReadDir(folder)
	fmt.Println(len(files), err)
	// Output: 2 <nil>
}
