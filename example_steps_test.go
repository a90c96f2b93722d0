package flint_test

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/flint/flint"
)

func ExampleMap() {
	show(flint.Map(of("a", "b"), strings.ToUpper))
	// Output: [A B]
}

func ExampleTryMap() {
	show(flint.TryMap(of("1", "2"), strconv.Atoi))
	// Output: [1 2]
}

func ExampleMap_badRows() {
	type parsed struct {
		Number      int
		Row, Reason string
	}
	all := flint.Map(of("1", "two", "3"), func(row string) parsed {
		n, err := strconv.Atoi(row)
		if err != nil {
			return parsed{Row: row, Reason: "no number"}
		}
		return parsed{Number: n}
	}).Cache()
	fmt.Println(all.Filter(func(p parsed) bool { return p.Reason == "" }).Count(ctx))
	show(all.Filter(func(p parsed) bool { return p.Reason != "" }))
	// Output:
	// 2 <nil>
	// [{0 two no number}]
}

func ExampleFlatMap() {
	show(flint.FlatMap(of("a b", "c"), strings.Fields))
	// Output: [a b c]
}

func ExampleFlatMapSeq() {
	show(flint.FlatMapSeq(of("a b", "c"), strings.FieldsSeq))
	// Output: [a b c]
}

func ExampleRDD_Filter() {
	show(of(1, 2, 3, 4).Filter(func(x int) bool { return x%2 == 0 }))
	// Output: [2 4]
}

func ExampleMapPartitions() {
	show(flint.MapPartitions(of("a", "b", "c", "d"), func(tc *flint.TaskContext, in iter.Seq[string], yield func(string) bool) error {
		yield(fmt.Sprint(tc.Partition(), "=", strings.Join(slices.Collect(in), "+")))
		return nil
	}))
	// Output: [0=a+b 1=c+d]
}

func ExampleMapPartitionsWithIndex() {
	// Only partition 0 has the header.
	show(flint.MapPartitionsWithIndex(of("name", "a", "b", "c"), func(index int, in iter.Seq[string], yield func(string) bool) error {
		header := index == 0
		for row := range in {
			if !header && !yield(row) {
				break
			}
			header = false
		}
		return nil
	}))
	// Output: [a b c]
}

func ExampleMapPartitionsPreserving() {
	type count = flint.Pair[string, int]
	showSorted(flint.MapPartitionsPreserving(flint.PartitionBy(sales(), flint.Partitions(2)),
		func(_ *flint.TaskContext, in iter.Seq[count], yield func(count) bool) error {
			for p := range in {
				if !yield(flint.KV(p.Key, -p.Value)) {
					break
				}
			}
			return nil
		}))
	// Output: [{fig -3} {fig -1} {pear -2}]
}

func ExampleGlom() {
	show(flint.Glom(of(1, 2, 3, 4)))
	// Output: [[1 2] [3 4]]
}

func ExampleRDD_Union() {
	show(of(1, 2).Union(of(2, 3)))
	// Output: [1 2 2 3]
}

func ExampleRDD_Coalesce() {
	show(flint.Glom(of(1, 2, 3, 4).Coalesce(1)))
	// Output: [[1 2 3 4]]
}

func ExampleRepartition() {
	fmt.Println(flint.Repartition(of(1, 2, 3, 4), 4).NumPartitions(ctx))
	// Output: 4 <nil>
}

func ExampleDistinct() {
	showSorted(flint.Distinct(of(3, 1, 3, 1)))
	// Output: [1 3]
}

func ExampleIntersection() {
	showSorted(flint.Intersection(of(1, 2, 2, 3), of(2, 3, 4)))
	// Output: [2 3]
}

func ExampleSubtract() {
	showSorted(flint.Subtract(of(1, 1, 2), of(2, 3)))
	// Output: [1 1]
}

func ExampleCartesian() {
	show(flint.Cartesian(of(1, 2), of("a", "b")))
	// Output: [{1 a} {1 b} {2 a} {2 b}]
}

func ExampleZip() {
	show(flint.Zip(of(1, 2), of("a", "b")))
	// Output: [{1 a} {2 b}]
}

func ExampleZipPartitions() {
	show(flint.ZipPartitions(of("a", "b"), of("x", "y"), func(_ *flint.TaskContext, a, b iter.Seq[string], yield func([]string) bool) error {
		yield(slices.AppendSeq(slices.Collect(a), b))
		return nil
	}))
	// Output: [[a x] [b y]]
}

func ExampleZipWithIndex() {
	show(flint.ZipWithIndex(of("a", "b", "c")))
	// Output: [{a 0} {b 1} {c 2}]
}

func ExampleZipWithUniqueID() {
	show(flint.ZipWithUniqueID(of("a", "b", "c")))
	// Output: [{a 0} {b 1} {c 3}]
}

func ExampleRDD_Sample() {
	n, err := sc.Range(0, 10_000, 1).Sample(false, 0.1, 42).Count(ctx)
	fmt.Println(900 < n && n < 1100, err)
	// Output: true <nil>
}

func ExampleRDD_RandomSplit() {
	splits := sc.Range(0, 1000, 1).RandomSplit([]float64{0.8, 0.2}, 42)
	training, _ := splits[0].Count(ctx)
	test, _ := splits[1].Count(ctx)
	fmt.Println(training > test, training+test)
	// Output: true 1000
}

func ExampleRDD_Pipe() {
	show(of("a", "b").Pipe([]string{"tr", "a-z", "A-Z"}))
	// Output: [A B]
}

func ExampleSortBy() {
	show(flint.SortBy(of("ccc", "a", "bb"), func(s string) int { return len(s) }, flint.Descending()))
	// Output: [ccc bb a]
}

func ExampleTaskContext() {
	sc := must(flint.NewContext(ctx, nil)) // a new one counts its stages from 0
	defer sc.Close()
	sign := func(tc *flint.TaskContext, in iter.Seq[string], yield func(string) bool) error {
		for text := range in {
			yield(fmt.Sprintf("%s, stage %d.%d", text, tc.Stage(), tc.StageAttempt()))
		}
		return nil
	}
	mapped := flint.MapPartitions(flint.Parallelize(sc, []string{"row"}), sign)
	show(flint.MapPartitions(flint.Repartition(mapped, 1), sign))
	// Output: [row, stage 0.0, stage 1.0]
}
