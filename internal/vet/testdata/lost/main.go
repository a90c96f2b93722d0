// Each func here writes to a variable that the driver then reads.
package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flint/flint"
)

type tally struct{ rows, other int }

func (t *tally) add(int) { t.rows++ } // want `the captured t.rows at`

var skipped int

func sum(ctx context.Context, r flint.RDD[int]) (total int) {
	_ = r.Foreach(ctx, func(n int) { total += n }) // want `the captured total at`
	return
}

func main() {
	ctx := context.Background()
	sc, _ := flint.NewContext(ctx, nil)
	r := flint.Parallelize(sc, []int{1, 2})

	count := 0
	_ = r.Foreach(ctx, func(int) { count++ }) // want `a task changes the captured count at lost/main.go:\d+, .*flint.Accumulator`
	fmt.Println(count)                        // read count

	var mu sync.Mutex
	var all []int
	var atomically atomic.Int64
	var text strings.Builder
	var firstErr error
	seen := map[int]bool{}
	_ = r.Foreach(ctx, func(n int) {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, n)       // want `the captured all at`
		seen[n] = true             // want `the captured seen\[n\] at`
		atomically.Add(1)          // want `the captured atomically at`
		fmt.Fprintln(&text, n)     // want `the captured text at`
		firstErr = fmt.Errorf("a") // want `the captured firstErr at`
		skipped++                  // want `the package-level skipped at`
	})
	if firstErr != nil {
		fmt.Println(len(all), seen, atomically.Load(), text.String(), skipped)
	}

	var t tally
	_ = r.Foreach(ctx, t.add)
	fmt.Printf("%+v\n", t)
	fmt.Println(sum(ctx, r))

	for changed := true; changed; {
		changed = false
		_ = r.Foreach(ctx, func(int) { changed = true }) // want `the captured changed at`
	}
}
