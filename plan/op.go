package plan

import "github.com/tutti-hpc/tutti/internal/plan/form"

// Op is one operation, for [Group.Step]. The destination of an operation may be
// the same range as an operand, but may not overlap it in part. The zero Op does nothing.
type Op form.Draft

func data(op form.Op) Op { return Op(form.NewDraft(op, false)) }

// Send sends src to peer.
func Send(peer int, src Range) Op {
	return data(form.Op{Kind: form.Send, Peer: peer, A: src.ref()})
}

// Recv receives dst from peer.
func Recv(peer int, dst Range) Op {
	return data(form.Op{Kind: form.Recv, Peer: peer, Dst: dst.ref()})
}

// RecvReduce receives a message from peer, combines it with own and stores the
// result in dst. The operand of the lower rank of the two is the left one,
// unless [Op.PeerFirst] or [Op.PeerLast] says otherwise.
func RecvReduce(peer int, dst, own Range) Op {
	return data(form.Op{Kind: form.RecvReduce, Peer: peer, Dst: dst.ref(), A: own.ref()})
}

// PeerFirst makes a [RecvReduce] compute message ∘ own.
func (op Op) PeerFirst() Op { return Op(form.Draft(op).Order(true)) }

// PeerLast makes a [RecvReduce] compute own ∘ message.
func (op Op) PeerLast() Op { return Op(form.Draft(op).Order(false)) }

// Copy copies src to dst.
func Copy(dst, src Range) Op {
	return data(form.Op{Kind: form.Copy, Dst: dst.ref(), A: src.ref()})
}

// Reduce stores left ∘ right in dst, element by element.
func Reduce(dst, left, right Range) Op {
	return data(form.Op{Kind: form.Reduce, Dst: dst.ref(), A: left.ref(), B: right.ref()})
}

// Signal sends peer a message with no data, which it takes with [Await].
func Signal(peer int) Op { return Op(form.NewDraft(form.Op{Kind: form.Send, Peer: peer}, true)) }

// Await waits for a [Signal] from peer.
func Await(peer int) Op { return Op(form.NewDraft(form.Op{Kind: form.Recv, Peer: peer}, true)) }
