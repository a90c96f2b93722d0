package main

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flint/flint/internal/ship"
)

type point struct{ x, y int }

func (p point) sum() any { return p.x + p.y }

func (p *point) move() any { p.x++; return *p }

func (p point) String() string { return fmt.Sprint(p.x, "/", p.y) }

type labelled struct {
	*point
	label string
}

type empty struct{}

func (empty) name() any { return "empty" }

type celsius float64

func (c celsius) kelvin() any { return float64(c) + 273 }

type source func() int

func (s source) twice() any { return 2 * s() }

func topLevel() any { return "top" }

func adder(n int) func(int) int { return func(x int) int { return x + n } }

//go:noinline
func counter(n int) (next, peek func() int) {
	return func() int { n++; return n }, func() int { return n }
}

func namedResult() (n int, f fn) {
	defer func() { n *= 2 }()
	return num(), func() any { return n }
}

func countTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func callEach(fs []fn) fn {
	return func() any {
		var answers []any
		for _, f := range fs {
			answers = append(answers, f())
		}
		return answers
	}
}

func buildSum(p *point) fn { return func() any { return p.sum() } }

var (
	addSeven      = adder(7)
	originSum     = point{3, 4}.sum
	nextTicket, _ = counter(40)
)

// The ways in which a func value comes about.
func init() {
	travels("top-level func", func() fn {
		return topLevel
	})
	travels("no captures", func() fn {
		return func() any { return 42 }
	})
	travels("captured library func", func() fn {
		f, s := strings.ToUpper, text()
		return func() any { return f(s) }
	})
	travels("nil func", func() fn {
		f := map[int]fn{}[num()]
		return func() any { return f == nil }
	})
	travels("method value", func() fn {
		return point{num(), 2}.sum
	})
	travels("pointer method value", func() fn {
		return (&point{num(), 2}).move
	})
	travels("value method through a pointer", func() fn {
		return (&point{num(), 2}).sum
	})
	travels("promoted method value", func() fn {
		return labelled{&point{num(), 1}, text()}.move
	})
	travels("interface method value", func() fn {
		s := []fmt.Stringer{point{num(), 1}}[num()*0]
		f := s.String
		return func() any { return f() }
	})
	travels("method value of an empty struct", func() fn {
		return empty{}.name
	})
	travels("method value of a number", func() fn {
		return celsius(num()).kelvin
	})
	travels("method value of a func", func() fn {
		n := num()
		return source(func() int { return n }).twice
	})
	travels("method expression", func() fn {
		f, p := (*point).move, &point{num(), 1}
		return func() any { return f(p) }
	})
	travels("interface method expression", func() fn {
		f, p := fmt.Stringer.String, point{num(), 1}
		return func() any { return f(p) }
	})
	travels("inlined constructor", func() fn {
		a, b := adder(num()), adder(3)
		return func() any { return a(b(1)) }
	})
	travels("nested three deep", func() fn {
		a := num()
		return func(b string) fn {
			return func(c float64) fn { return func() any { return all(a, b, c) } }(float64(a) / 3)
		}(text())
	})
	travels("makes closures when run", func() fn {
		n := num()
		return func() any { return adder(n)(n) }
	})
	travels("recursive", func() fn {
		n := num() % 5
		var fib func(int) int
		fib = func(i int) int {
			if i < 2 {
				return i + n
			}
			return fib(i-1) + fib(i-2)
		}
		return func() any { return fib(10) }
	})
	travels("mutually recursive", func() fn {
		var even, odd func(int) bool
		even = func(i int) bool { return i == 0 || odd(i-1) }
		odd = func(i int) bool { return i != 0 && even(i-1) }
		n := num() % 100
		return func() any { return even(n) }
	})
	travels("two closures share a variable", func() fn {
		next, peek := counter(num())
		return func() any { next(); next(); return peek() }
	})
	travels("reassigned after capture", func() fn {
		n := 1
		f := func() any { return n }
		n = num()
		return f
	})
	travels("named result", func() fn {
		_, f := namedResult()
		return f
	})
	travels("three-clause loop variable", func() fn {
		var fs []fn
		for i := num(); len(fs) < 3; i++ {
			fs = append(fs, func() any { i++; return i })
		}
		return callEach(fs)
	})
	travels("range variables", func() fn {
		var fs []fn
		for i, s := range []string{text(), "b"} {
			fs = append(fs, func() any { return all(i, s) })
		}
		return callEach(fs)
	})
	travels("variable outside the loop", func() fn {
		var fs []fn
		var i int
		for i = range 3 {
			fs = append(fs, func() any { return i })
		}
		return callEach(fs)
	})
	travels("made in a range-over-func body", func() fn {
		var fs []fn
		n := num()
		for i := range countTo(3) {
			fs = append(fs, func() any { return i + n })
		}
		return callEach(fs)
	})
	travels("returned from a range-over-func body", func() fn {
		for i := range countTo(9) {
			for j := range countTo(9) {
				if i*j == 12 {
					return func() any { return all(i, j) }
				}
			}
		}
		return nil
	})
	travels("the range-over-func body itself", func() fn {
		var body func(int) bool
		total := num()
		paused := make(chan struct{})
		go func() {
			for i := range func(yield func(int) bool) { body = yield; close(paused); select {} } {
				total += i
			}
		}()
		<-paused
		return func() any { return all(body(3), body(4), total) }
	})
	travels("ranges over a captured sequence", func() fn {
		seq := countTo(num()%7 + 2)
		return func() any {
			for i := range seq {
				defer func() {}()
				if i == 1 {
					return slices.Collect(seq)
				}
			}
			return nil
		}
	})
	travels("library sequences", func() fn {
		keys, values := maps.Keys(map[string]int{text(): 1, "a": 2}), slices.Values([]int{num()})
		words := strings.FieldsSeq(text() + " b")
		return func() any { return all(slices.Sorted(keys), slices.Collect(values), slices.Collect(words)) }
	})
	travels("type switch variable", func() fn {
		switch v := []any{text()}[num()*0].(type) {
		case int:
			return func() any { return v + 1 }
		case string:
			return func() any { return v + "!" }
		}
		return nil
	})
	travels("one of two of the same size", func() fn {
		n, p := num(), &point{1, 2}
		f := func() any { return n }
		if n > 0 {
			f = func() any { return *p }
		}
		return f
	})
	travels("made in a goroutine", func() fn {
		made, n := make(chan fn), num()
		go func(s string) { made <- func() any { return all(n, s) } }(text())
		return <-made
	})
	travels("defers, recovers and starts goroutines", func() fn {
		n := num()
		return func() (answer any) {
			defer func() { answer = recover() }()
			var wg sync.WaitGroup
			wg.Go(func() { n++ })
			wg.Wait()
			panic(n)
		}
	})
	travels("from package-level variables", func() fn {
		add, sum, next := addSeven, originSum, nextTicket
		next()
		return func() any { return all(add(1), sum(), next()) }
	})
	travels("map of closures", func() fn {
		ops := map[string]func(int) int{"a": adder(num()), "b": adder(2)}
		return func() any { return ops["a"](ops["b"](1)) }
	})
	travels("chain of ten thousand closures", func() fn {
		f := adder(num())
		for range 10_000 {
			inner := f
			f = func(x int) int { return inner(x) + 1 }
		}
		return func() any { return f(0) }
	})
	travels("OnceValue, before and after its call", func() fn {
		n := num()
		before, after := sync.OnceValue(func() int { n++; return n }), sync.OnceValue(text)
		after()
		return func() any { return all(before(), before(), after()) }
	})
	travels("Bind", func() fn {
		return ship.Bind(&point{num(), 1}, buildSum)
	})
	travels("Bind makes what cannot travel", func() fn {
		return ship.Bind(num(), func(n int) fn {
			c := make(chan int, 1)
			return func() any { c <- n; return <-c }
		})
	})
	travels("Bind inside the state of Bind", func() fn {
		state := map[string]fn{"f": ship.Bind(&point{num(), 1}, buildSum)}
		return ship.Bind(state, func(m map[string]fn) fn {
			early := m["f"]()
			return func() any { return early }
		})
	})
	travels("Bind whose state holds it", func() fn {
		type job struct {
			n int
			f fn
		}
		j := &job{n: num()}
		j.f = ship.Bind(j, func(j *job) fn { return func() any { return all(j.n, j.f != nil) } })
		return j.f
	})
}
