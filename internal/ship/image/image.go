// Package image describes the running executable as it lies in memory. Every process of one
// binary has the same code, types and read-only data at the same offsets, so those travel
// between processes as offsets.
//
// The bounds come from symbols that the Go linker defines for every file format, so nothing
// here reads ELF or Mach-O, and stripped and position-independent builds need no special case.
package image

import "unsafe"

const wordSize = unsafe.Sizeof(uintptr(0))

// A section is a range of the executable's memory.
type section struct{ start, end uintptr }

// These are filled in by the linker, as marks.s asks.
var (
	text, rodata, types section
	data, bss           section // the package-level variables that hold pointers
	noptrdata, noptrbss section // and those that hold none
	covctrs             section
)

// constants takes in all that comes before the variables. Go's releases keep dictionaries and
// func values in different sections, some of which have no marks.
var constants = section{min(text.start, rodata.start), min(data.start, noptrdata.start)}

func (s section) holds(addr, size uintptr) bool {
	return addr >= s.start && addr < s.end && size <= s.end-addr
}

// contents returns s as a slice. The executable is not the collector's, so it needs no checks.
//
//go:nocheckptr
func contents[T any](s section) []T {
	var elem T
	return unsafe.Slice((*T)(Pointer(s.start)), (s.end-s.start)/unsafe.Sizeof(elem))
}

// Code returns the executable's machine code and the address of its first byte.
func Code() (code []byte, addr uintptr) { return contents[byte](text), text.start }

// IsCode reports whether addr lies in the executable's machine code.
func IsCode(addr uintptr) bool { return text.holds(addr, 1) }

// IsReadOnly reports whether a pointer with the value addr leads to data that no process can change.
func IsReadOnly(addr uintptr) bool { return constants.holds(addr, 0) }

// IsTypeData reports whether the size bytes at addr lie among the types and method tables, and so
// can be read.
func IsTypeData(addr, size uintptr) bool { return types.holds(addr, size) }

// IsVariable reports whether the size bytes at addr lie among the package-level variables.
func IsVariable(addr, size uintptr) bool {
	return data.holds(addr, size) || bss.holds(addr, size) || noptrdata.holds(addr, size) || noptrbss.holds(addr, size)
}

// Offset turns an address inside the executable into a number that is the same in every process.
func Offset(addr uintptr) uint64 { return uint64(addr - text.start) }

// Address is the inverse of Offset. The caller checks that the result lies where it should.
func Address(offset uint64) uintptr { return text.start + uintptr(offset) }

// Pointer returns addr as a pointer. The executable, or one of its variables, keeps it alive.
func Pointer(addr uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&addr)) }
