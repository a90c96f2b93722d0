// Package ship carries Go values, closures included, between processes of one executable.
//
// Pack walks everything that a value reaches and records it as a graph of objects: blocks of
// memory with their types, and links where their pointers were. Code, types and constants are
// the same in every process, so links to them are offsets into the executable. Open allocates
// the objects and joins them up again. A value that would not behave in the copy as it does in
// the original is refused by Pack, with the path that leads to it.
package ship

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/flint/flint/internal/ship/layout"
)

// A Parcel is an immutable snapshot of a value. It is safe for concurrent use.
type Parcel struct {
	objects  []object
	refs     []*Ref
	template func() (*template, error)
}

// A Ref stands for something that each process finds for itself, such as a broadcast value. A
// *Ref travels as its ID alone, and Open asks its resolver for Local.
type Ref struct {
	ID    int64
	Local any
}

// DriverOnly marks a struct that works on the driver only: Pack refuses any struct that has a
// field of this type.
type DriverOnly struct{}

// Pack takes a deep snapshot of v, which nothing may be writing to meanwhile. Its error is a
// *Refusal.
func Pack[T any](v T) (*Parcel, error) {
	return pack(reflect.TypeFor[T](), unsafe.Pointer(&v), policy{layoutOf: layout.Of})
}

// PackErrors is Pack for errors on their way back from a task. It copies those made at run time,
// which Pack refuses: the receiver has never seen them, and has nothing to compare them with.
func PackErrors(errs []error) (*Parcel, error) {
	return pack(reflect.TypeFor[[]error](), unsafe.Pointer(&errs), policy{layoutOf: layout.Of, copiesErrors: true})
}

type policy struct {
	// layoutOf returns the struct type of the closures whose code starts at pc.
	layoutOf     func(pc uintptr) (reflect.Type, error)
	copiesErrors bool
}

func pack(t reflect.Type, value unsafe.Pointer, p policy) (*Parcel, error) {
	// A func from Bind that its own state leads back to cannot be built from that state. It
	// travels as the closure that it is, which takes another walk.
	var unbound []unsafe.Pointer
	for {
		w := newWalker(p, unbound)
		objects, refusal := w.snapshot(t, value)
		if refusal != nil {
			return nil, refusal
		}
		circular := w.circularBindings(objects)
		if len(circular) == 0 {
			return newParcel(objects, w.refs), nil
		}
		unbound = append(unbound, circular...)
	}
}

func newParcel(objects []object, refs []*Ref) *Parcel {
	prepare := sync.OnceValues(func() (*template, error) { return newTemplate(objects) })
	return &Parcel{objects: objects, refs: refs, template: prepare}
}

// Refs returns the Refs that Pack met, which the parcel keeps alive. A loaded parcel has none.
func (p *Parcel) Refs() []*Ref { return slices.Clone(p.refs) }

// Bytes encodes the parcel for Load. Each call returns a new slice.
func (p *Parcel) Bytes() []byte { return encode(p.objects) }

// Load decodes what Bytes returned in any process of this executable. It does not keep b.
func Load(b []byte) (*Parcel, error) {
	objects, err := decode(b)
	if err != nil {
		return nil, err
	}
	return newParcel(objects, nil), nil
}

// Open returns a copy of the packed value that shares nothing writable with any other copy. T is
// the type that Pack was given, or one that a type assertion would convert the value to. Each
// Ref's Local is resolve(ID), or nil if resolve is.
func Open[T any](p *Parcel, resolve func(id int64) any) (T, error) {
	var zero T
	t, err := p.template()
	if err != nil {
		return zero, err
	}
	root, err := t.instantiate(resolve)
	if err != nil {
		return zero, err
	}
	packed := p.objects[rootIndex].typ
	if packed == reflect.TypeFor[T]() {
		return *(*T)(root), nil
	}
	if v, ok := reflect.TypeAssert[T](reflect.NewAt(packed, root).Elem()); ok {
		return v, nil
	}
	return zero, fmt.Errorf("a parcel of %v cannot be opened as %v", packed, reflect.TypeFor[T]())
}
