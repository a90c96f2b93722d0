package ship

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"
	"weak"
)

// packBlind packs as on a toolchain whose closures cannot be read.
func packBlind[T any](v T) (*Parcel, error) {
	unknown := func(uintptr) (reflect.Type, error) { return nil, errors.New("this toolchain is unknown") }
	return pack(reflect.TypeFor[T](), unsafe.Pointer(&v), policy{layoutOf: unknown})
}

func scaleBy(factor *int) func(int) int { return func(x int) int { *factor++; return x * *factor } }

func TestBindNeedsNoLayout(t *testing.T) {
	p := must(packBlind([]func(int) int{Bind(new(2), scaleBy), func(x int) int { return -x }}))
	for range 2 {
		fs := reopen[[]func(int) int](p)
		again := reopen[func(int) int](must(packBlind(fs[0])))
		if got := fmt.Sprint(fs[0](10), fs[1](10), again(10)); got != "30 -10 30" {
			t.Errorf("got %s", got)
		}
	}
}

func TestClosureWithoutLayoutIsRefused(t *testing.T) {
	n := runtime.NumCPU()
	c := here(func() int { return n })
	_, err := packBlind(c.f)
	want := fmt.Sprintf("func at bind_test.go:%d: what it captures is not known, as this toolchain is unknown; "+
		"give a top-level func its state with flint.Bind", c.line)
	if err == nil || err.Error() != want {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestBindRefusesStateThatCannotTravel(t *testing.T) {
	_, err := Pack(Bind(chain{done: make(chan int)}, func(c chain) func() int { return func() int { return len(c.done) } }))
	if r, ok := errors.AsType[*Refusal](err); !ok || r.Path != "(ship.chain).done" || !strings.HasSuffix(r.File, "bind_test.go") {
		t.Errorf("got %v", err)
	}
}

func TestPanicInBuildIsAnError(t *testing.T) {
	factor := new(1)
	f := Bind(factor, func(factor *int) func() int {
		inverse := 1 / *factor
		return func() int { return inverse }
	})
	*factor = 0
	if _, err := Open[func() int](must(Pack(f)), nil); err == nil || !strings.Contains(err.Error(), "divide by zero") {
		t.Errorf("got %v", err)
	}
}

func TestBindLetsGoOfItsState(t *testing.T) {
	type state = *[64]int
	build := func(s state) func() state { return func() state { return s } }
	original := Bind(new([64]int), build)
	states := []weak.Pointer[[64]int]{weak.Make(original()), weak.Make(roundTrip(original)())}
	deadline := time.Now().Add(time.Minute)
	for states[0].Value() != nil || states[1].Value() != nil {
		if time.Now().After(deadline) {
			t.Fatal("the state outlives its func")
		}
		runtime.GC()
	}
}

// A closure that is given the address of a dead one from Bind must not be taken for it.
func TestReusedAddressIsNotBound(t *testing.T) {
	for round := range 20 {
		for range 200 {
			Bind(new(100), scaleBy)
		}
		runtime.GC()
		for range 200 {
			if got := roundTrip(scaleBy(new(round)))(1); got != round+1 {
				t.Fatalf("got %d, want %d", got, round+1)
			}
		}
	}
}
