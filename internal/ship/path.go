package ship

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"unsafe"

	"github.com/flint/flint/internal/ship/layout"
)

// A segment is one move along the path to a refused value. Following a pointer takes none.
type segment struct {
	text       string
	typ        reflect.Type // of the value that it arrives at
	capturedBy uintptr      // the code of the func, if the value is a captured variable
	declaredIn string       // the package of the field's struct, or of the asserted type
	privateTo  string       // the package, if the value is an unexported field
	soleField  bool
}

func (s segment) isCapture() bool { return s.capturedBy != 0 }

// pathTo returns the path from the packed value to s. It is never empty.
func pathTo(s slot) []segment {
	var hops []slot
	for ; s.node != nil; s = s.node.origin {
		hops = append(hops, s)
	}
	root := hops[len(hops)-1].node.plan.typ
	p := []segment{variable(root, 0)}
	for _, hop := range slices.Backward(hops) {
		p = append(p, segmentsOf(hop)...)
	}
	// Start from what a packed interface holds.
	if root.Kind() == reflect.Interface && len(p) > 1 && !p[1].isCapture() {
		p = p[1:]
		p[0] = variable(p[0].typ, 0)
	}
	return p
}

func variable(t reflect.Type, capturedBy uintptr) segment {
	return segment{text: "(" + typeName(t) + ")", typ: t, capturedBy: capturedBy}
}

// segmentsOf leads into the node of s, and on to s.
func segmentsOf(s slot) []segment {
	n := s.node
	t, offset, index := n.plan.typ, uintptr(s.addr)-n.start(), 0
	if n.plan.size > 0 {
		offset, index = offset%n.plan.size, int(offset/n.plan.size)
	}
	inner, _ := descend(t, offset, s.typ)
	var entry segment
	switch {
	case n.role == roleClosure:
		inner[0] = variable(inner[0].typ, *(*uintptr)(n.addr))
		return inner
	case n.role == roleBoxed && t.Implements(reflect.TypeFor[builder]()):
		inner[0] = variable(inner[0].typ, reflect.NewAt(t, n.addr).Elem().Interface().(builder).code())
		return inner
	case n.role == roleTarget:
		return inner
	case n.role == roleBoxed, n.role == roleInline:
		entry = segment{text: ".(" + typeName(t) + ")", declaredIn: packageOf(t)}
	case n.role == roleElements:
		first := int(uintptr(loadPointer(n.origin.addr))-n.start()) / int(n.plan.size)
		entry.text = fmt.Sprintf("[%d]", index-first)
	case n.role == roleKeys:
		entry.text = "{key}"
	case n.role == roleValues:
		entry.text = "[" + keyText(n.keys, index) + "]"
	}
	entry.typ = t
	return append([]segment{entry}, inner...)
}

func keyText(keys *node, index int) string {
	key := reflect.NewAt(keys.plan.typ, unsafe.Add(keys.addr, uintptr(index)*keys.plan.size)).Elem()
	switch {
	case key.Kind() == reflect.String:
		return fmt.Sprintf("%.40q", key.String())
	case key.CanInt():
		return fmt.Sprint(key.Int())
	case key.CanUint():
		return fmt.Sprint(key.Uint())
	}
	return "…"
}

// descend finds the value of type want at offset in a t.
func descend(t reflect.Type, offset uintptr, want reflect.Type) ([]segment, bool) {
	switch {
	case t == want && offset == 0:
		return nil, true
	case t.Kind() == reflect.Array && t.Len() > 0:
		index := offset / max(t.Elem().Size(), 1)
		rest, ok := descend(t.Elem(), offset-index*t.Elem().Size(), want)
		return append([]segment{{text: fmt.Sprintf("[%d]", index), typ: t.Elem()}}, rest...), ok && index < uintptr(t.Len())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if offset < f.Offset || offset > f.Offset+f.Type.Size() {
				continue
			}
			if rest, ok := descend(f.Type, offset-f.Offset, want); ok {
				field := segment{text: "." + f.Name, typ: f.Type, declaredIn: t.PkgPath(), privateTo: f.PkgPath, soleField: t.NumField() == 1}
				return append([]segment{field}, rest...), true
			}
		}
	}
	return nil, false
}

// withoutInternals ends the path where it enters the standard library's private fields for
// good, so that it names an *os.File and not the descriptor inside.
func withoutInternals(p []segment) []segment {
	end, isStandard := len(p), standardPackages()
	for i := len(p) - 1; i > 0 && !p[i].isCapture(); i-- {
		if isStandard(p[i].privateTo) {
			end = i
		} else if p[i].privateTo != "" || p[i].declaredIn != "" && !isStandard(p[i].declaredIn) {
			break
		}
	}
	return p[:end]
}

// standardPackages returns a test for packages that belong to none of the program's modules.
func standardPackages() func(pkg string) bool {
	others := []string{"main", "command-line-arguments"}
	if info, ok := debug.ReadBuildInfo(); ok {
		others = append(others, info.Main.Path)
		for _, dep := range info.Deps {
			others = append(others, dep.Path)
		}
	}
	return func(pkg string) bool {
		top, _, _ := strings.Cut(strings.TrimSuffix(pkg, "_test"), "/")
		return top != "" && !strings.Contains(top, ".") &&
			!slices.ContainsFunc(others, func(module string) bool { return strings.HasPrefix(module+"/", top+"/") })
	}
}

func packageOf(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.PkgPath()
}

// typeName drops the pointer that a pointer variable gains by being captured by reference.
func typeName(t reflect.Type) string {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		switch t.Elem().Kind() {
		case reflect.Pointer, reflect.Interface, reflect.Chan, reflect.Func, reflect.Map:
			t = t.Elem()
		}
	}
	return strings.ReplaceAll(t.String(), shapePackage+".", "")
}

// formatPath writes out p, less the middle of a very long one.
func formatPath(p []segment) string {
	const keep = 12
	if len(p) > 2*keep {
		p = slices.Concat(p[:keep], []segment{{text: " … "}}, p[len(p)-keep:])
	}
	var b strings.Builder
	for i, s := range p {
		if i > 0 && s.isCapture() {
			fmt.Fprintf(&b, " → %s → ", describeFunc(layout.PositionOf(s.capturedBy)))
		}
		b.WriteString(s.text)
	}
	return b.String()
}
