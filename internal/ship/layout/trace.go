package layout

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/flint/flint/internal/ship/image"
)

// A register is one of a processor's general registers, or noRegister.
type register uint8

const noRegister register = 32 // stands for any operand that is not followed

const wordSize = 8

// An op is an instruction, or part of one, reduced to its effect on addresses.
type op struct {
	kind     opKind
	dst, src register
	base     register
	offset   int64
	size     int64   // bytes stored
	address  uintptr // what is taken, called or jumped to
	pc       uintptr
}

type opKind uint8

const (
	opUnknown opKind = iota // may change anything
	opNothing               // changes no general register and no memory
	opAddress               // dst = address
	opAdd                   // dst = src + offset
	opLoad                  // dst = the word at base + offset
	opStore                 // the size bytes at base + offset = src
	opClobber               // dst = something else
	opCall                  // call address
	opBranch                // go to address, or carry on
	opJump                  // go to address
)

// A value is what the tracer knows about a register or a word of the stack.
type value struct {
	kind    valueKind
	address uintptr // the constant, or the type that was allocated
	offset  int64   // from the stack pointer
	origin  uintptr // the instruction that produced it
}

type valueKind uint8

const (
	unknown    valueKind = iota
	constant             // an address in the executable
	allocation           // the start of what an allocator returned
	stack                // an address in the current frame
)

// A site records where one instruction's code address was stored.
type site struct {
	at        uintptr
	allocated uintptr // the type of the allocation whose first word received it
	onStack   bool
	stray     bool // it was stored somewhere else
}

type registers [noRegister + 1]value

// A tracer follows values through one function. It forgets allocations wherever two paths may
// join, so that what it knows of them holds on every path. A code address is followed down each
// path in turn, because the compiler may take it in one block and store it in another.
type tracer struct {
	machine machine
	nameOf  func(pc uintptr) string
	ops     []op
	joins   map[uintptr]int // the first op at each address that is jumped to

	registers registers
	frame     map[int64]value
	filled    map[uintptr]bool // allocations that have received their code address
	sites     map[uintptr]site

	pending []path
	queued  map[path]bool
}

// A path starts at a join, with code addresses in some registers.
type path struct {
	start     int
	registers registers
}

// trace returns the sites of one function by the address of the instruction that begins each.
func trace(m machine, ops []op, nameOf func(pc uintptr) string) map[uintptr]site {
	t := tracer{
		machine: m, nameOf: nameOf, ops: ops, joins: findJoins(ops), queued: map[path]bool{},
		frame: map[int64]value{}, filled: map[uintptr]bool{}, sites: map[uintptr]site{},
	}
	t.pending = append(t.pending, path{})
	for _, start := range t.joins {
		t.pending = append(t.pending, path{start: start})
	}
	for len(t.pending) > 0 {
		next := t.pending[len(t.pending)-1]
		t.pending = t.pending[:len(t.pending)-1]
		t.follow(next)
	}
	return t.sites
}

func findJoins(ops []op) map[uintptr]int {
	joins := map[uintptr]int{}
	for _, o := range ops {
		if o.kind != opBranch && o.kind != opJump {
			continue
		}
		i, found := slices.BinarySearchFunc(ops, o.address, func(o op, pc uintptr) int { return cmp.Compare(o.pc, pc) })
		if found {
			joins[o.address] = i
		}
	}
	return joins
}

// follow runs a path as far as the next join.
func (t *tracer) follow(p path) {
	t.registers = p.registers
	clear(t.frame)
	clear(t.filled)
	for i := p.start; i < len(t.ops); i++ {
		o := t.ops[i]
		if start, ok := t.joins[o.pc]; ok && start == i && i != p.start {
			t.carryTo(o.pc)
			return
		}
		t.step(o)
	}
}

// carryTo queues a path from the join at pc if any register holds a code address.
func (t *tracer) carryTo(pc uintptr) {
	start, ok := t.joins[pc]
	p := path{start: start}
	for r, v := range t.registers {
		if v.isCode() {
			p.registers[r] = v
		}
	}
	if ok && p != (path{start: start}) && !t.queued[p] {
		t.queued[p] = true
		t.pending = append(t.pending, p)
	}
}

func (t *tracer) step(o op) {
	switch o.kind {
	case opNothing:
	case opUnknown:
		t.forget()
	case opBranch:
		t.carryTo(o.address)
	case opJump:
		t.carryTo(o.address)
		t.forget()
	case opAddress:
		t.set(o.dst, value{kind: constant, address: o.address, origin: o.pc})
	case opAdd:
		t.set(o.dst, t.get(o.src).plus(o.offset))
	case opClobber:
		t.set(o.dst, value{})
	case opLoad:
		var loaded value
		if from := t.get(o.base).plus(o.offset); from.kind == stack {
			loaded = t.frame[from.offset]
		}
		t.set(o.dst, loaded)
	case opStore:
		t.store(t.get(o.base).plus(o.offset), t.get(o.src), o.size)
	case opCall:
		t.call(o)
	}
}

func (v value) isCode() bool { return v.kind == constant && image.IsCode(v.address) }

func (v value) plus(offset int64) value {
	switch {
	case v.kind == stack:
		v.offset += offset
	case offset != 0:
		return value{}
	}
	return v
}

func (t *tracer) get(r register) value {
	if r == t.machine.stackPointer {
		return value{kind: stack}
	}
	return t.registers[r]
}

func (t *tracer) set(r register, v value) {
	switch r {
	case noRegister:
	case t.machine.stackPointer:
		t.forget()
	default:
		t.registers[r] = v
	}
}

func (t *tracer) forget() {
	clear(t.registers[:])
	clear(t.frame)
}

func (t *tracer) store(to, v value, size int64) {
	if v.isCode() {
		t.recordSite(to, v)
	}
	if to.kind != stack {
		return
	}
	maps.DeleteFunc(t.frame, func(at int64, _ value) bool {
		return at > to.offset-wordSize && at < to.offset+size
	})
	if v.kind != unknown {
		t.frame[to.offset] = v
	}
}

func (t *tracer) recordSite(to, code value) {
	s := t.sites[code.origin]
	switch {
	case to.kind == stack:
		s.onStack = true
	case to.kind == allocation && !t.filled[to.origin] && (s.allocated == 0 || s.allocated == to.address):
		s.allocated, t.filled[to.origin] = to.address, true
	default:
		s.stray = true
	}
	t.sites[code.origin] = s
}

// call follows the allocators, and the race detector's hooks, which come between an allocation
// and its first store. No register survives a call in Go.
func (t *tracer) call(o op) {
	var allocated value
	switch name := t.nameOf(o.address); {
	case name == "runtime.newobject":
		allocated = t.get(t.machine.arguments[0])
	case strings.HasPrefix(name, "runtime.mallocgc"):
		allocated = t.get(t.machine.arguments[1])
	case !strings.HasPrefix(name, "runtime.race"):
		clear(t.frame)
	}
	clear(t.registers[:])
	if allocated.kind == constant {
		t.set(t.machine.arguments[0], value{kind: allocation, address: allocated.address, origin: o.pc})
	}
}
