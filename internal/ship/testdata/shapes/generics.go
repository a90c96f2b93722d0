package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/flint/flint/internal/ship"
)

//go:noinline
func apply[T any](v T, f func(T) any) fn { return func() any { return f(v) } }

//go:noinline
func typed[T any](v T) fn { return func() any { return fmt.Sprintf("%T %v", v, v) } }

func inlined[T any](v T) fn { return func() any { return v } }

func byReference[T cmp.Ordered](v T) fn { return func() any { v += v; return v } }

//go:noinline
func lookUp[K comparable, V any](m map[K]V, k K) fn {
	return func() any {
		v, ok := m[k]
		m[k] = v
		return all(v, ok, len(m))
	}
}

func stringMethod[T fmt.Stringer](v T) func() string { return v.String }

func stringExpression[T fmt.Stringer]() func(T) string { return T.String }

func zero[T any]() any { return fmt.Sprintf("%T", *new(T)) }

func zeroOfSlice[T any]() fn { return zero[[]T] }

func boxOf[T any](v T) fn { return (&box[T]{v}).get }

func throughPointer[T any, P interface {
	*T
	move() any
}](p P) fn {
	return func() any { return p.move() }
}

func localType[T any](v T) fn {
	type wrapper struct{ v T }
	w := any(wrapper{v})
	return func() any { return w.(wrapper).v }
}

func bound[T any](v T, f func(T) any) fn {
	return ship.Bind(v, func(v T) fn { return func() any { return f(v) } })
}

type box[T any] struct{ v T }

func (b *box[T]) get() any { return b.v }

func (b box[T]) kind() any { return fmt.Sprintf("%T", b.v) }

type tree[T cmp.Ordered] struct {
	v           T
	left, right *tree[T]
}

//go:noinline
func (t *tree[T]) smallest() fn {
	return func() any {
		for t.left != nil {
			t = t.left
		}
		return t.v
	}
}

type handle[T any] struct{ ref *ship.Ref }

//go:noinline
func (h handle[T]) reader() fn { return func() any { return h.ref.Local } }

func either[T any](v any) fn {
	switch v := v.(type) {
	case T:
		return func() any { return fmt.Sprintf("%T %v", v, v) }
	case []T:
		return func() any { return len(v) }
	}
	return nil
}

func firstOf[T any](seq iter.Seq[T]) fn {
	for v := range seq {
		return func() any { return fmt.Sprintf("%T %v", v, v) }
	}
	return nil
}

func isOneOf[T comparable](v T, set ...T) fn { return func() any { return slices.Index(set, v) } }

type lengther interface{ Len() int }

