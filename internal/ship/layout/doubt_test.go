package layout

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint/internal/ship/image"
)

// TestDoubtIsAnError traces made-up functions, each a small step from one that is understood.
func TestDoubtIsAnError(t *testing.T) {
	type (
		ofInt = struct {
			F  uintptr
			X0 int
		}
		ofPointer = struct {
			F  uintptr
			X0 *int
		}
	)
	const allocator, otherFunc, result, scratch, sp = 1, 2, 0, 5, 31
	code := reflect.ValueOf(scalarCanary).Pointer()
	allocateAt := func(typ uintptr) []op {
		return []op{{kind: opAddress, dst: result, address: typ}, {kind: opCall, address: allocator}}
	}
	intType := image.TypeAddress(reflect.TypeFor[ofInt]())
	allocate, take := allocateAt(intType), []op{{kind: opAddress, dst: scratch, address: code}}
	store := func(base register, offset int64) []op {
		return []op{{kind: opStore, src: scratch, base: base, offset: offset, size: wordSize}}
	}
	fill := slices.Concat(take, store(result, 0))
	for name, c := range map[string]struct {
		parts [][]op
		want  string
	}{
		"heap":                 {[][]op{allocate, fill}, ""},
		"heap and stack":       {[][]op{allocate, fill, take, store(sp, 8)}, ""},
		"stack only":           {[][]op{take, store(sp, 8)}, "no code allocates it"},
		"never stored":         {[][]op{allocate, fill, take}, "unknown way"},
		"second word":          {[][]op{allocate, take, store(result, 8)}, "unknown way"},
		"another register":     {[][]op{allocate, take, store(7, 0)}, "unknown way"},
		"result overwritten":   {[][]op{allocate, {{kind: opClobber, dst: result}}, fill}, "unknown way"},
		"call in between":      {[][]op{allocate, {{kind: opCall, address: otherFunc}}, fill}, "unknown way"},
		"unknown instruction":  {[][]op{allocate, {{kind: opUnknown}}, fill}, "unknown way"},
		"paths join":           {[][]op{allocate, fill, {{kind: opJump, address: 2}}}, "unknown way"},
		"one allocation twice": {[][]op{allocate, fill, fill}, "unknown way"},
		"not a type":           {[][]op{allocateAt(intType + 8), fill}, "other than a closure"},
		"not a closure":        {[][]op{allocateAt(image.TypeAddress(reflect.TypeFor[canary]())), fill}, "other than a closure"},
		"sites disagree":       {[][]op{allocate, fill, allocateAt(image.TypeAddress(reflect.TypeFor[ofPointer]())), fill}, "both as"},
	} {
		ops := slices.Concat(c.parts...)
		for i := range ops {
			ops[i].pc = uintptr(i)
		}
		traced := trace(aarch64(), ops, func(pc uintptr) string { return map[uintptr]string{allocator: "runtime.newobject"}[pc] })
		var sites []site
		for _, o := range ops {
			if o.address == code {
				sites = append(sites, traced[o.pc])
			}
		}
		typ, err := agreedType(sites)
		if c.want == "" && typ != reflect.TypeFor[ofInt]() || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v and %v, want %q", name, typ, err, c.want)
		}
	}
}

func TestCanariesCatchAWrongLayout(t *testing.T) {
	left, right := twinCanaries(1, new(1))
	leftCode, rightCode := reflect.ValueOf(left.closure).Pointer(), reflect.ValueOf(right.closure).Pointer()
	err := tryCanaries(func(pc uintptr) (reflect.Type, error) {
		if pc == leftCode {
			pc = rightCode
		}
		return Of(pc)
	})
	if err == nil || !strings.Contains(err.Error(), "misread") {
		t.Errorf("got %v", err)
	}
}
