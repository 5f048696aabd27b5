package engine

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
)

// Target is what a program depends on besides its plan.
type Target struct {
	ElemBytes int
	Reduce    kernel.Func
	P2P       bool // use the network even where there is a ring
	// Direct is the bytes from which a message moves in one copy, and Mapped the
	// same for a message that the peer can address.
	Direct, Mapped int
	// Hinted, unless it is 0, is the bytes from which [Call.Lend] decides.
	Hinted int
	// Foreign says, for the input and the output, that the buffer is not in
	// Go's heap, and Shared that the node's other ranks map it.
	Foreign, Shared [2]bool
	Stream          bool // the output is too large to stay in the cache
}

type compiler struct {
	Target
	x       *Executor
	program *Program
	step    int32
	packed  numbers // of the latest instructions, where the program is packed
	// unsettled is what the pushes of earlier steps may still be reading. They
	// run on past their step, until something is about to overwrite it.
	unsettled form.Set
	// Scratch holds the plan's own, then what must last for the call, then what one step stages.
	lasting, staged, mostStaged int
}

// The fourth buffer of a call is the part of scratch that each step uses anew.
const stageBuffer = form.Places

// Compile translates a plan.
func (x *Executor) Compile(p *form.Plan, t Target) (*Program, error) {
	const stride = 256 << 10
	c := compiler{Target: t, x: x, lasting: roundUp(p.Tmp * t.ElemBytes)}
	c.program = &Program{reduce: t.Reduce, steps: len(p.Steps), stride: max(stride/t.ElemBytes, 1) * t.ElemBytes}
	operations := 0
	for _, ops := range p.Steps {
		operations += len(ops)
	}
	if x.desk == nil {
		c.program.code = make([]instruction, 0, operations)
	}
	for i, ops := range p.Steps {
		c.step, c.staged = int32(i), 0
		c.compileStep(ops)
	}
	c.program.stageAt, c.program.scratch = c.lasting, c.lasting+c.mostStaged
	if len(c.program.packed) > shm.MaxProgram {
		return nil, fmt.Errorf("a plan of %d operations is too long", operations)
	}
	c.program.packed = slices.Clone(c.program.packed) // programs are cached, so let go of the room to grow
	return c.program, nil
}

func roundUp(bytes int) int { return (bytes + 63) &^ 63 }

func (c *compiler) operand(r form.Ref) operand {
	if r.Len == 0 {
		return operand{Buffer: uint8(form.Tmp)}
	}
	return operand{Offset: r.Off * c.ElemBytes, Buffer: uint8(r.Place)}
}

func (c *compiler) stage(bytes int) operand {
	at := c.staged
	c.staged += roundUp(bytes)
	c.mostStaged = max(c.mostStaged, c.staged)
	return operand{Offset: at, Buffer: stageBuffer}
}

func (c *compiler) emit(in instruction) {
	in.step = c.step
	in.stream = c.Stream && !in.reduces && in.dst.Buffer == uint8(form.Out)
	if c.x.desk != nil {
		c.program.packed = in.pack(c.program.packed, &c.packed)
	} else {
		c.program.code = append(c.program.code, in)
	}
}

func (c *compiler) byRing(op form.Op) bool {
	return (op.Kind == form.Send || op.Receives()) && !c.P2P && c.x.mesh.Seated(op.Peer)
}

func (c *compiler) byNetwork(op form.Op) bool {
	return (op.Kind == form.Send || op.Receives()) && !c.byRing(op)
}

// A guarded push reads what its own step overwrites.
type guarded struct {
	source form.Ref
	push   *push
}

func (c *compiler) compileStep(ops []form.Op) {
	var written form.Set
	drain := false
	for _, op := range ops {
		written.Add(op.Dst)
		drain = drain || c.unsettled.Overlaps(op.Dst)
		c.count(op)
	}
	if drain {
		c.emit(instruction{op: opDrain})
		c.unsettled = form.Set{}
	}
	if c.x.desk != nil {
		c.compileAtDesk(ops, &written)
		return
	}
	sends := slices.DeleteFunc(slices.Clone(ops), func(op form.Op) bool { return op.Kind != form.Send || !c.byRing(op) })
	hazards := c.compilePushes(sends, &written)
	net := c.compileMessages(ops, &written)
	for i, op := range ops {
		if op.Kind == form.Send {
			continue
		}
		in := c.newLocal(op)
		for _, h := range hazards {
			if h.source.Overlaps(op.Dst) {
				in.guards = append(in.guards, h.push)
			}
		}
		switch {
		case c.byRing(op):
			c.compilePull(in, op.Peer)
		case c.byNetwork(op):
			net.await(c, i)
			c.finishReceive(in, net.place(i))
		default:
			c.emit(in)
		}
	}
	net.finish(c)
	for _, op := range sends {
		c.unsettled.Add(op.A)
	}
}

