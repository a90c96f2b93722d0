package ship

import (
	"net/netip"
	"os"
	"reflect"
	"sync"
	"time"
	"unique"
	"unsafe"

	"github.com/flint/flint/internal/ship/image"
)

// This file copies the standard library's types that a plain copy would break.

// visitTime drops the monotonic reading, which counts from the start of this process.
func (w *walker) visitTime(s slot) *Refusal {
	t := *(*time.Time)(s.addr)
	if wall := t.Round(0); wall != t { // the very bits are compared
		w.overwrite(s, 0, bytesAt(unsafe.Pointer(new(wall)), timeZoneField.Offset))
	}
	return w.visitZone(slot{s.node, unsafe.Add(s.addr, timeZoneField.Offset), timeZoneField.Type})
}

var timeZoneField = lastField[time.Time]()

func lastField[T any]() reflect.StructField {
	t := reflect.TypeFor[T]()
	return t.Field(t.NumField() - 1)
}

// standardStreams is read before main can redirect them to files.
var standardStreams = map[*os.File]objectKind{os.Stdout: stdoutObject, os.Stderr: stderrObject}

// visitFile lets loggers travel: the standard streams become those of the receiver. Any other
// file is refused for the descriptor inside it.
func (w *walker) visitFile(s slot) *Refusal {
	kind, ok := standardStreams[*(**os.File)(s.addr)]
	if holder, _ := s.holder(); !ok || mayHoldBackOutput(holder.plan.typ) {
		return w.visitPointer(s)
	}
	n, _ := w.special(kind, loadPointer(s.addr))
	s.link(0, n, 0)
	return nil
}

// mayHoldBackOutput reports whether t is the like of a bufio.Writer, whose copy in a task nobody
// would flush.
func mayHoldBackOutput(t reflect.Type) bool {
	pkg := t.PkgPath()
	return t.Kind() == reflect.Struct && pkg != "log" && pkg != "log/slog" && standardPackages()(pkg)
}

// visitPool leaves the pool empty, as a garbage collection might have.
func (w *walker) visitPool(s slot) *Refusal {
	w.overwrite(s, 0, make([]byte, s.typ.Size()))
	pool := (*sync.Pool)(s.addr)
	return w.visitFunc(slot{s.node, unsafe.Pointer(&pool.New), reflect.TypeOf(pool.New)})
}

// atomicPointerRule reads the pointer's type from the [0]*T that the struct starts with.
func atomicPointerRule(t reflect.Type) visitFunc {
	pointer := t.Field(0).Type.Elem()
	return func(w *walker, s slot) *Refusal {
		return w.followBoxed(s, 0, planOf(pointer))
	}
}

// builderRule checks the pointer that a strings.Builder has to itself. It is hidden from escape
// analysis, so in a Builder that was copied it may lead into a dead stack.
func builderRule(t reflect.Type) visitFunc {
	fields := &plan{steps: fieldSteps(t)}
	return func(w *walker, s slot) *Refusal {
		if self := loadPointer(s.addr); self != nil && self != s.addr {
			return refuse(s, causeCopiedBuilder)
		}
		return w.visitEach(s.node, fields, s.addr, 1)
	}
}

// reflectValue mirrors reflect.Value.
type reflectValue struct {
	typ, ptr unsafe.Pointer
	flags    uintptr
}

// visitReflectValue lets a template's funcs travel, among other things.
func (w *walker) visitReflectValue(s slot) *Refusal {
	v := *(*reflectValue)(s.addr)
	if v.typ == nil {
		return nil
	}
	t, ok := image.TypeAt(uintptr(v.typ))
	if !ok {
		return refuse(s, causeReflectType)
	}
	w.linkToImage(s, 0, uintptr(v.typ))
	boxed := reflect.ValueOf(0)
	if indirect := (*reflectValue)(unsafe.Pointer(&boxed)).flags &^ uintptr(reflect.Int); v.flags&indirect != 0 {
		w.followPointer(s, wordSize, t)
		return nil
	}
	return w.followBoxed(s, wordSize, planOf(t))
}

var addressHandleField = lastField[netip.Addr]()

// visitAddress has the address's family and zone interned again, as == compares them by pointer.
func (w *walker) visitAddress(s slot) *Refusal {
	if addr := *(*netip.Addr)(s.addr); addr.IsValid() {
		n, isNew := w.special(addressHandle, loadPointer(unsafe.Add(s.addr, addressHandleField.Offset)))
		if isNew {
			n.data = addr.AppendTo(nil)
		}
		s.link(addressHandleField.Offset, n, 0)
	}
	return nil
}

func internAddress(text []byte) (unsafe.Pointer, error) {
	addr, err := netip.ParseAddr(string(text))
	return loadPointer(unsafe.Add(unsafe.Pointer(&addr), addressHandleField.Offset)), err
}

func (w *walker) visitStringHandle(s slot) *Refusal {
	if target := loadPointer(s.addr); target != nil {
		n, isNew := w.special(stringHandle, target)
		if isNew {
			n.data = []byte((*unique.Handle[string])(s.addr).Value())
		}
		s.link(0, n, 0)
	}
	return nil
}

func internString(text []byte) unsafe.Pointer {
	handle := unique.Make(string(text))
	return loadPointer(unsafe.Pointer(&handle))
}
