package fakenet

import (
	"bytes"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/transport"
)

// window is how many of the user's messages may be on their way from one rank to another.
const window = 4

// A pipe is the user's messages from one rank to another.
type pipe struct {
	queue            []*letter
	lent             *letter // the sender waits for it to be taken
	written, pressed uint64
	withheld         uint64 // how far the limit of Hold is below Unheld
	known            bool   // the receiver has been told of the sender
}

type letter struct {
	transport.Mail
	delay int
	taken bool
}

type wire struct {
	*rank
	peer    int
	in, out *pipe
}

func (r *rank) Wire(peer int) transport.Wire {
	return &wire{rank: r, peer: peer, in: &r.links[peer].pipe, out: &r.ranks[peer].links[r.id].pipe}
}

func (r *rank) Poll(int) (found bool, err error) {
	defer r.lock()()
	for from := range r.links {
		p := &r.links[from].pipe
		if len(p.queue) == 0 {
			continue
		}
		if p.queue[0].delay--; p.queue[0].delay < 0 && !p.known {
			p.known, r.callers = true, append(r.callers, from)
		}
		found = found || p.queue[0].delay == -1
	}
	return found, nil
}

func (r *rank) Callers() (callers []int) {
	defer r.lock()()
	callers, r.callers = r.callers, nil
	return callers
}

func (w *wire) Push(m transport.Mail) (moved, written bool, err error) {
	defer w.lock()()
	switch p := w.out; {
	case p.lent != nil && p.lent.taken:
		p.lent = nil
	case p.lent != nil || len(p.queue) == window:
		return false, false, nil
	case m.Bytes > w.Eager:
		p.lent = &letter{Mail: m, delay: w.delay()}
		p.queue = append(p.queue, p.lent)
		return true, false, nil
	default:
		m.Data = unsafe.Pointer(unsafe.SliceData(bytes.Clone(m.Memory())))
		p.queue = append(p.queue, &letter{Mail: m, delay: w.delay()})
	}
	w.out.written++
	return true, true, nil
}

func (w *wire) Press(number uint64) error {
	defer w.lock()()
	w.out.pressed = number
	return nil
}

func (w *wire) Released() uint64 {
	defer w.lock()()
	return min(w.out.written, transport.Unheld-w.out.withheld)
}

func (w *wire) Peek(number uint64, _ int) (m transport.Mail, alone, found bool) {
	defer w.lock()()
	if len(w.in.queue) == 0 || w.in.queue[0].delay >= 0 {
		return m, false, false
	}
	next := w.in.queue[0]
	return transport.Mail{Bytes: next.Bytes, Label: next.Label}, next == w.in.lent && w.in.pressed != number, true
}

func (w *wire) Pull(m transport.Mail) (moved, done bool, err error) {
	defer w.lock()()
	next := w.in.queue[0]
	if next == w.in.lent && w.ranks[w.peer].reason != "" {
		return false, false, nil
	}
	if err := w.arrive(w.peer); err != nil {
		return true, false, err
	}
	copy(m.Memory(), next.Memory())
	next.taken, w.in.queue = true, w.in.queue[1:]
	return true, true, nil
}

func (w *wire) Hold(allowed uint64) error {
	defer w.lock()()
	w.in.withheld = transport.Unheld - allowed
	return nil
}

func (*wire) Revoke() {}
