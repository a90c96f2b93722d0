package layout

import (
	"encoding/binary"
	"math/bits"

	"golang.org/x/arch/x86/x86asm"
)

func x86() machine {
	return machine{
		references:   x86References,
		decode:       x86Decode,
		stackPointer: x86Register(x86asm.RSP),
		arguments:    [2]register{x86Register(x86asm.RAX), x86Register(x86asm.RBX)},
	}
}

// x86References looks for LEAQ target(RIP), reg, which is a REX.W prefix, the opcode 8D, a byte
// 00rrr101 and a 32-bit distance. It tests eight positions at a time for the middle two bytes.
func x86References(code []byte, base uintptr) []reference {
	const (
		eachByte = 0x0101010101010101
		length   = 7
	)
	var refs []reference
	check := func(at int) {
		if at+length > len(code) || code[at]&0xf8 != 0x48 || code[at+1] != 0x8d || code[at+2]&0xc7 != 0x05 {
			return
		}
		target := at + length + int(int32(binary.LittleEndian.Uint32(code[at+3:])))
		if uint(target) < uint(len(code)) {
			refs = append(refs, reference{at: base + uintptr(at), target: base + uintptr(target)})
		}
	}
	at := 0
	for ; at+10 <= len(code); at += 8 {
		window := code[at : at+10]
		opcodes, operands := binary.LittleEndian.Uint64(window[1:]), binary.LittleEndian.Uint64(window[2:])
		differs := (opcodes ^ 0x8d*eachByte) | (operands&(0xc7*eachByte) ^ 0x05*eachByte)
		for zeros := (differs - eachByte) &^ differs & (0x80 * eachByte); zeros != 0; zeros &= zeros - 1 {
			check(at + bits.TrailingZeros64(zeros)/8)
		}
	}
	for ; at < len(code); at++ {
		check(at)
	}
	return refs
}

func x86Decode(code []byte, entry uintptr) ([]op, error) {
	ops := make([]op, 0, len(code)/4)
	for at := 0; at < len(code); {
		inst, err := x86asm.Decode(code[at:], 64)
		if err != nil {
			return nil, err
		}
		o := x86Op(&inst, entry+uintptr(at+inst.Len))
		o.pc = entry + uintptr(at)
		ops = append(ops, o)
		at += inst.Len
	}
	return ops, nil
}

// x86Op reduces one instruction. Distances count from next, the following instruction.
func x86Op(inst *x86asm.Inst, next uintptr) op {
	if distance, ok := inst.Args[0].(x86asm.Rel); ok {
		return x86Transfer(inst.Op, next+uintptr(distance))
	}
	switch inst.Op {
	case x86asm.NOP, x86asm.TEST, x86asm.CMP, x86asm.BT, x86asm.UCOMISD, x86asm.UCOMISS:
		return op{kind: opNothing}
	case x86asm.LEA:
		dst, from := x86Register(inst.Args[0]), inst.Args[1].(x86asm.Mem)
		if dst != noRegister && from.Base == x86asm.RIP {
			return op{kind: opAddress, dst: dst, address: next + uintptr(int32(from.Disp))}
		}
		if base, offset := x86Memory(from); dst != noRegister {
			return op{kind: opAdd, dst: dst, src: base, offset: offset}
		}
		return x86Overwrite(inst)
	case x86asm.MOV:
		return x86Move(inst)
	case x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.MOVUPS, x86asm.MOVSD_XMM, x86asm.MOVSS,
		x86asm.MOVQ, x86asm.XORPS, x86asm.XOR, x86asm.AND, x86asm.OR, x86asm.ADD, x86asm.SUB,
		x86asm.INC, x86asm.DEC, x86asm.NEG, x86asm.NOT, x86asm.SHL, x86asm.SHR, x86asm.SAR,
		x86asm.CMOVE, x86asm.CMOVNE, x86asm.SETE, x86asm.SETNE:
		return x86Overwrite(inst)
	default:
		return op{kind: opUnknown}
	}
}

func x86Transfer(mnemonic x86asm.Op, target uintptr) op {
	switch mnemonic {
	case x86asm.CALL:
		return op{kind: opCall, address: target}
	case x86asm.JMP:
		return op{kind: opJump, address: target}
	default:
		return op{kind: opBranch, address: target}
	}
}

func x86Move(inst *x86asm.Inst) op {
	dst, src := x86Register(inst.Args[0]), x86Register(inst.Args[1])
	if to, ok := inst.Args[0].(x86asm.Mem); ok && src != noRegister {
		base, offset := x86Memory(to)
		return op{kind: opStore, base: base, offset: offset, src: src, size: wordSize}
	}
	if dst == noRegister {
		return x86Overwrite(inst)
	}
	if from, ok := inst.Args[1].(x86asm.Mem); ok {
		base, offset := x86Memory(from)
		return op{kind: opLoad, dst: dst, base: base, offset: offset}
	}
	return op{kind: opAdd, dst: dst, src: src}
}

// x86Overwrite reduces an instruction that changes its first operand and nothing else.
func x86Overwrite(inst *x86asm.Inst) op {
	if to, ok := inst.Args[0].(x86asm.Mem); ok {
		base, offset := x86Memory(to)
		return op{kind: opStore, base: base, offset: offset, src: noRegister, size: int64(inst.MemBytes)}
	}
	switch r, _ := inst.Args[0].(x86asm.Reg); {
	case r >= x86asm.X0 && r <= x86asm.X15:
		return op{kind: opNothing}
	case r >= x86asm.RAX && r <= x86asm.R15:
		return op{kind: opClobber, dst: register(r - x86asm.RAX)}
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return op{kind: opClobber, dst: register(r - x86asm.EAX)}
	default:
		return op{kind: opUnknown}
	}
}

// x86Register numbers the 64-bit general registers. Any other operand is noRegister.
func x86Register(arg x86asm.Arg) register {
	if r, ok := arg.(x86asm.Reg); ok && r >= x86asm.RAX && r <= x86asm.R15 {
		return register(r - x86asm.RAX)
	}
	return noRegister
}

func x86Memory(m x86asm.Mem) (base register, offset int64) {
	if m.Index != 0 || m.Segment != 0 {
		return noRegister, 0
	}
	return x86Register(m.Base), int64(int32(m.Disp))
}
