package ship

import (
	"reflect"
	"runtime"
	"sync"
	"unsafe"
	"weak"

	"github.com/flint/flint/internal/ship/image"
)

// Bind returns build(state), a func that travels as state and build: each Open calls build
// again, on a copy of the state. What the func captured is never read, so it works on any
// toolchain and processor if build is a top-level func or captures nothing, and build may make
// things that cannot travel. A result that is not a func is returned as it is.
//
// The state is kept for as long as the func is. A state that holds the func keeps both for ever.
func Bind[S, F any](state S, build func(S) F) F {
	f := build(state)
	if reflect.TypeFor[F]().Kind() == reflect.Func {
		register(loadPointer(unsafe.Pointer(&f)), binding[S, F]{state, build})
	}
	return f
}

// A builder makes a func from Bind again.
type builder interface {
	rebuild() unsafe.Pointer
	code() uintptr
}

type binding[S, F any] struct {
	state S
	build func(S) F
}

func (b binding[S, F]) rebuild() unsafe.Pointer {
	f := Bind(b.state, b.build)
	return loadPointer(unsafe.Pointer(&f))
}

func (b binding[S, F]) code() uintptr { return reflect.ValueOf(b.build).Pointer() }

// bindings maps the address of each closure that Bind returned to its *registration.
var bindings sync.Map

// A registration outlives its closure for a moment, in which the address may be used again. The
// weak pointer tells the two apart.
type registration struct {
	closure weak.Pointer[uintptr]
	builder builder
}

func register(closure unsafe.Pointer, b builder) {
	addr := uintptr(closure)
	if addr == 0 || image.IsReadOnly(addr) { // it has no state, and travels as it is
		return
	}
	r := &registration{weak.Make((*uintptr)(closure)), b}
	bindings.Store(addr, r)
	runtime.AddCleanup((*uintptr)(closure), func(r *registration) { bindings.CompareAndDelete(addr, r) }, r)
}

// builderOf returns nil unless Bind returned the closure.
func builderOf(closure unsafe.Pointer) builder {
	entry, ok := bindings.Load(uintptr(closure))
	if !ok {
		return nil
	}
	if r := entry.(*registration); r.closure.Value() == (*uintptr)(closure) {
		return r.builder
	}
	return nil
}

// circularBindings returns the funcs from Bind that their own state leads back to. objects is
// what the walker assembled.
func (w *walker) circularBindings(objects []object) []unsafe.Pointer {
	var bound []*node
	for _, n := range w.nodes {
		if n.kind == boundObject {
			bound = append(bound, n)
		}
	}
	if len(bound) == 0 {
		return nil
	}
	component := components(objects)
	var circular []unsafe.Pointer
	for _, n := range bound {
		if component[n.object] == component[n.edges[0].to.object] {
			circular = append(circular, n.addr)
		}
	}
	return circular
}
