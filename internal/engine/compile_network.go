package engine

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/transport"
)

// CopiedAnyway is a length up to which a message is copied, wherever it lies.
const CopiedAnyway = 256

// A batch is the messages of one step that go through the network.
type batch struct {
	transport.Batch
	messages []transport.Message
}

// A netStep is a batch while its step is compiled.
type netStep struct {
	batch   *batch
	bytes   int
	numbers []int // in the batch, by operation
	// piecemeal says that the step also receives from rings. To wait for the whole
	// batch first could then deadlock, so each receive is awaited in its turn.
	piecemeal bool
}

// compileMessages emits the start of a step's messages through the network.
func (c *compiler) compileMessages(ops []form.Op, written *form.Set) (net netStep) {
	if !slices.ContainsFunc(ops, c.byNetwork) {
		return net
	}
	net.batch, net.numbers = new(batch), make([]int, len(ops))
	net.piecemeal = slices.ContainsFunc(ops, func(op form.Op) bool { return op.Receives() && c.byRing(op) })
	var used form.Set // what a message must not land on yet
	for _, op := range ops {
		if op.Kind == form.Send {
			used.Add(op.A)
		}
	}
	for i, op := range ops {
		used.Add(op.A)
		used.Add(op.B)
		switch {
		case !c.byNetwork(op):
		case op.Kind == form.Send:
			net.add(c, i, op, op.A, net.piecemeal && written.Overlaps(op.A))
		default:
			net.add(c, i, op, op.Dst, used.Overlaps(op.Dst))
		}
		used.Add(op.Dst)
	}
	net.batch.Batch = c.x.mesh.Net.Lay(net.batch.messages, transport.Layout{Stage: c.stage, Direct: c.Direct})
	for i, op := range ops {
		if op.Kind == form.Send && c.byNetwork(op) && net.place(i) != c.operand(op.A) {
			c.emit(instruction{op: opLocal, n: op.Len() * c.ElemBytes, dst: net.place(i), a: c.operand(op.A)})
		}
	}
	if net.piecemeal {
		net.emit(c, opPost, transport.All)
	} else {
		net.emit(c, opExchange, transport.All)
	}
	return net
}

func (net *netStep) add(c *compiler, i int, op form.Op, data form.Ref, contested bool) {
	m := transport.Message{Peer: op.Peer, Send: op.Kind == form.Send, Bytes: op.Len() * c.ElemBytes, At: c.operand(data), Contested: contested}
	if m.At.Buffer >= uint8(form.Tmp) {
		m.Memory = transport.Scratch
	} else if c.Foreign[m.At.Buffer] {
		m.Memory = transport.Foreign
	}
	net.numbers[i], net.batch.messages = len(net.batch.messages), append(net.batch.messages, m)
	net.bytes += m.Bytes
}

// place returns where the network takes the message of an operation from, or leaves it.
func (net *netStep) place(op int) operand { return net.batch.messages[net.numbers[op]].At }

func (net *netStep) emit(c *compiler, op opcode, message int) {
	c.emit(instruction{op: op, n: net.bytes, batch: net.batch, message: int32(message)})
}

func (net *netStep) await(c *compiler, op int) {
	if net.piecemeal {
		net.emit(c, opAwait, net.numbers[op])
	}
}

func (net *netStep) finish(c *compiler) {
	if net.piecemeal {
		net.emit(c, opAwait, transport.All)
	}
}
