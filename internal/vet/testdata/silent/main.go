// Nothing here is a mistake, although each part looks like one.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"log"
	"slices"
	"strconv"
	"sync"

	"github.com/flint/flint"
)

type config struct {
	Limit  int
	Output string
}

func (c config) allows(n int) bool { return n < c.Limit }

func (c *config) set(limit int) { c.Limit = limit }

var (
	initialized = 1
	inInit      int
	early       int
	partly      config
	copied      = &config{}
	driversOwn  int
	heard       int
	broadcast   = map[int]int{}
	accepted    int
	order       = []int{2, 1}
	parsed      = flag.Int("parsed", 1, "")

	once   sync.Once
	table  map[int]int
	lazily = sync.OnceValue(func() map[int]int {
		made := map[int]int{}
		made[1] = 1
		return made
	})
	cacheMu sync.Mutex
	cache   = map[int]string{}
	buffers = sync.Pool{New: func() any { return new([]byte) }}
)

func init() { inInit = 1 }

func lookUp(n int) int {
	once.Do(func() {
		table = map[int]int{}
		table[1] = 1
	})
	return table[n]
}

func cached(n int) string {
	cacheMu.Lock()
	defer cacheMu.Unlock()
	if _, ok := cache[n]; !ok {
		cache[n] = strconv.Itoa(n)
	}
	return cache[n]
}

func set(p *int) { *p = 1 }

func main() {
	flag.Parse()
	set(&early)
	partly.set(1)
	ctx := context.Background()
	sc, err := flint.NewContext(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	flag.Parse()
	r := flint.Parallelize(sc, []int{1, 2})

	set(&driversOwn)
	partly.Output = "out"
	own := partly
	own.set(2)
	_, _ = json.Marshal(&partly)
	log.Println(&early, lookUp(1), cached(1), lazily()[1])
	sorted := slices.Clone(order)
	slices.Sort(sorted)
	mine := order
	mine = slices.Clone(mine)
	mine[0] = 1
	accepted = 1 //flint:ignore
	r.Filter(func(n int) bool {
		buffers.Put(buffers.Get())
		return partly.allows(n + initialized + inInit + early + *parsed + lookUp(n) + lazily()[n] + len(cached(n)) + order[0] + accepted)
	})
	fmt.Println(lookUp(2), cached(2))

	// What is captured is copied, wherever it came from.
	copied.Limit = 2
	local, pointer := driversOwn, copied
	r.Filter(func(n int) bool { return n < local+pointer.Limit })
	r.Filter(copied.allows)
	r.Filter(flint.Bind(driversOwn, func(limit int) func(int) bool { return func(n int) bool { return n < limit } }))

	broadcast[1] = 1
	shared := flint.NewBroadcast(sc, broadcast)
	total := flint.NewAccumulator(sc, "total", 0, func(a, b int) int { return a + b })
	_ = r.Foreach(ctx, func(n int) { total.Add(shared.Value()[n]) })
	fmt.Println(total.Value(), shared.Value())

	jobs := 0
	heard = 1
	sc.AddListener(flint.Listener{JobEnded: func(flint.JobEvent) { jobs += heard }})
	fmt.Println(jobs)

	scratch(ctx, r)
}

// scratch has funcs that write to their captures for their own use.
func scratch(ctx context.Context, r flint.RDD[int]) {
	var buffer []byte
	var err error
	position, state := 0, struct{ last, limit int }{}
	first := position
	texts := flint.TryMap(r, func(n int) (string, error) {
		position++
		state.last = n
		buffer = strconv.AppendInt(buffer[:0], int64(n), 10)
		_, err = strconv.Atoi(string(buffer))
		return string(buffer), err
	})
	_, err = texts.Count(ctx)
	fmt.Println(err, first, state.limit)

	sums := flint.MapPartitions(r, func(_ *flint.TaskContext, in iter.Seq[int], yield func(int) bool) error {
		sum := 0
		for n := range in {
			sum += n
		}
		yield(sum)
		return nil
	})
	byValue, _ := flint.Aggregate(ctx, sums, func() map[int]int { return map[int]int{} },
		func(m map[int]int, n int) map[int]int { m[n]++; return m },
		func(a, b map[int]int) map[int]int { a[0] += b[0]; return a })
	count := 0
	for range sums.Stream(ctx) {
		count++
	}
	fmt.Println(byValue, count)
}
