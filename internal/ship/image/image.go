// Package image describes the running executable as it lies in memory. Every process of one
// binary has the same code, types and read-only data at the same offsets, so those travel
// between processes as offsets.
//
// The bounds come from symbols that the Go linker defines for every file format, so nothing
// here reads ELF or Mach-O, and stripped and position-independent builds need no special case.
package image

import "unsafe"

//go:linkname text runtime.text
var text byte

//go:linkname etext runtime.etext
var etext byte

//go:linkname rodata runtime.rodata
var rodata byte

//go:linkname erodata runtime.erodata
var erodata byte

//go:linkname types runtime.types
var types byte

//go:linkname etypes runtime.etypes
var etypes byte

//go:linkname noptrdata runtime.noptrdata
var noptrdata byte

//go:linkname enoptrdata runtime.enoptrdata
var enoptrdata byte

//go:linkname data runtime.data
var data byte

//go:linkname edata runtime.edata
var edata byte

//go:linkname bss runtime.bss
var bss byte

//go:linkname ebss runtime.ebss
var ebss byte

//go:linkname noptrbss runtime.noptrbss
var noptrbss byte

//go:linkname enoptrbss runtime.enoptrbss
var enoptrbss byte

// A section is a range of the executable's memory.
type section struct{ start, end *byte }

const (
	codeSection = iota
	constantSection
	typeSection // also itabs and static func values; the same as constantSection unless relocated
	firstVariableSection
)

var sections = [...]section{
	{&text, &etext}, {&rodata, &erodata}, {&types, &etypes},
	{&noptrdata, &enoptrdata}, {&data, &edata}, {&bss, &ebss}, {&noptrbss, &enoptrbss},
}

func (s section) bounds() (start, end uintptr) {
	return uintptr(unsafe.Pointer(s.start)), uintptr(unsafe.Pointer(s.end))
}

func (s section) holds(addr, size uintptr) bool {
	start, end := s.bounds()
	return addr >= start && addr < end && size <= end-addr
}

// Code returns the executable's machine code and the address of its first byte.
func Code() (code []byte, addr uintptr) {
	start, end := sections[codeSection].bounds()
	return unsafe.Slice(sections[codeSection].start, end-start), start
}

// IsCode reports whether addr lies in the executable's machine code.
func IsCode(addr uintptr) bool { return sections[codeSection].holds(addr, 1) }

// IsReadOnly reports whether the size bytes at addr are data that no process can change.
func IsReadOnly(addr, size uintptr) bool {
	return sections[constantSection].holds(addr, size) || sections[typeSection].holds(addr, size)
}

// IsVariable reports whether the size bytes at addr lie among the package-level variables.
func IsVariable(addr, size uintptr) bool {
	for _, s := range sections[firstVariableSection:] {
		if s.holds(addr, size) {
			return true
		}
	}
	return false
}

// Offset turns an address inside the executable into a number that is the same in every process.
func Offset(addr uintptr) uint64 { return uint64(addr - uintptr(unsafe.Pointer(&text))) }

// Address is the inverse of Offset. The caller checks that the result lies where it should.
func Address(offset uint64) uintptr { return uintptr(unsafe.Pointer(&text)) + uintptr(offset) }

// Pointer returns addr as a pointer. The executable, or one of its variables, keeps it alive.
func Pointer(addr uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&addr)) }
