package layout

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/flint/flint/internal/ship/image"
)

// A canary is a closure whose captures are known.
type canary struct {
	closure  func() int
	captures []any
}

//go:noinline
func scalarCanary(a int8, b float64) canary {
	return canary{func() int { return int(a) + int(b) }, []any{a, b}}
}

//go:noinline
func pointerCanary(s string, p *int, pair [2]uint16) canary {
	return canary{func() int { return len(s) + *p + int(pair[1]) }, []any{s, p, pair}}
}

//go:noinline
func referenceCanary(n int) canary {
	return canary{func() int { n++; return n }, []any{&n}}
}

// twinCanaries makes two closures of one size in one function, to show that each is matched with
// its own allocation.
//
//go:noinline
func twinCanaries(n uint64, p *int) (canary, canary) {
	return canary{func() int { return int(n) }, []any{n}}, canary{func() int { return *p }, []any{p}}
}

type canaryReceiver struct {
	name string
	n    int
}

func (r canaryReceiver) size() int { return len(r.name) + r.n }

//go:noinline
func methodCanary(r canaryReceiver) canary { return canary{r.size, []any{r}} }

// tryCanaries checks that layoutOf leads to the very values that some closures captured.
func tryCanaries(layoutOf func(pc uintptr) (reflect.Type, error)) error {
	n := 7
	left, right := twinCanaries(11, &n)
	canaries := []canary{
		scalarCanary(-3, 2.5), pointerCanary("canary", &n, [2]uint16{5, 13}), referenceCanary(17),
		left, right, methodCanary(canaryReceiver{"canary", 19}),
	}
	for i, c := range canaries {
		closure := *(*unsafe.Pointer)(unsafe.Pointer(&c.closure))
		t, err := layoutOf(*(*uintptr)(closure))
		if err != nil {
			return fmt.Errorf("trial closure %d: %w", i, err)
		}
		if !c.matches(reflect.NewAt(t, closure).Elem()) {
			return fmt.Errorf("trial closure %d was misread as %v", i, t)
		}
	}
	return tryDictionary(layoutOf)
}

//go:noinline
func genericCanary[T any]() func() any { return func() any { return new(T) } }

// tryDictionary checks that what generic code captures to know its type arguments lies among the
// constants. It is a table of addresses that are declared as numbers, so a copy would be wrong.
func tryDictionary(layoutOf func(pc uintptr) (reflect.Type, error)) error {
	f := genericCanary[canaryReceiver]()
	closure := *(*unsafe.Pointer)(unsafe.Pointer(&f))
	t, err := layoutOf(*(*uintptr)(closure))
	if err != nil {
		return fmt.Errorf("generic trial closure: %w", err)
	}
	dictionary := reflect.NewAt(t, closure).Elem().Field(1)
	if t.NumField() != 2 || dictionary.Kind() != reflect.Pointer || !image.IsReadOnly(dictionary.Pointer()) {
		return fmt.Errorf("generic trial closure %v has no constant dictionary", t)
	}
	return nil
}

func (c canary) matches(closure reflect.Value) bool {
	if closure.NumField() != 1+len(c.captures) {
		return false
	}
	for i, want := range c.captures {
		// The type is compared first: memory read as the wrong type could crash the process.
		got := closure.Field(1 + i)
		if got.Type() != reflect.TypeOf(want) || got.Interface() != want {
			return false
		}
	}
	return true
}
