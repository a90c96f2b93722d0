// Package layout finds out what a closure captured. It is the only package that knows the
// compiler's habits.
//
// A func value points to a struct that starts with the address of the code and goes on with the
// captured variables. The struct's type is recorded in one place only: the instructions that
// allocate it. So this package finds every instruction that takes the code's address and
// follows the value through the function around it. It gives an answer only when
//
//   - each such instruction is seen to store the address on the stack, or into the first word
//     of what an allocator has just returned;
//   - the allocator was given a type, and that type is a closure's struct;
//   - all the allocations agree; and
//   - the same method gave the right answer for closures whose layout is known.
package layout

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sort"
	"strconv"
	"sync"

	"github.com/flint/flint/internal/ship/image"
)

// A machine reads the code of one kind of processor.
type machine struct {
	// references lists the places in code, which starts at address base, that may take an
	// address inside code. It may list too many, never too few.
	references func(code []byte, base uintptr) []reference
	// decode translates a whole function, which starts at address entry.
	decode       func(code []byte, entry uintptr) ([]op, error)
	stackPointer register
	arguments    [2]register // the first also receives the result
}

// A reference is an instruction that takes the address of some code.
type reference struct{ at, target uintptr }

// An analysis answers for one executable, and remembers its work.
type analysis struct {
	machine    machine
	references []reference

	mu     sync.Mutex
	traced map[uintptr]map[uintptr]site // by function entry, then by the reference's address
	known  sync.Map                     // code address to reflect.Type
}

var trusted = sync.OnceValues(func() (*analysis, error) {
	var m machine
	switch runtime.GOARCH {
	case "amd64":
		m = x86()
	case "arm64":
		m = aarch64()
	default:
		return nil, fmt.Errorf("closures cannot be read on %s processors", runtime.GOARCH)
	}
	a := newAnalysis(m)
	if err := tryCanaries(a.layout); err != nil {
		return nil, fmt.Errorf("closures built by %s cannot be read: %w", runtime.Version(), err)
	}
	return a, nil
})

func newAnalysis(m machine) *analysis {
	return &analysis{machine: m, references: m.references(image.Code()), traced: map[uintptr]map[uintptr]site{}}
}

// Of returns the struct type of the heap-allocated closures whose code starts at pc. The first
// call scans the executable's code.
func Of(pc uintptr) (reflect.Type, error) {
	a, err := trusted()
	if err != nil {
		return nil, err
	}
	return a.layout(pc)
}

func (a *analysis) layout(pc uintptr) (reflect.Type, error) {
	if t, ok := a.known.Load(pc); ok {
		return t.(reflect.Type), nil
	}
	sites, err := a.sites(pc)
	if err != nil {
		return nil, err
	}
	t, err := agreedType(sites)
	if err == nil {
		a.known.Store(pc, t)
	}
	return t, err
}

// sites returns what becomes of pc at each instruction that takes it.
func (a *analysis) sites(pc uintptr) ([]site, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var sites []site
	for _, ref := range a.references {
		if ref.target != pc {
			continue
		}
		traced, err := a.traceFunctionAt(ref.at)
		if err != nil {
			return nil, err
		}
		s := traced[ref.at]
		s.at = ref.at
		sites = append(sites, s)
	}
	return sites, nil
}

func (a *analysis) traceFunctionAt(pc uintptr) (map[uintptr]site, error) {
	entry := entryOf(pc)
	if entry == 0 {
		return nil, errors.New("its address is taken outside Go code")
	}
	if sites, ok := a.traced[entry]; ok {
		return sites, nil
	}
	code, base := image.Code()
	code = code[entry-base:]
	size := sort.Search(len(code), func(i int) bool { return entryOf(entry+uintptr(i)) != entry })
	ops, err := a.machine.decode(code[:size], entry)
	if err != nil {
		return nil, fmt.Errorf("the code of %s cannot be decoded: %w", functionName(entry), err)
	}
	a.traced[entry] = trace(a.machine, ops, functionName)
	return a.traced[entry], nil
}

var errNeverAllocated = errors.New("no code allocates it")

// agreedType returns the one type that the heap sites allocate. A closure on a stack never
// outlives its function, so it cannot be the one that was asked about.
func agreedType(sites []site) (reflect.Type, error) {
	var agreed reflect.Type
	for _, s := range sites {
		if s.stray || s.allocated == 0 && !s.onStack {
			return nil, fmt.Errorf("%s uses its address in an unknown way", functionName(s.at))
		}
		if s.allocated == 0 {
			continue
		}
		t, ok := image.TypeAt(s.allocated)
		if !ok || !isClosureStruct(t) {
			return nil, fmt.Errorf("%s stores its address in something other than a closure", functionName(s.at))
		}
		if agreed != nil && t != agreed {
			return nil, fmt.Errorf("it is allocated both as %v and as %v", agreed, t)
		}
		agreed = t
	}
	if agreed == nil {
		return nil, errNeverAllocated
	}
	return agreed, nil
}

// isClosureStruct reports whether t is struct{F uintptr; X0 …; X1 …} or, for a method value,
// struct{F uintptr; R …}.
func isClosureStruct(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.Name() != "" || t.NumField() < 2 {
		return false
	}
	if f := t.Field(0); f.Name != "F" || f.Type.Kind() != reflect.Uintptr {
		return false
	}
	if t.NumField() == 2 && t.Field(1).Name == "R" {
		return true
	}
	for i := 1; i < t.NumField(); i++ {
		if t.Field(i).Name != "X"+strconv.Itoa(i-1) {
			return false
		}
	}
	return true
}

func entryOf(pc uintptr) uintptr {
	if f := runtime.FuncForPC(pc); f != nil {
		return f.Entry()
	}
	return 0
}

func functionName(pc uintptr) string { return runtime.FuncForPC(pc).Name() }
