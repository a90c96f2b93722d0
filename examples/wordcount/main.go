// Command wordcount counts the words of text files.
//
//	wordcount IN OUT   writes word<TAB>count lines to the folder OUT; IN is a file, a folder or a glob
//	wordcount          prints the commonest words of a built-in text
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/flint/flint"
)

const sample = `a job is cut into stages and a stage is cut into tasks
the driver plans the stages and the executors run the tasks
a task reads a partition and writes the next stage its shuffle
if a task fails the driver runs the task again
if an executor is lost the driver redoes only the work that was lost`

func main() {
	log.SetFlags(0)
	if len(os.Args) != 1 && len(os.Args) != 3 {
		log.Fatal("usage: wordcount [IN OUT]")
	}
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()

	if len(args) == 0 {
		return printTop(ctx, countWords(flint.Parallelize(sc, strings.Split(sample, "\n"))))
	}
	lines := flint.Map(countWords(sc.TextFile(args[0])), func(p flint.Pair[string, int]) string {
		return p.Key + "\t" + strconv.Itoa(p.Value)
	})
	return lines.SaveAsTextFile(ctx, args[1])
}

func countWords(lines flint.RDD[string]) flint.RDD[flint.Pair[string, int]] {
	words := flint.FlatMapSeq(lines, strings.FieldsSeq)
	ones := flint.Map(words, func(w string) flint.Pair[string, int] { return flint.KV(w, 1) })
	return flint.ReduceByKey(ones, func(a, b int) int { return a + b })
}

func printTop(ctx context.Context, counts flint.RDD[flint.Pair[string, int]]) error {
	rows, err := counts.Collect(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b flint.Pair[string, int]) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key))
	})
	for _, row := range rows[:5] {
		fmt.Printf("%s\t%d\n", row.Key, row.Value)
	}
	return nil
}