// Generic code, which is compiled once for all the types of one shape.
func init() {
	travels("generic over int", func() fn {
		return typed(num())
	})
	travels("generic over a named number", func() fn {
		return typed(celsius(num()))
	})
	travels("generic over a struct with methods", func() fn {
		return typed(point{num(), 1})
	})
	travels("generic over a slice of pointers", func() fn {
		return apply([]*point{{num(), 1}}, func(ps []*point) any { return ps[0].move() })
	})
	travels("generic over a func", func() fn {
		return apply(adder(num()), func(f func(int) int) any { return f(1) })
	})
	travels("generic over any", func() fn {
		return typed[any](celsius(num()))
	})
	travels("generic, inlined for two types", func() fn {
		return callEach([]fn{inlined(num()), inlined(text()), inlined(celsius(1)), inlined(2.5)})
	})
	travels("generic variable by reference", func() fn {
		return byReference(text())
	})
	travels("generic map with string keys", func() fn {
		return lookUp(map[string]int{text(): 1}, text())
	})
	travels("generic map with struct keys", func() fn {
		type key struct {
			a int8
			s string
			f float64
		}
		m := map[key][]int{}
		for i := range 100 {
			m[key{int8(i), text(), 1}] = []int{i}
		}
		return callEach([]fn{lookUp(m, key{7, text(), 1}), func() any { return m[key{9, "text" + fmt.Sprint(len(m)), 1}] }})
	})
	travels("generic map read by plain code", func() fn {
		m := map[point]string{}
		for i := range 100 {
			m[point{i, i}] = text()
		}
		return apply(m, func(m map[point]string) any { return m[point{50, 50}] })
	})
	travels("generic map with interface keys", func() fn {
		m := map[fmt.Stringer]int{}
		for i := range 100 {
			m[point{i, 1}] = i
		}
		return lookUp[fmt.Stringer](m, point{42, 1})
	})
	travels("generic map with large keys and values", func() fn {
		m := map[[40]int][50]int{}
		for i := range 20 {
			m[[40]int{i}] = [50]int{num()}
		}
		return lookUp(m, [40]int{3})
	})
	travels("interface under a shape", func() fn {
		return apply[fmt.Stringer](point{num(), 1}, func(s fmt.Stringer) any {
			_, ok := s.(point)
			return all(ok, s.String())
		})
	})
	travels("interface made by assertion, under a shape", func() fn {
		l := []any{strings.NewReader(text())}[num()*0].(lengther)
		return apply(l, func(l lengther) any { return all(l.Len(), l == any(l).(lengther)) })
	})
	travels("error under a shape", func() fn {
		return apply(io.EOF, func(err error) any { return errors.Is(err, io.EOF) })
	})
	travels("time under a shape", func() fn {
		return apply(time.Now(), func(t time.Time) any { return all(t.UnixNano(), t.Location() == time.Local) })
	})
	travels("address under a shape", func() fn {
		return apply(netip.MustParseAddr("10.0.0.1"), func(a netip.Addr) any { return a == netip.AddrFrom4([4]byte{10, 0, 0, 1}) })
	})
	travels("atomic pointer under a shape", func() fn {
		var p atomic.Pointer[point]
		p.Store(&point{num(), 1})
		return apply(struct{ p *atomic.Pointer[point] }{&p}, func(s struct{ p *atomic.Pointer[point] }) any { return s.p.Load().move() })
	})
	travels("method value of a type parameter", func() fn {
		f := stringMethod(point{num(), 1})
		return func() any { return f() }
	})
	travels("method expression of a type parameter", func() fn {
		f, p := stringExpression[point](), point{num(), 1}
		return func() any { return f(p) }
	})
	travels("method values of a generic type", func() fn {
		return callEach([]fn{(&box[string]{text()}).get, box[celsius]{1}.kind})
	})
	travels("method value made in generic code", func() fn {
		return boxOf(text())
	})
	travels("method value of a generic type over a pointer", func() fn {
		return (&box[*point]{&point{num(), 1}}).get
	})
	travels("instantiated funcs", func() fn {
		most, xs := slices.Max[[]int], []int{1, num()}
		return callEach([]fn{zero[celsius], func() any { return most(xs) }})
	})
	travels("func instantiated in generic code", func() fn {
		return zeroOfSlice[point]()
	})
	travels("pointer constrained to its element", func() fn {
		return throughPointer(&point{num(), 1})
	})
	travels("type declared in generic code", func() fn {
		return localType(text())
	})
	travels("generic tree", func() fn {
		return (&tree[int]{v: num(), left: &tree[int]{v: num() - 1}}).smallest()
	})
	travels("nil erased pointer", func() fn {
		return apply(nil, func(p *point) any { return p == nil })
	})
	travels("erased pointer through Bind", func() fn {
		return bound(&point{num(), 1}, (*point).move)
	})
	travels("handle in generic code", func() fn {
		return handle[*point]{newRef(num())}.reader()
	})
	travels("handle as a type argument", func() fn {
		return apply(handle[*point]{newRef(num())}, func(h handle[*point]) any { return h.ref.Local })
	})
	refused("erased pointer", `is a type parameter`, func() fn {
		return typed(&point{num(), 1})
	})
	refused("erased pointers as map values", `is a type parameter`, func() fn {
		return lookUp(map[int]*point{1: {}}, 1)
	})
	refused("seed under a shape", `maphash.Seed`, func() fn {
		return typed(maphash.MakeSeed())
	})
	refused("context under a shape", `a context cannot`, func() fn {
		return typed(context.WithValue(context.Background(), empty{}, 1))
	})
	refused("locked mutex under a shape", `a locked mutex`, func() fn {
		type guarded struct{ mu *sync.Mutex }
		g := guarded{new(sync.Mutex)}
		g.mu.Lock()
		return typed(g)
	})
	refused("handle of a struct under a shape", `unique.Handle`, func() fn {
		return typed(unique.Make(point{num(), 1}))
	})

	travels("type switch in generic code", func() fn {
		return callEach([]fn{either[celsius](celsius(num())), either[string]([]string{text()})})
	})
	travels("generic range-over-func body", func() fn {
		return firstOf(slices.Values([]point{{num(), 1}}))
	})
	travels("comparable pointers", func() fn {
		p := &point{num(), 1}
		return isOneOf(p, &point{num(), 1}, p)
	})
	travels("library sequence of pointers through Bind", func() fn {
		return ship.Bind([]*point{{num(), 1}}, func(ps []*point) fn { return firstOf(slices.Values(ps)) })
	})
	travels("method of a generic type behind an interface", func() fn {
		return []interface{ get() any }{&box[*point]{&point{num(), 1}}}[num()*0].get
	})
	refused("erased pointer, inlined", `is a type parameter`, func() fn {
		return inlined(&point{num(), 1})
	})
	refused("erased pointer in a receiver", `is a type parameter`, func() fn {
		return boxOf(&point{num(), 1})
	})
	refused("erased pointer from a type switch", `is a type parameter`, func() fn {
		return either[*point](&point{num(), 1})
	})
	refused("erased pointer as a method's receiver", `is a type parameter`, func() fn {
		f := stringMethod(&point{num(), 1})
		return func() any { return f() }
	})
}
