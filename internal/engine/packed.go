package engine

import "encoding/binary"

// Where ranks have desks, a program may have an instruction for each of thousands of peers on each of
// thousands of ranks. It is then kept as bytes, some seven for an instruction: one for the
// opcode and these flags, and a varint for each number that the opcode uses.
const (
	reducesFlag = 1 << (iota + 5)
	peerFirstFlag
	opcodeMask = reducesFlag - 1
)

// numbers are those of an instruction: its step, length, peer, dst, a and b. A packed instruction has the differences
// from the ones before it, but for an offer, which a peer must be able to read on its own.
type numbers [6]int

// uses says which numbers an instruction has.
func (in *instruction) uses() [len(numbers{})]bool {
	local, offer, take := in.op == opLocal, in.op == opOffer, in.op == opTake
	return [...]bool{true, true, offer || take, local || take, local || offer || in.reduces, local && in.reduces}
}

// pack appends in to a packed program. It updates before, which is zero at the program's start.
func (in *instruction) pack(code []byte, before *numbers) []byte {
	flag := func(set bool, bit byte) byte {
		if set {
			return bit
		}
		return 0
	}
	code = append(code, byte(in.op)|flag(in.reduces, reducesFlag)|flag(in.peerFirst, peerFirstFlag))
	if in.op == opOffer {
		before = new(numbers)
	}
	own := numbers{int(in.step), in.n, int(in.peer), wordOf(in.dst), wordOf(in.a), wordOf(in.b)}
	for i, used := range in.uses() {
		if used {
			code, before[i] = binary.AppendVarint(code, int64(own[i]-before[i])), own[i]
		}
	}
	return code
}

// unpack makes in the instruction at a position of a packed program, and returns the next position.
// before is as in pack, and may be nil for an offer.
func (in *instruction) unpack(code []byte, at int, before *numbers) int {
	head := code[at]
	at++
	in.op, in.reduces, in.peerFirst = opcode(head&opcodeMask), head&reducesFlag != 0, head&peerFirstFlag != 0
	if in.op == opOffer {
		before = new(numbers)
	}
	var own numbers
	for i, used := range in.uses() {
		if used {
			change, width := binary.Varint(code[at:])
			before[i] += int(change)
			own[i], at = before[i], at+width
		}
	}
	in.step, in.n, in.peer = int32(own[0]), own[1], int32(own[2])
	in.dst, in.a, in.b = operandOf(own[3]), operandOf(own[4]), operandOf(own[5])
	return at
}

func wordOf(o operand) int { return o.Offset<<2 | int(o.Buffer) }

func operandOf(word int) operand { return operand{Offset: word >> 2, Buffer: uint8(word & 3)} }
