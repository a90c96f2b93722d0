package flint_test

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/flint/flint"
)

// In the examples, sc is an application whose default parallelism is 2, and ctx is context.Background().

func of[T any](records ...T) flint.RDD[T] { return flint.Parallelize(sc, records) }

func show[T any](r flint.RDD[T]) { fmt.Println(must(r.Collect(ctx))) }

// showSorted is for records that come in no particular order.
func showSorted[T any](r flint.RDD[T]) { fmt.Println(must(r.TakeOrdered(ctx, 100))) }

func ExampleParallelize() {
	show(flint.Glom(flint.Parallelize(sc, []int{1, 2, 3, 4, 5}, flint.Partitions(2))))
	// Output: [[1 2] [3 4 5]]
}

func ExampleContext_Range() {
	show(sc.Range(0, 10, 3))
	// Output: [0 3 6 9]
}

func ExampleEmpty() {
	fmt.Println(flint.Empty[string](sc).Count(ctx))
	// Output: 0 <nil>
}

func ExampleContext_TextFile() {
	show(sc.TextFile("testdata/verse/*.txt"))
	// Output: [one two three four]
}

func ExampleDelimiter() {
	fmt.Printf("%q\n", must(sc.TextFile("testdata/stanzas.txt", flint.Delimiter("\n\n")).Collect(ctx)))
	// Output: ["one\ntwo" "three\n"]
}

func ExampleContext_TextFiles() {
	show(sc.TextFiles([]string{"testdata/verse/b.txt", "testdata/verse/a.txt"}))
	// Output: [four one two three]
}

func ExampleContext_WholeTextFiles() {
	files := sc.WholeTextFiles("testdata/verse")
	show(flint.Map(files, func(f flint.Pair[string, string]) string { return fmt.Sprint(filepath.Base(f.Key), ":", len(f.Value)) }))
	// Output: [a.txt:14 b.txt:5]
}

func ExampleRDD_SaveAsTextFile() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	out := filepath.Join(folder, "out")
	fmt.Println(of("a", "b").SaveAsTextFile(ctx, out))
	fmt.Println(fs.Glob(os.DirFS(out), "*"))
	// Output:
	// <nil>
	// [_SUCCESS part-00000 part-00001] <nil>
}

func ExampleRDD_Cache() {
	squares := flint.Map(of(1, 2, 3), func(x int) int { return x * x }).Cache()
	show(squares) // computes them
	show(squares) // reads the cache
	// Output:
	// [1 4 9]
	// [1 4 9]
}

func ExampleRDD_Persist() {
	show(of(1, 2, 3).Persist(flint.DiskOnly))
	// Output: [1 2 3]
}

func ExampleRDD_StorageLevel() {
	fmt.Println(of(1, 2, 3).Persist(flint.MemoryAndDisk).StorageLevel())
	// Output: MEMORY_AND_DISK
}

func ExampleRDD_Unpersist() {
	fmt.Println(of(1, 2, 3).Cache().Unpersist().StorageLevel())
	// Output: NONE
}

func ExampleRDD_NumPartitions() {
	fmt.Println(flint.Repartition(of(1, 2, 3), 5).NumPartitions(ctx))
	// Output: 5 <nil>
}

func ExampleRDD_Checkpoint() {
	// The application has spark.checkpoint.dir set.
	r := flint.Map(of("a", "b"), strings.ToUpper)
	_, err := r.Checkpoint(ctx)
	fmt.Println(err)
	show(r) // reads the folder
	// Output:
	// <nil>
	// [A B]
}

func ExampleReadCheckpoint() {
	path := must(of("a", "b").Checkpoint(ctx))
	show(flint.ReadCheckpoint[string](sc, path))
	// Output: [a b]
}

func ExampleRDD_LocalCheckpoint() {
	r := flint.Map(of("a", "b"), strings.ToUpper)
	fmt.Println(r.LocalCheckpoint(ctx))
	show(r)
	// Output:
	// <nil>
	// [A B]
}

func ExampleNewBroadcast() {
	names := flint.NewBroadcast(sc, map[string]string{"NZ": "New Zealand", "PE": "Peru"})
	show(flint.Map(of("PE", "NZ"), func(code string) string { return names.Value()[code] }))
	// Output: [Peru New Zealand]
}

func ExampleNewAccumulator() {
	blanks := flint.NewAccumulator(sc, "blank lines", 0, func(a, b int) int { return a + b })
	show(of("a", "", "b", "").Filter(func(line string) bool {
		if line == "" {
			blanks.Add(1)
		}
		return line != ""
	}))
	fmt.Println(blanks.Value())
	// Output:
	// [a b]
	// 2
}

func ExampleBind() {
	times := flint.Bind(10, func(factor int) func(int) int {
		return func(x int) int { return factor * x }
	})
	show(flint.Map(of(1, 2), times))
	// Output: [10 20]
}

func ExampleRDD_DebugString() {
	text, _ := flint.Repartition(of(1, 2), 3).DebugString(ctx)
	fmt.Print(regexp.MustCompile(` at .*`).ReplaceAllString(text, ""))
	// Output:
	// (3) Repartition
	// +-(2) Parallelize
}

func ExampleContext_Setting() {
	sc, err := flint.NewContext(ctx, flint.NewConf().Set("spark.executorEnv.REGION", "west"))
	if err != nil {
		log.Fatal(err)
	}
	defer sc.Close()
	fmt.Println(sc.Setting("spark.executorEnv.REGION"))
	_, set := sc.Setting("spark.task.cpus") // a default is not set
	fmt.Println(set)
	// Output:
	// west true
	// false
}
