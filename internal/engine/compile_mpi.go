package engine

import (
	"slices"

	"github.com/tutti-hpc/tutti/internal/network"
	"github.com/tutti-hpc/tutti/internal/plan/form"
)

// CopiedAnyway is a length up to which a message is copied, wherever it lies.
const CopiedAnyway = 256

// A netStep is the MPI messages of one step.
type netStep struct {
	batch    *network.Batch
	bytes    int
	arrivals []arrival // by operation
	// piecemeal says that the step also receives from rings. To wait for the whole
	// batch first could then deadlock, so each receive is awaited in its turn.
	piecemeal bool
}

// An arrival is where a message lands, and its number in the batch.
type arrival struct {
	at      operand
	message int
}

// compileMessages emits the start of a step's MPI messages.
func (c *compiler) compileMessages(ops []form.Op, written *form.Set) (net netStep) {
	if !slices.ContainsFunc(ops, c.byMPI) {
		return net
	}
	net.batch = c.x.mesh.Line.NewBatch(network.Layout{
		Stage: func(bytes int) network.Place { return c.stage(bytes).place() }, Direct: c.Direct, Eager: c.Eager,
	})
	net.arrivals = make([]arrival, len(ops))
	net.piecemeal = slices.ContainsFunc(ops, func(op form.Op) bool { return op.Receives() && c.byRing(op) })
	// As a rule the sends go first. But long messages start sooner if each peer has its go-ahead before their heads.
	if slices.ContainsFunc(ops, func(op form.Op) bool {
		return op.Kind == form.Send && c.byMPI(op) && !net.batch.Copies(c.x.mesh.Reach(op.Peer), op.Len()*c.ElemBytes)
	}) {
		net.addReceives(c, ops)
		net.addSends(c, ops, written)
	} else {
		net.addSends(c, ops, written)
		net.addReceives(c, ops)
	}
	net.batch.Seal()
	if net.piecemeal {
		net.emit(c, opPost, network.All)
	} else {
		net.emit(c, opExchange, network.All)
	}
	return net
}

func (net *netStep) addSends(c *compiler, ops []form.Op, written *form.Set) {
	for _, op := range ops {
		if op.Kind != form.Send || !c.byMPI(op) {
			continue
		}
		peer, from, n := c.x.mesh.Reach(op.Peer), c.operand(op.A), op.Len()*c.ElemBytes
		if net.piecemeal && written.Overlaps(op.A) && !net.batch.Copies(peer, n) {
			staged := c.stage(n)
			c.emit(instruction{op: opLocal, n: n, dst: staged, a: from})
			from = staged
		}
		net.add(c, peer, true, from, n)
	}
}

func (net *netStep) addReceives(c *compiler, ops []form.Op) {
	var used form.Set // what a message must not land on yet
	for _, op := range ops {
		if op.Kind == form.Send {
			used.Add(op.A)
		}
	}
	for i, op := range ops {
		used.Add(op.A)
		used.Add(op.B)
		if op.Receives() && c.byMPI(op) {
			peer, at, n := c.x.mesh.Reach(op.Peer), c.operand(op.Dst), op.Len()*c.ElemBytes
			if used.Overlaps(op.Dst) && !net.batch.Lands(peer, n) {
				at = c.stage(n)
			}
			net.arrivals[i] = net.add(c, peer, false, at, n)
		}
		used.Add(op.Dst)
	}
}

func (o operand) place() network.Place { return network.Place{Offset: o.offset, Buffer: o.buffer} }

func (net *netStep) add(c *compiler, peer *network.Peer, send bool, at operand, bytes int) arrival {
	memory := network.Heap
	if at.buffer >= uint8(form.Tmp) {
		memory = network.Scratch
	} else if c.Foreign[at.buffer] {
		memory = network.Foreign
	}
	net.bytes += bytes
	message, landing := net.batch.Add(peer, send, at.place(), bytes, memory)
	return arrival{operand{landing.Offset, landing.Buffer}, message}
}

func (net *netStep) emit(c *compiler, op opcode, message int) {
	c.emit(instruction{op: op, n: net.bytes, batch: net.batch, message: int32(message)})
}

func (net *netStep) await(c *compiler, op int) {
	if net.piecemeal {
		net.emit(c, opAwait, net.arrivals[op].message)
	}
}

func (net *netStep) finish(c *compiler) {
	if net.piecemeal {
		net.emit(c, opAwait, network.All)
	}
}
