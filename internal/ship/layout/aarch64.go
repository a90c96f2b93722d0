package layout

import "encoding/binary"

// Every instruction is one 32-bit word, and the few forms that matter are decoded by their
// masks: x/arch's decoder keeps immediate operands private. Register 31 is the stack pointer as
// a base or in ADD and SUB of an immediate, and zero elsewhere.
type instruction uint32

const (
	instructionSize          = 4
	register31      register = 31
)

func aarch64() machine {
	return machine{references: aarch64References, decode: aarch64Decode, stackPointer: register31, arguments: [2]register{0, 1}}
}

func aarch64References(code []byte, base uintptr) []reference {
	var refs []reference
	for at := 0; at+2*instructionSize <= len(code); at += instructionSize {
		if code[at+3]&0x9f != 0x90 {
			continue
		}
		pc := base + uintptr(at)
		if o, ok := addressPair(code[at:], pc); ok && o.address-base < uintptr(len(code)) {
			refs = append(refs, reference{at: pc, target: o.address})
		}
	}
	return refs
}

// addressPair decodes ADRP followed by ADD, which is how code takes an address.
func addressPair(code []byte, pc uintptr) (op, bool) {
	if len(code) < 2*instructionSize {
		return op{}, false
	}
	adrp, add := instruction(binary.LittleEndian.Uint32(code)), instruction(binary.LittleEndian.Uint32(code[instructionSize:]))
	if !adrp.is(0x9f000000, 0x90000000) || !add.is(0xffc00000, 0x91000000) || add.register(5) != adrp.register(0) || add.register(0) != adrp.register(0) {
		return op{}, false
	}
	pages := adrp.signed(5, 19)<<2 | adrp.field(29, 2)
	return op{kind: opAddress, dst: add.register(0), address: pc&^0xfff + uintptr(pages<<12+add.field(10, 12)), pc: pc}, true
}

func aarch64Decode(code []byte, entry uintptr) ([]op, error) {
	ops := make([]op, 0, len(code)/instructionSize)
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		pc := entry + uintptr(at)
		if o, ok := addressPair(code[at:], pc); ok {
			ops = append(ops, o)
			at += instructionSize
			continue
		}
		first := len(ops)
		ops = instruction(binary.LittleEndian.Uint32(code[at:])).appendOps(ops, pc)
		for i := first; i < len(ops); i++ {
			ops[i].pc = pc
		}
	}
	return ops, nil
}

func (in instruction) is(mask, pattern uint32) bool { return uint32(in)&mask == pattern }

func (in instruction) field(low, width int) int64 { return int64(in>>low) & (1<<width - 1) }

func (in instruction) signed(low, width int) int64 {
	return in.field(low, width) << (64 - width) >> (64 - width)
}

func (in instruction) register(low int) register { return register(in.field(low, 5)) }

// operand is register where 31 means zero.
func (in instruction) operand(low int) register {
	if r := in.register(low); r != register31 {
		return r
	}
	return noRegister
}

func (in instruction) appendOps(ops []op, pc uintptr) []op {
	switch {
	case in.is(0x1c000000, 0x14000000):
		return append(ops, in.control(pc))
	case in.is(0x3b800000, 0x29000000): // LDP, STP at an offset
		return in.appendPair(ops)
	case in.is(0x3b000000, 0x39000000): // LDR, STR at a scaled offset
		return append(ops, in.single(in.field(10, 12)*in.accessSize()))
	case in.is(0x3b200c00, 0x38000000): // LDUR, STUR
		return append(ops, in.single(in.signed(12, 9)))
	default:
		return append(ops, in.arithmetic())
	}
}

func (in instruction) control(pc uintptr) op {
	target := func(low, width int) uintptr { return pc + uintptr(in.signed(low, width)*instructionSize) }
	switch {
	case in.is(0xfc000000, 0x94000000): // BL
		return op{kind: opCall, address: target(0, 26)}
	case in.is(0xfc000000, 0x14000000): // B
		return op{kind: opJump, address: target(0, 26)}
	case in.is(0xff000000, 0x54000000), in.is(0x7e000000, 0x34000000): // B.cond, CBZ, CBNZ
		return op{kind: opBranch, address: target(5, 19)}
	case in.is(0x7e000000, 0x36000000): // TBZ, TBNZ
		return op{kind: opBranch, address: target(5, 14)}
	case in == 0xd503201f: // NOP
		return op{kind: opNothing}
	default:
		return op{kind: opUnknown}
	}
}

func (in instruction) arithmetic() op {
	switch {
	case in.is(0xbf800000, 0x91000000): // ADD, SUB of an immediate
		offset := in.field(10, 12) << (12 * in.field(22, 1))
		if in.field(30, 1) == 1 {
			offset = -offset
		}
		return op{kind: opAdd, dst: in.register(0), src: in.register(5), offset: offset}
	case in.is(0xffe0ffe0, 0xaa0003e0): // MOV between registers
		return op{kind: opAdd, dst: in.operand(0), src: in.operand(16)}
	case in.is(0x3fe00000, 0x0b200000): // ADD, SUB of an extended register, which may set the stack pointer
		return op{kind: opClobber, dst: in.register(0)}
	case in.is(0x1c000000, 0x10000000), in.is(0x0e000000, 0x0a000000): // other integer arithmetic
		return op{kind: opClobber, dst: in.operand(0)}
	case in.is(0x5f20fc00, 0x1e200000) && in.field(17, 2) != 1 && in.field(16, 3) != 7, // float to integer
		in.is(0xbfe0ec00, 0x0e002c00): // SMOV, UMOV
		return op{kind: opClobber, dst: in.operand(0)}
	case in.is(0x5f200000, 0x1e200000), in.is(0x5f000000, 0x1f000000): // other floating point
		return op{kind: opNothing}
	default:
		return op{kind: opUnknown}
	}
}

func (in instruction) usesVectorRegisters() bool { return in.field(26, 1) == 1 }

func (in instruction) accessSize() int64 {
	if in.usesVectorRegisters() && in.field(23, 1) == 1 {
		return 16
	}
	return 1 << in.field(30, 2)
}

func (in instruction) single(offset int64) op {
	loads := in.field(22, 1) == 1 || !in.usesVectorRegisters() && in.field(23, 1) == 1
	return in.access(loads, in.operand(0), offset, in.accessSize())
}

func (in instruction) appendPair(ops []op) []op {
	size := int64(4) << in.field(31, 1)
	if in.usesVectorRegisters() {
		size = 4 << in.field(30, 2)
	}
	loads, offset := in.field(22, 1) == 1, in.signed(15, 7)*size
	first, second := in.access(loads, in.operand(0), offset, size), in.access(loads, in.operand(10), offset+size, size)
	if loads && in.register(0) == in.register(5) { // both halves use the base's old value
		return append(ops, second, first)
	}
	return append(ops, first, second)
}

func (in instruction) access(loads bool, r register, offset, size int64) op {
	if in.usesVectorRegisters() {
		r = noRegister
	}
	switch {
	case loads && size == wordSize:
		return op{kind: opLoad, dst: r, base: in.register(5), offset: offset}
	case loads:
		return op{kind: opClobber, dst: r}
	case size != wordSize:
		r = noRegister
	}
	return op{kind: opStore, src: r, base: in.register(5), offset: offset, size: size}
}
