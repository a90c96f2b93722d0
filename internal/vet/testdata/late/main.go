// Each statement here changes a package-level variable too late.
package main

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flint/flint"
)

type config struct {
	Limit  int
	Output string
	Rates  map[string]int
}

func (c *config) setLimit(n int)   { c.Limit = n } // want `changes c.Limit at late/main.go:\d+.* variable byMethod at`
func (c config) allows(n int) bool { return n < c.Limit }

type scorer interface{ score(int) int }

type weighted struct{}

func (weighted) score(n int) int { return n * weight } // read weight

type embedding struct{ weighted }

var (
	limit, nested, weight, filled, inSequence, inLoop, inOption, driverOnce int

	rates     = map[string]int{}
	copied    = map[string]int{}
	deleted   = map[string]int{"a": 1}
	names     []string
	sorted    = []string{"b", "a"}
	table     [4]int
	byField   config
	byPointer = &config{}
	byMethod  config
	byAlias   = config{Rates: map[string]int{}}
	decoded   config
	pattern   *regexp.Regexp
	level     atomic.Int64
	known     sync.Map
	transform = func(n int) int { return n }
	once      sync.Once
)

var loaded *config

func load() {
	c := new(config)
	c.Limit = 1
	loaded = c // want `changes loaded at`
}

func fill(p *int) { *p = 3 } // want `changes \*p at .* variable filled at`

func below(n int) bool { return n < bound() }
func bound() int       { return nested } // read nested

func apply[T any](r flint.RDD[T], f func(T) T) flint.RDD[T] { return flint.Map(r, f) }

func start(ctx context.Context) (*flint.Context, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return flint.NewContext(ctx, nil)
}

func main() {
	ctx := context.Background()
	sc, err := start(ctx)
	if err != nil {
		panic(err)
	}
	limit = 10 // want `the driver changes limit at late/main.go:\d+, after the hand-over.*; set it before flint.Init`
	r := flint.Parallelize(sc, []int{1, 2})
	r.Filter(func(n int) bool { return n < limit }) // read limit

	nested++ // want `variable nested at`
	r.Filter(below)

	weight = 2 // want `variable weight at`
	var s scorer = &embedding{}
	apply(r, func(n int) int { return s.score(n) })

	rates["a"] = 1                         // want `changes rates\["a"\] at`
	maps.Copy(copied, rates)               // want `variable copied at`
	delete(deleted, "a")                   // want `variable deleted at`
	names = append(names, "a")             // want `variable names at`
	slices.Sort(sorted)                    // want `variable sorted at`
	table[1] = 1                           // want `variable table at`
	byField.Limit = 1                      // want `variable byField at`
	byPointer.Limit = 1                    // want `variable byPointer at`
	_ = json.Unmarshal(nil, &decoded)      // want `changes decoded at`
	pattern = regexp.MustCompile("a")      // want `variable pattern at`
	level.Store(1)                         // want `variable level at`
	known.Store(1, 1)                      // want `variable known at`
	transform = func(int) int { return 0 } // want `variable transform at`
	once.Do(func() { driverOnce = 1 })     // want `variable driverOnce at`
	byMethod.setLimit(1)
	fill(&filled)
	alias := byAlias.Rates
	alias["a"] = 1 // want `variable byAlias at`
	r.Filter(func(n int) bool {
		_, isKnown := known.Load(n)
		_, isThere := deleted["a"]
		for range copied {
			n += rates["a"] + len(names) + table[n] + filled + byAlias.Rates["a"] + int(level.Load()) + transform(driverOnce)
		}
		return isKnown && isThere && byField.allows(n) && byMethod.allows(n) && n < byPointer.Limit+decoded.Limit &&
			pattern.MatchString(strings.Join(sorted, ""))
	})

	load()
	r.Filter(func(n int) bool { return n < loaded.Limit })

	inSequence = 1 // want `variable inSequence at`
	flint.FlatMapSeq(r, func(int) iter.Seq[int] { return func(yield func(int) bool) { yield(inSequence) } })

	inOption = 1 // want `variable inOption at`
	flint.Distinct(r, flint.Partitioner(2, func(int) int { return inOption }))

	for inLoop = range 3 { // want `variable inLoop at`
		flint.Map(r, func(int) int { return inLoop })
	}
}
