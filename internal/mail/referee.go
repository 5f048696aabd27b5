package mail

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/transport/mesh"
)

// A Referee takes the place of a box's wires and its matching, to hold a rank to
// stricter rules than a real transport does. Its methods may end the calling goroutine.
type Referee interface {
	Send(m Message) Transfer
	Receive(m Message) Transfer
	Probe(m Message) Transfer
	// Refuse hears of a call that fails before it reaches the box. cause is nil if it is no point-to-point call.
	Refuse(call string, cause error)
}

// A Transfer is a [Referee]'s side of a request.
type Transfer interface {
	// Finish returns the message once the transfer is over. If wait is false and it is not, over is false.
	Finish(wait bool) (m Message, over bool)
}

// NewRefereedBox returns a box that leaves all to referee.
func NewRefereedBox(m *mesh.Mesh, referee Referee) *Box { return &Box{mesh: m, referee: referee} }

// Refuse tells the box's referee, if it has one, of a call that has failed.
func (b *Box) Refuse(call string, cause error) {
	if b != nil && b.referee != nil {
		b.referee.Refuse(call, cause)
	}
}

// Memory returns the buffer of m.
func (m *Message) Memory() []byte { return unsafe.Slice((*byte)(m.Data), m.Bytes) }

// Fit makes room for the given bytes in a receive that takes any length, and reports whether m has that length.
func (m *Message) Fit(bytes int) bool {
	if m.allocate != nil {
		m.Bytes = bytes
		m.Data = m.allocate(m.Len())
	}
	return m.Bytes == bytes
}

func (r *Request) refer() {
	switch referee := r.box.referee; r.verb {
	case sending:
		r.transfer = referee.Send(r.Message)
	case receiving:
		r.transfer = referee.Receive(r.Message)
	default:
		r.transfer = referee.Probe(r.Message)
	}
}

// finish asks the referee about r. The caller holds the lock, which it lets go of meanwhile.
func (r *Request) finish(wait bool) bool {
	m, over := func() (Message, bool) {
		r.box.mu.Unlock()
		defer r.box.mu.Lock()
		return r.transfer.Finish(wait)
	}()
	if over {
		r.Message, r.done = m, true
	}
	return over
}
