package image

import (
	"encoding/binary"
	"reflect"
	"strings"
	"unsafe"
)

// descriptor mirrors the start of the runtime's description of a type. Pointers are held as
// numbers because the bytes under examination may be anything.
type descriptor struct {
	size, pointerBytes            uintptr
	hash                          uint32
	flags, align, fieldAlign, tag uint8
	equal, gcData                 uintptr
	name, pointerTo               int32 // offsets into the type section
}

// pointerDescriptor mirrors the description of a pointer type.
type pointerDescriptor struct {
	descriptor
	elem uintptr
}

const (
	flagExtraStar = 1 << 1 // the stored name has a "*" in front
	flagNamed     = 1 << 2
	kindMask      = 1<<5 - 1
)

// literalPrefix gives how the name of an unnamed type of each kind begins.
var literalPrefix = map[reflect.Kind][]string{
	reflect.Array: {"["}, reflect.Chan: {"chan", "<-chan"}, reflect.Func: {"func("},
	reflect.Interface: {"interface {"}, reflect.Map: {"map["}, reflect.Pointer: {"*"},
	reflect.Slice: {"[]"}, reflect.Struct: {"struct {"},
}

// TypeAddress returns the address of t's descriptor.
func TypeAddress(t reflect.Type) uintptr { return reflect.ValueOf(t).Pointer() }

// TypeID returns a number that names t in every process of this executable. A type made at run
// time by package reflect has none.
func TypeID(t reflect.Type) (uint64, bool) {
	addr := TypeAddress(t)
	if !types.holds(addr, unsafe.Sizeof(descriptor{})) {
		return 0, false
	}
	return uint64((*descriptor)(Pointer(addr)).hash)<<32 | uint64(addr-types.start), true
}

// TypeByID is the inverse of TypeID. The ID repeats the type's hash, so that a damaged one does
// not land on a neighbouring type.
func TypeByID(id uint64) (reflect.Type, bool) {
	addr := types.start + uintptr(uint32(id))
	t, ok := TypeAt(addr)
	if !ok || (*descriptor)(Pointer(addr)).hash != uint32(id>>32) {
		return nil, false
	}
	return t, true
}

// TypeAt returns the type described at addr, if what lies there is a type's descriptor.
func TypeAt(addr uintptr) (reflect.Type, bool) {
	if !isDescriptor(addr) {
		return nil, false
	}
	var holder any
	*(*unsafe.Pointer)(unsafe.Pointer(&holder)) = Pointer(addr)
	return reflect.TypeOf(holder), true
}

func isDescriptor(addr uintptr) bool {
	if addr%unsafe.Alignof(addr) != 0 || !types.holds(addr, unsafe.Sizeof(descriptor{})) {
		return false
	}
	d := (*descriptor)(Pointer(addr))
	name, ok := d.readName()
	if !ok || !d.isPlausible() {
		return false
	}
	if d.flags&flagNamed != 0 && d.kind() != reflect.Pointer {
		return d.isElemOfItsPointerType(addr)
	}
	for _, prefix := range literalPrefix[d.kind()] {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return d.flags&flagNamed != 0 && d.size == unsafe.Sizeof(addr) && d.pointerBytes == d.size
}

func (d *descriptor) kind() reflect.Kind { return reflect.Kind(d.tag & kindMask) }

func (d *descriptor) isPlausible() bool {
	return d.kind() > reflect.Invalid && d.kind() <= reflect.UnsafePointer &&
		d.align != 0 && d.align&(d.align-1) == 0 && d.align == d.fieldAlign &&
		d.size%uintptr(d.align) == 0 && d.pointerBytes <= d.size &&
		(d.equal == 0 || IsReadOnly(d.equal))
}

// isElemOfItsPointerType follows the link from T to *T, which every named type has, and back.
func (d *descriptor) isElemOfItsPointerType(addr uintptr) bool {
	at := types.start + uintptr(d.pointerTo)
	if at%unsafe.Alignof(at) != 0 || !types.holds(at, unsafe.Sizeof(pointerDescriptor{})) {
		return false
	}
	p := (*pointerDescriptor)(Pointer(at))
	return p.kind() == reflect.Pointer && p.elem == addr
}

// readName reads the type's name, which is stored as a byte of flags, a length and the text.
func (d *descriptor) readName() (string, bool) {
	if d.name <= 0 || uintptr(d.name)+1 >= types.end-types.start {
		return "", false
	}
	rest := contents[byte](types)[d.name+1:]
	length, n := binary.Uvarint(rest)
	if n <= 0 || length == 0 || length > uint64(len(rest)-n) {
		return "", false
	}
	name := unsafe.String(&rest[n], length)
	if d.flags&flagExtraStar != 0 {
		return strings.CutPrefix(name, "*")
	}
	return name, true
}