// newLocal returns what an operation other than a send does within the rank.
func (c *compiler) newLocal(op form.Op) instruction {
	return instruction{
		op: opLocal, n: op.Len() * c.ElemBytes, reduces: op.Reduces(), peerFirst: op.PeerFirst,
		dst: c.operand(op.Dst), a: c.operand(op.A), b: c.operand(op.B),
	}
}

// setAside returns scratch that lasts for the call.
func (c *compiler) setAside(bytes int) operand {
	at := c.lasting
	c.lasting += bytes
	return operand{Offset: at, Buffer: uint8(form.Tmp)}
}

// compileAtDesk is the rest of a step for a rank that has a desk.
func (c *compiler) compileAtDesk(ops []form.Op, written *form.Set) {
	for _, op := range ops {
		if op.Kind != form.Send {
			continue
		}
		in := instruction{op: opOffer, peer: int32(op.Peer), n: op.Len() * c.ElemBytes, a: c.operand(op.A)}
		if written.Overlaps(op.A) {
			// The peer gets a copy, since it may be waiting to overwrite its own offer. Whole elements keep the next copy aligned.
			aside := c.setAside(in.n)
			c.emit(instruction{op: opLocal, n: in.n, dst: aside, a: in.a})
			in.a = aside
		} else {
			c.unsettled.Add(op.A)
		}
		c.emit(in)
	}
	for _, op := range ops {
		if op.Kind == form.Send {
			continue
		}
		in := c.newLocal(op)
		if op.Receives() {
			in.op, in.peer = opTake, int32(op.Peer)
		}
		c.emit(in)
	}
}

func (c *compiler) count(op form.Op) {
	t, bytes := &c.program.Traffic, int64(op.Len())*int64(c.ElemBytes)
	if op.Kind == form.Send {
		t.MessagesSent, t.BytesSent = t.MessagesSent+1, t.BytesSent+bytes
	} else if op.Receives() {
		t.MessagesReceived, t.BytesReceived = t.MessagesReceived+1, t.BytesReceived+bytes
	}
}

// worthPinning is the length from which one copy and some bookkeeping beat several copies.
const worthPinning = 1 << 10

// compilePushes starts a step's sends through rings, and returns those whose source the step overwrites.
func (c *compiler) compilePushes(sends []form.Op, written *form.Set) (hazards []guarded) {
	pinned := false
	for i, op := range sends {
		overwritten := written.Overlaps(op.A)
		in := c.newPush(op, overwritten)
		if i == 0 || sends[i-1].A != op.A {
			repeated := i+1 < len(sends) && sends[i+1].A == op.A
			copied := in.lend == lendNot || in.lend == lendIfHinted
			if pinned = repeated && copied && in.n >= worthPinning && in.n <= c.x.bulletin.Sheet(); pinned {
				c.emit(instruction{op: opPin, n: in.n, a: in.a})
			}
		}
		in.pinned = pinned
		if c.emit(in); overwritten {
			hazards = append(hazards, guarded{op.A, in.push})
		}
	}
	return hazards
}

func (c *compiler) newPush(op form.Op, overwritten bool) instruction {
	m := c.x.mesh
	in := instruction{op: opPush, n: op.Len() * c.ElemBytes, a: c.operand(op.A), link: c.x.link(op.Peer)}
	in.push = &push{link: in.link, step: c.step}
	switch {
	case overwritten:
		// It cannot be lent: the peer may be waiting to overwrite its own loan.
		in.push.spill = c.setAside(roundUp(in.n))
	case in.n <= shm.Inline:
	case op.A.Place != form.Tmp && c.Shared[op.A.Place] && in.n >= c.Mapped:
		in.lend = lendRegion
	case in.n >= c.Direct && (m.InProcess || m.Readable):
		in.lend = lendAddress
	case c.Hinted > 0 && in.n >= c.Hinted:
		in.lend = lendIfHinted
	}
	return in
}

func (c *compiler) compilePull(in instruction, peer int) {
	// Pieces are powers of two from 64 bytes up, and would cut other elements in two.
	if in.reduces && in.n > shm.Inline && 64%c.ElemBytes != 0 {
		whole := c.stage(in.n)
		c.emit(instruction{op: opPull, n: in.n, dst: whole, link: c.x.link(peer)})
		c.finishReceive(in, whole)
		return
	}
	in.op, in.link = opPull, c.x.link(peer)
	c.emit(in)
}

// finishReceive completes a receive whose message has arrived somewhere.
func (c *compiler) finishReceive(in instruction, message operand) {
	switch {
	case !in.reduces && (message == in.dst || in.n == 0):
		return
	case !in.reduces:
		in.a = message
	case in.peerFirst:
		in.a, in.b = message, in.a
	default:
		in.b = message
	}
	c.emit(in)
}
