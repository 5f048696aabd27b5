package engine

import "encoding/binary"

// Where ranks have desks, a program may have an instruction for each of thousands of peers on each of
// thousands of ranks. It is then kept as bytes, some eight for an instruction: one for the
// opcode and these flags, and a varint for each number that the opcode uses.
const (
	reducesFlag = 1 << (iota + 5)
	peerFirstFlag
	streamFlag
	opcodeMask = reducesFlag - 1
)

// uses says which of the operands and the peer an instruction of a packed program has.
func (in *instruction) uses() (dst, a, b, peer bool) {
	local := in.op == opLocal
	return local || in.op == opTake, local || in.op == opOffer || in.reduces, local && in.reduces, in.op == opOffer || in.op == opTake
}

// pack appends in to a packed program.
func (in *instruction) pack(code []byte) []byte {
	flag := func(set bool, bit byte) byte {
		if set {
			return bit
		}
		return 0
	}
	put := func(used bool, n int) {
		if used {
			code = binary.AppendUvarint(code, uint64(n))
		}
	}
	code = append(code, byte(in.op)|flag(in.reduces, reducesFlag)|flag(in.peerFirst, peerFirstFlag)|flag(in.stream, streamFlag))
	dst, a, b, peer := in.uses()
	put(true, int(in.step))
	put(true, in.n)
	put(peer, int(in.peer))
	put(dst, in.dst.word())
	put(a, in.a.word())
	put(b, in.b.word())
	return code
}

// unpack makes in the instruction at a position of a packed program, and returns the next position.
func (in *instruction) unpack(code []byte, at int) int {
	head := code[at]
	at++
	get := func(used bool) int {
		if !used {
			return 0
		}
		n, width := binary.Uvarint(code[at:])
		at += width
		return int(n)
	}
	in.op, in.reduces, in.peerFirst, in.stream = opcode(head&opcodeMask), head&reducesFlag != 0, head&peerFirstFlag != 0, head&streamFlag != 0
	dst, a, b, peer := in.uses()
	in.step, in.n, in.peer = int32(get(true)), get(true), int32(get(peer))
	in.dst, in.a, in.b = operandOf(get(dst)), operandOf(get(a)), operandOf(get(b))
	return at
}

func (o operand) word() int { return o.offset<<2 | int(o.buffer) }

func operandOf(word int) operand { return operand{offset: word >> 2, buffer: uint8(word & 3)} }
