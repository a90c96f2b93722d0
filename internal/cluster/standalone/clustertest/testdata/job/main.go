// Command job is the application that cluster tests submit. It checks its own rows, and prints RIGHT or exits with status 99.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/flint/flint"
)

type pair = flint.Pair[int, int]

var (
	ctx = context.Background()
	sc  *flint.Context
)

func must[T any](value T, err error) T {
	if err != nil {
		sc.Close()
		log.Fatal(err)
	}
	return value
}

func main() {
	if os.Getenv("CRASH") != "" {
		log.Fatal("no licence for this machine")
	}
	if os.Args[1] == "exit" {
		os.Exit(7)
	}
	conf := flint.NewConf()
	if master := os.Getenv("MASTER_IN_CODE"); master != "" {
		conf.SetMaster(master)
	}
	var err error
	if sc, err = flint.NewContext(ctx, conf); err != nil {
		log.Fatal(err)
	}
	fmt.Println("started", sc.ApplicationID(), "with", sc.DefaultParallelism(), "cores")
	status := run(os.Args[1], append(os.Args[2:], "0")[0])
	sc.Close()
	os.Exit(status)
}

func run(job, arg string) int {
	n, _ := strconv.Atoi(arg)
	var got, want []pair
	switch job {
	case "greet":
		greeting := flint.NewExecutorValue(sc, readGreeting, sayGoodbye)
		must(0, sc.Range(0, 1, 1).Foreach(ctx, func(int64) {
			fmt.Printf("a task says %s%s\n", greeting.Value(), os.Getenv("MARK"))
		}))
		text, _ := os.ReadFile(flint.FilePath("greeting.txt"))
		fmt.Printf("the driver says %s\n", text)
		return n
	case "flaky":
		if os.Mkdir(arg, 0o700) == nil {
			return 3
		}
	case "fail":
		must(failing().Count(ctx))
	case "fatal":
		_, err := failing().Count(ctx)
		log.Fatal(err) // with the context open
	case "recover":
		_, err := failing().Count(ctx)
		fmt.Println("got over", err)
		got, want = sorted(0)
	case "panic":
		panic(fmt.Errorf("out of %s in postgres://u:%s@db/x", "cheese", "hunter2"))
	case "chat":
		must(0, sc.Range(0, 1, 1, flint.Partitions(1)).Foreach(ctx, func(int64) {
			fmt.Println("a task's result")
			fmt.Fprintln(os.Stderr, "a task's remark")
		}))
		fmt.Println("chatted at", sc.WebURL())
		time.Sleep(time.Hour)
	case "gate":
		gate(arg)
	case "linger":
		cached := sc.Range(0, 9, 1).Cache()
		must(cached.Count(ctx))
		fmt.Println("lingering at", sc.WebURL())
		time.Sleep(time.Hour)
		cached.Unpersist()
	case "sort":
		got, want = sorted(n)
	case "join":
		got, want = joined(n)
	case "iterate":
		got, want = iterated(n)
	}
	if !slices.Equal(got, want) {
		fmt.Println("WRONG:", len(got), "rows of", len(want))
		return 99
	}
	fmt.Println("RIGHT")
	return 0
}

func failing() flint.RDD[int] {
	return flint.Map(sc.Range(0, 1, 1, flint.Partitions(1)), func(int64) int { panic("a bad row") })
}

// gate writes a shuffle and reads it again after a file has appeared. It says where the maps ran.
func gate(dir string) {
	maps := flint.Repartition(flint.Map(rows(8, 200), func(pair) int { return os.Getpid() }), 4)
	before := must(flint.SortBy(flint.Distinct(maps), func(pid int) int { return pid }).Collect(ctx))
	fmt.Println("mapped by", before)
	for _, err := os.Stat(filepath.Join(dir, "open")); err != nil; _, err = os.Stat(filepath.Join(dir, "open")) {
		time.Sleep(10 * time.Millisecond)
	}
	after := must(maps.Collect(ctx))
	slices.Sort(after)
	fmt.Println(len(after), "rows; reused:", slices.Equal(slices.Compact(after), before))
}

const size = 40_000

func scramble(i int) int { return i * 7919 % size }

// rows has (scramble(i), i), in eight tasks that each take pace milliseconds more.
func rows(n, pace int) flint.RDD[pair] {
	return slowed(flint.Map(sc.Range(0, int64(n), 1, flint.Partitions(8)), func(i int64) pair { return flint.KV(scramble(int(i)), int(i)) }), pace)
}

func slowed(r flint.RDD[pair], pace int) flint.RDD[pair] {
	waited := false
	return r.Filter(func(pair) bool {
		if !waited {
			waited = true
			time.Sleep(time.Duration(pace) * time.Millisecond)
		}
		return true
	})
}

func sorted(pace int) (got, want []pair) {
	want = make([]pair, size)
	for i := range size {
		want[scramble(i)] = flint.KV(scramble(i), i)
	}
	return must(slowed(flint.SortByKey(flint.Repartition(rows(size, pace), 7)), pace).Collect(ctx)), want
}

func joined(pace int) (got, want []pair) {
	want = make([]pair, size)
	for i := range size {
		want[scramble(i)] = flint.KV(scramble(i), i+scramble(scramble(i)))
	}
	swapped := flint.Map(rows(size, pace), func(p pair) pair { return flint.KV(p.Value, p.Key) })
	sums := flint.MapValues(flint.Join(rows(size, pace), swapped), func(j flint.Joined[int, int]) int { return j.Left + j.Right })
	return must(flint.SortByKey(slowed(sums, pace)).Collect(ctx)), want
}

// iterated moves a token from each node along its link, five times.
func iterated(pace int) (got, want []pair) {
	const rounds = 5
	links := flint.PartitionBy(flint.Map(rows(size, pace), func(p pair) pair { return flint.KV(p.Value, p.Key/2) }), flint.Partitions(6)).Cache()
	tokens, counts := flint.MapValues(links, func(int) int { return 1 }), slices.Repeat([]int{1}, size)
	for range rounds {
		moved := flint.Map(flint.Values(flint.Join(links, tokens)), func(j flint.Joined[int, int]) pair { return flint.KV(j.Left, j.Right) })
		tokens = slowed(flint.ReduceByKey(moved, func(a, b int) int { return a + b }), pace/2)
		next := make([]int, size)
		for node, n := range counts {
			next[scramble(node)/2] += n
		}
		counts = next
	}
	for node, n := range counts {
		if n > 0 {
			want = append(want, flint.KV(node, n))
		}
	}
	return must(flint.SortByKey(tokens).Collect(ctx)), want
}

func readGreeting(context.Context) ([]byte, error) {
	text, err := os.ReadFile(flint.FilePath("greeting.txt"))
	if os.IsNotExist(err) { // most tests send no file
		return nil, nil
	}
	return text, err
}

// sayGoodbye takes long enough for a worker that did not wait to have killed the executor.
func sayGoodbye([]byte) error {
	time.Sleep(100 * time.Millisecond)
	_, err := fmt.Println("an executor says goodbye")
	return err
}
