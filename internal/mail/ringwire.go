package mail

import (
	"cmp"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
)

// lendShared is the length from which a slice from Alloc is read where it lies.
const lendShared = 16 << 10

// A ringWire leads to a peer on the same node.
type ringWire struct {
	mesh     *mesh.Mesh
	peer     int
	direct   int
	in       shm.Reader
	out      shm.Writer
	outgoing shm.Outgoing
	sending  bool
	received int // bytes of the arriving message
}

func newRingWire(m *mesh.Mesh, peer, direct int) *ringWire {
	own, other := m.Seat(m.Rank), m.Seat(peer)
	w := &ringWire{mesh: m, peer: peer, direct: direct, in: m.Board.Reader(shm.Mail, other, own), out: m.Board.Writer(shm.Mail, own, other)}
	if m.Board.Desk(own) != nil {
		// The sender of what does not fit must wait anyway, and among so many ranks each piece waits long for a core.
		w.direct = min(direct, int(w.out.Data)+1)
	}
	return w
}

func (w *ringWire) push(r *Request) (moved, written bool, err error) {
	if !w.sending {
		w.outgoing.Begin(r.envelope().label(), r.Data, r.Bytes)
		if r.Bytes >= min(w.direct, lendShared) && r.Bytes > shm.Inline {
			if region := w.mesh.Region(r.Data, r.Bytes); w.mesh.Shares(region) {
				w.outgoing.Lend(region.Loan(r.Data))
			} else if r.Bytes >= w.direct && (w.mesh.InProcess || w.mesh.Readable) {
				w.outgoing.Lend(shm.Loan{Offset: uintptr(r.Data)})
			}
		}
	}
	moved = w.out.Advance(&w.outgoing)
	w.sending = !w.outgoing.Finished()
	return moved, !w.sending, nil
}

func (w *ringWire) press(number uint64) error {
	w.out.Press(number)
	return nil
}

func (w *ringWire) released() uint64 { return w.out.Allowed() }

func (w *ringWire) hold(allowed uint64) error {
	w.in.Allow(allowed)
	return nil
}

func (w *ringWire) revoke() { w.mesh.Revoke(&w.out) }

func (w *ringWire) peek(number uint64) (envelope, bool) {
	if !w.in.Ready() {
		return envelope{}, false
	}
	bytes, label := w.in.Envelope()
	return labelled(label, bytes, (w.in.Lent() || bytes > int(w.in.Data)) && w.in.Pressed() != number), true
}

func (w *ringWire) pull(r *Request) (moved, done bool, err error) {
	if !w.in.Ready() {
		return false, false, nil
	}
	if r.Bytes <= shm.Inline {
		copy(r.Memory(), unsafe.Slice((*byte)(w.in.Payload()), r.Bytes))
		w.in.Release()
		return true, true, nil
	}
	// One piece at a time, so that a send in the other direction keeps pace.
	lent, piece := w.in.Lent(), w.in.Piece(r.Bytes)
	if lent {
		piece = 4 << 20
	}
	dst, n := unsafe.Add(r.Data, w.received), min(piece, r.Bytes-w.received)
	if !lent {
		kernel.Copy(dst, w.in.NextPiece(n), n)
		w.in.Release()
	} else if err := w.borrow(dst, n, r.Bytes); err != nil {
		return true, false, err
	}
	if w.received += n; w.received < r.Bytes {
		return true, false, nil
	}
	if w.received = 0; lent {
		w.in.Release()
	}
	return true, true, nil
}

// borrow copies the next n bytes of a lent message.
func (w *ringWire) borrow(dst unsafe.Pointer, n, total int) (err error) {
	if err := w.mesh.Claim(&w.in); err != nil {
		return err
	}
	if src := w.mesh.Borrow(w.peer, &w.in, total); src != nil {
		kernel.Copy(dst, unsafe.Add(src, w.received), n)
	} else {
		err = w.mesh.Fetch(dst, w.peer, &w.in, w.received, n)
	}
	return cmp.Or(w.mesh.Unclaim(&w.in), err)
}
