// Command job counts and sorts the words of IN into OUT. With GATE, each reducer waits until that file exists.
//
//	job IN OUT [GATE]
package main

import (
	"context"
	"fmt"
	"iter"
	"log"
	"os"
	"strings"
	"time"

	"github.com/flint/flint"
	_ "github.com/flint/flint/kubernetes"
)

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2], append(os.Args, "")[3]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in, out, gate string) error {
	sc, err := flint.NewContext(ctx, nil)
	if err != nil {
		return err
	}
	defer sc.Close()
	sc.AddListener(flint.Listener{ExecutorAdded: func(e flint.ExecutorEvent) { fmt.Println("joined on", e.Host) }})
	fmt.Println("started", sc.ApplicationID())
	words := flint.FlatMapSeq(sc.TextFile(in, flint.Partitions(6)), strings.FieldsSeq)
	counts := flint.ReduceByKey(flint.Map(words, func(w string) flint.Pair[string, int] { return flint.KV(w, 1) }), func(a, b int) int { return a + b })
	lines := flint.MapPartitions(counts, func(_ *flint.TaskContext, in iter.Seq[flint.Pair[string, int]], yield func(string) bool) error {
		note, _ := os.ReadFile(flint.FilePath("note.txt"))
		fmt.Println("reducing", string(note), os.Getenv("MARK"))
		if gate != "" {
			_ = os.WriteFile(gate+".reached", nil, 0o666)
			for _, err := os.Stat(gate); err != nil; _, err = os.Stat(gate) {
				time.Sleep(10 * time.Millisecond)
			}
		}
		for count := range in {
			yield(fmt.Sprint(count.Key, " ", count.Value))
		}
		return nil
	})
	return flint.SortBy(lines, func(line string) string { return line }).SaveAsTextFile(ctx, out)
}
