package engine

import (
	"fmt"
	"math/bits"
	"runtime"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/trace"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
)

// offers is the state of the messages of a rank that has a [shm.Desk]. All ranks have a seat then, which is their rank.
type offers struct {
	desk *shm.Desk // nil where messages go through rings
	// backlog has the sends that wait for their peer to take an earlier one, oldest first.
	backlog []offer
	// made has the peers whose offers may be open, and backlogged those in the backlog.
	made, backlogged rankSet
	claimed          *shm.Desk // whose message this rank is reading
	current          instruction
}

// An offer is a send, by its position in the packed program.
type offer struct{ peer, position int32 }

type rankSet []uint64

func newRankSet(ranks int) rankSet { return make(rankSet, (ranks+63)/64) }

func (s rankSet) add(rank int)      { s[rank/64] |= 1 << (rank % 64) }
func (s rankSet) remove(rank int)   { s[rank/64] &^= 1 << (rank % 64) }
func (s rankSet) has(rank int) bool { return s[rank/64]&(1<<(rank%64)) != 0 }

// all yields the ranks in order. The loop may remove the one that it has got.
func (s rankSet) all(yield func(int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(64*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// runPacked is [Executor.Run] for a rank that has a desk.
func (x *Executor) runPacked(p *Program) error {
	x.desk.Begin(x.Call.Signature, p.packed, x.buffers)
	in, step, before := &x.current, int32(-1), numbers{}
	for next := 0; next < len(p.packed); {
		at := next
		if next = in.unpack(p.packed, at, &before); x.Tape != nil && in.step != step {
			step = in.step
			x.Tape.Step(int(step) + 1)
		}
		var err error
		switch in.op {
		case opOffer:
			x.noteMessage(trace.Send, int(in.peer), in.n)
			x.offer(offer{in.peer, int32(at)})
		case opTake:
			err = x.take(in)
		case opLocal:
			err = x.local(in)
		default:
			err = x.awaitOffers()
		}
		if err != nil {
			return err
		}
	}
	if err := x.awaitBacklog(); err != nil {
		return err
	}
	x.desk.Pass()
	if err := x.awaitOffers(); err != nil {
		return err
	}
	x.desk.End()
	return nil
}

// offer puts a send on the desk, or else in the backlog.
func (x *Executor) offer(o offer) {
	peer := int(o.peer)
	if _, open := x.desk.Open(peer); open || x.backlogged.has(peer) {
		x.backlogged.add(peer)
		x.backlog = append(x.backlog, o)
		return
	}
	x.made.add(peer)
	x.desk.Offer(peer, int(o.position))
	x.ring(peer)
}

func (x *Executor) ring(seat int) {
	bell := x.mesh.Board.Bell(seat)
	bell.Ring()
}

// pumpBacklog offers what it can of the backlog, and reports whether that was anything.
func (x *Executor) pumpBacklog() bool {
	waiting := x.backlog
	x.backlog = x.backlog[:0]
	clear(x.backlogged)
	for _, o := range waiting {
		x.offer(o)
	}
	return len(x.backlog) < len(waiting)
}

// stepAt returns the step of an offer of the running program.
func (x *Executor) stepAt(position int) int32 {
	var in instruction
	in.unpack(x.program.packed, position, nil)
	return in.step
}

func (x *Executor) awaitBacklog() error {
	for len(x.backlog) > 0 {
		o := x.backlog[0]
		x.stuck = position{step: x.stepAt(int(o.position)), peer: int(o.peer), sending: true}
		if err := x.idle(); err != nil {
			return err
		}
	}
	x.resume()
	return nil
}

// awaitOffers waits until all sends have been taken.
func (x *Executor) awaitOffers() error {
	if err := x.awaitBacklog(); err != nil {
		return err
	}
	for peer := range x.made.all {
		for at, open := x.desk.Open(peer); open; at, open = x.desk.Open(peer) {
			x.stuck = position{step: x.stepAt(at), peer: peer, sending: true}
			if err := x.idle(); err != nil {
				return err
			}
		}
		x.made.remove(peer)
		x.resume()
	}
	return nil
}

// take receives a message from the sender's own buffer.
func (x *Executor) take(in *instruction) error {
	from := x.mesh.Board.Desk(int(in.peer))
	x.stuck = position{step: in.step, peer: int(in.peer)}
	at, found := from.Claim(x.mesh.Rank)
	for ; !found; at, found = from.Claim(x.mesh.Rank) {
		if err := x.idle(); err != nil {
			return err
		}
	}
	x.resume()
	x.claimed = from
	var send instruction
	if send.unpack(from.Program, at, nil); send.n != in.n || from.Signature() != x.Call.Signature {
		return mismatch(in.n, send.n)
	}
	src := unsafe.Add(from.Buffers[send.a.Buffer], send.a.Offset)
	for done := 0; done < in.n; {
		n := min(x.program.stride, in.n-done)
		if err := x.deliver(in, done, unsafe.Add(src, done), n); err != nil {
			return err
		}
		// What was read counts only if nobody has failed meanwhile, since a lender does not wait for ever.
		if _, failed := x.mesh.Board.Failure(); failed {
			return x.mesh.Check()
		}
		x.flow(done, done+n)
		if done += n; done < in.n {
			x.pump()
		}
	}
	x.claimed = nil
	from.Release(x.mesh.Rank)
	x.ring(int(in.peer))
	x.noteMessage(trace.Receive, int(in.peer), in.n)
	return nil
}

// checkDesk returns an error if the peer that this rank waits for shows that they disagree.
// A ring would keep the message that shows it for a later call to find, but here the sender cannot go on.
func (x *Executor) checkDesk(at position) error {
	m := x.mesh
	peer := m.Board.Desk(at.peer)
	passed, left := peer.Passed(x.desk), m.Board.Left(at.peer)
	// The offers are looked at last, since the peer may have acted just before.
	_, untaken := x.desk.Open(at.peer)
	_, arrived := peer.Open(m.Rank)
	switch {
	case m.Check() != nil: // a rank that fails withdraws its offers
		return m.Check()
	case peer.Differs(x.desk):
		return errOtherCall
	case at.sending && untaken && passed:
		return Untaken(m.Name(m.Rank), m.Name(at.peer))
	case at.sending && untaken && left:
		return fmt.Errorf("%w; %w", Untaken(m.Name(m.Rank), m.Name(at.peer)), mesh.ErrLeft)
	case !at.sending && !arrived && passed:
		return fmt.Errorf("%w: that rank has finished the call without sending this message (%s)", fault.ErrMismatch, checkAdvice)
	}
	return nil
}

// withdraw ends a failed run's claim and offers. It waits for the peers that are reading its buffers.
func (x *Executor) withdraw() {
	if x.claimed != nil {
		x.claimed.Abstain(x.mesh.Rank)
	}
	began := time.Now()
	for peer := range x.made.all {
		for !x.desk.Withdraw(peer) && time.Since(began) < mesh.LongestClaim {
			runtime.Gosched()
		}
	}
	x.claimed, x.backlog = nil, nil
}
