package main

import (
	"container/list"
	"container/ring"
	"fmt"
	"math"
	"strings"
	"unsafe"
)

type link struct {
	n    int
	next *link
}

type settings struct {
	limit int
	names []string
}

var (
	shared    settings
	table     [8]int
	keptPoint point
)

// What memory can look like.
func init() {
	travels("every kind of number", func() fn {
		n := num()
		a, b, c, d, e, f := int8(n), uint16(n), float32(n), complex(float64(n), 1), n > 0, uintptr(n)
		return func() any { return all(a, b, c, d, e, f) }
	})
	travels("strings", func() fn {
		long := strings.Repeat(text(), 100)
		a, b, c, d := text(), long[5:], long[:300], long[len(long):]
		return func() any { return all(a, b, c, d, long) }
	})
	travels("small and large arrays", func() fn {
		small, large := [3]int{num()}, [1000]string{999: text()}
		return func() any { return all(small, large[999]) }
	})
	travels("closure larger than a size class with no header", func() fn {
		n, s := num(), text()
		a, b, c, d, e := [8]string{s}, [8]string{1: s}, [8]string{2: s}, [8]string{3: s}, [16]int{n}
		return func() any { return all(a, b, c, d, e) }
	})
	travels("values of no size", func() fn {
		e, a, p, s := empty{}, [0]string{}, new(empty), make([]empty, num())
		return func() any { return all(e, a, p != nil, len(s)) }
	})
	travels("nil and empty", func() fn {
		values := struct {
			a, b []int
			c, d map[int]int
		}{b: []int{}, d: map[int]int{}}
		return func() any { values.d[1]++; return all(values.a == nil, values.b == nil, values.c == nil, values.d) }
	})
	travels("writes to a map", func() fn {
		m := map[string]int{text(): 1}
		return func() any { m["calls"]++; return m }
	})
	travels("writes to a slice", func() fn {
		s := []int{num()}
		return func() any { s[0]++; return s }
	})
	travels("writes through an interface", func() fn {
		v := any(struct{ p *point }{&point{num(), 1}})
		return func() any { return v.(struct{ p *point }).p.move() }
	})
	travels("nested maps and slices", func() fn {
		m := map[string]map[int][]*point{text(): {1: {{num(), 2}}}}
		k := text()
		return func() any { return m[k][1][0].move() }
	})
	travels("one map twice", func() fn {
		m := map[int]int{}
		pair := [2]map[int]int{m, m}
		return func() any { pair[0][1]++; return pair[1] }
	})
	travels("map that holds itself", func() fn {
		m := map[string]any{"n": num()}
		m["self"] = m
		return func() any { m["n"] = 1; return m["self"].(map[string]any)["n"] }
	})
	travels("pointers as keys", func() fn {
		a, b := &point{1, 1}, &point{1, 1}
		m := map[*point]int{a: 1, b: num()}
		return func() any { return all(m[a], m[b]) }
	})
	travels("mixed keys", func() fn {
		p := &point{}
		m := map[any]int{1: 1, int8(1): 2, text(): 3, point{1, 2}: 4, p: 5, nil: 6, [1]string{"a"}: 7}
		k := text()
		return func() any { return all(m[1], m[int8(1)], m[k], m[point{1, 2}], m[p], m[nil], m[[1]string{"a"}]) }
	})
	travels("NaN and negative zero", func() fn {
		m := map[float64]int{math.NaN(): 1, math.Copysign(0, -1): 3}
		m[math.NaN()] = 1
		return func() any { return all(len(m), m[0], m) }
	})
	travels("set", func() fn {
		set := map[int]struct{}{}
		for i := range 10_000 {
			set[i*3] = struct{}{}
		}
		return func() any { _, ok := set[2997]; return all(ok, len(set)) }
	})
	travels("interfaces of every form", func() fn {
		n := num()
		vs := []any{nil, 0, n, uint8(n), int16(n % 9), n % 9, "", "constant", text(), []int(nil), empty{}, (*link)(nil), [1]*link{}, [4]int{}, true, 2.5, map[int]int{1: n}}
		return func() any { return fmt.Sprintf("%#v", vs) }
	})
	travels("local types of one name", func() fn {
		first := func() any { type t struct{ n int }; return t{num()} }()
		type t struct{ s string }
		second := t{text()}
		return func() any { _, ok := first.(t); return all(ok, first, second) }
	})
	travels("shared pointer", func() fn {
		p := &point{num(), 1}
		pair := []*point{p, p}
		return func() any { pair[0].x++; return all(*pair[1], pair[0] == p) }
	})
	travels("pointer to a pointer", func() fn {
		p := new(new(num()))
		return func() any { **p++; return **p }
	})
	travels("cycle", func() fn {
		a := &link{n: num()}
		a.next = &link{1, a}
		return func() any { return all(a.next.next == a, a.n) }
	})
	travels("long list", func() fn {
		var head *link
		for i := range 20_000 {
			head = &link{i, head}
		}
		return func() any {
			sum := 0
			for l := head; l != nil; l = l.next {
				sum += l.n
			}
			return sum
		}
	})
	travels("container/list and ring", func() fn {
		l, r := list.New(), ring.New(3)
		e := l.PushBack(num())
		l.PushBack(text())
		return func() any { l.MoveToBack(e); return all(l.Front().Value, l.Len(), r.Len()) }
	})
	travels("pointer to a field", func() fn {
		s := &settings{num(), []string{"a"}}
		limit, names := &s.limit, &s.names
		return func() any { *limit++; *names = append(*names, "b"); return *s }
	})
	travels("pointer to a field, alone", func() fn {
		names := &(&settings{1, []string{text()}}).names
		return func() any { return *names }
	})
	travels("pointer to an element", func() fn {
		ps := []point{{1, 2}, {num(), 4}}
		y := &ps[1].y
		return func() any { *y = 9; return ps }
	})
	travels("slice of an array in a struct", func() fn {
		s := &struct {
			name  string
			cells [4]*point
		}{text(), [4]*point{2: {num(), 1}}}
		window := s.cells[1:3]
		return func() any { window[0] = window[1]; return all(s.name, *s.cells[1]) }
	})
	travels("overlapping slices", func() fn {
		whole := []string{"a", "b", "c", text(), "e"}
		left, right := whole[:3:3], whole[2:]
		return func() any { left[2] = "x"; return all(left, right) }
	})
	travels("array pointer from a slice", func() fn {
		s := []int{1, 2, 3, num()}
		p, tail := (*[3]int)(s[:3:3]), s[2:]
		return func() any { p[2] = 7; return tail }
	})
	travels("append into shared capacity", func() fn {
		whole := []int{1, 2, num()}
		head := whole[:1]
		return func() any { _ = append(head, 8); return all(whole, cap(head)) }
	})
	travels("append into distant shared capacity", func() fn {
		whole := make([]int, 5000)
		whole[4000] = num()
		head, last := whole[:1], &whole[4000]
		return func() any { _ = append(head, make([]int, 4500)...); return *last }
	})
	travels("rows of one array", func() fn {
		flat := make([]float64, 3000)
		flat[2999] = float64(num())
		rows := [][]float64{flat[2000:], flat[:1000], flat[1000:2000]}
		return func() any { rows[1][:1001][1000] = 5; return all(rows[2][0], rows[0][999]) }
	})
	travels("blank buffer", func() fn {
		buffer := make([]byte, 1, 1<<16)
		return func() any { return len(buffer[:cap(buffer)]) }
	})
	travels("used buffer", func() fn {
		buffer := []byte(strings.Repeat(text(), 2000))[:0]
		return func() any { return string(buffer[:9000][8990:]) }
	})
	travels("pointer to a package-level variable", func() fn {
		shared = settings{num(), []string{text()}}
		p := &shared
		return func() any { p.limit++; return *p }
	})
	travels("slice of a package-level array", func() fn {
		table[3] = num()
		s := table[2:5]
		return func() any { s[0]++; return s }
	})
	travels("string over bytes", func() fn {
		b := []byte(strings.Repeat(text(), 100))
		s := unsafe.String(&b[0], len(b))
		return func() any { return all(s, len(b)) }
	})
	travels("handles", func() fn {
		refs := map[string]any{"a": newRef(num()), "b": handle[int]{newRef(7)}}
		return func() any { return refs["b"].(handle[int]).ref.Local }
	})
	refused("channel", `(*main.pipeline).stages[1].done: a channel cannot`, func() fn {
		type stage struct{ done chan int }
		type pipeline struct{ stages []stage }
		p := &pipeline{[]stage{{}, {make(chan int)}}}
		return func() any { return p }
	})
	refused("channel behind a second closure", `→ func at data.go`, func() fn {
		c := make(chan int)
		size := []func() int{func() int { return len(c) }}
		return func() any { return size[0]() }
	})
	refused("unsafe pointer", `unsafe.Pointer`, func() fn {
		p := unsafe.Pointer(&point{num(), 1})
		return func() any { return (*point)(p).x }
	})
	refused("memory seen as two types", `package unsafe`, func() fn {
		words := make([]uint64, 4)
		p := (**point)(unsafe.Pointer(&words[1]))
		*p = &keptPoint
		return func() any { return all(words, *p) }
	})
}
