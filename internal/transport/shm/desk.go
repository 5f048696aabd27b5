package shm

import (
	"sync/atomic"
	"unsafe"
)

// A Desk takes the place of all the rings through which a goroutine would send the messages of
// its collectives. It holds no message, only a word for each peer, which says where in the
// owner's program the send to that peer is. The peer looks it up, and reads the owner's buffer.
type Desk struct {
	offers []atomic.Uint32 // by seat
	// Program and Buffers are set before a run's first offer, and hold until its last is gone.
	Program []byte
	Buffers [4]unsafe.Pointer

	signature atomic.Uint64
	// progress is twice the number of runs that have begun, and one more once the latest has made all its offers and taken all its messages.
	progress atomic.Uint64
}

// The word of an offer is 0 while there is none, and otherwise has its position above these bits.
const (
	offeredBit = 1 << iota
	claimedBit
	offerShift = iota
)

// MaxProgram is the most bytes of a desk's program.
const MaxProgram = 1 << (32 - offerShift)

// Desk returns a seat's desk, or nil if collectives go through rings.
func (b *Board) Desk(seat int) *Desk {
	if b.desks == nil {
		return nil
	}
	return &b.desks[seat]
}

func newDesks(seats int) []Desk {
	desks := make([]Desk, seats)
	for i := range desks {
		desks[i].offers = make([]atomic.Uint32, seats)
	}
	return desks
}

// Begin starts the owner's next run.
func (d *Desk) Begin(signature uint64, program []byte, buffers [4]unsafe.Pointer) {
	d.Program, d.Buffers = program, buffers
	d.signature.Store(signature)
	d.progress.Store(d.progress.Load()&^1 + 2)
}

// Pass says that the run will neither make nor take any more offers.
func (d *Desk) Pass() { d.progress.Or(1) }

// End lets go of the run's memory, once all its offers are gone.
func (d *Desk) End() { d.Program, d.Buffers = nil, [4]unsafe.Pointer{} }

// Signature returns that of the owner's latest run.
func (d *Desk) Signature() uint64 { return d.signature.Load() }

// Passed reports whether the owner is through with the run that the owner of another desk is in.
func (d *Desk) Passed(other *Desk) bool { return d.progress.Load() >= other.progress.Load()|1 }

// Differs reports whether the owners of two desks are equally far, but in runs of different signatures.
func (d *Desk) Differs(other *Desk) bool {
	run := other.progress.Load() &^ 1
	return d.progress.Load() == run && d.Signature() != other.Signature() && d.progress.Load() == run
}

// Offer lets a seat, for which none is open, take the message at a position in the program.
func (d *Desk) Offer(seat, position int) {
	d.offers[seat].Store(uint32(position)<<offerShift | offeredBit)
}

// Open returns the position of the offer that a seat has yet to finish with, if there is one.
func (d *Desk) Open(seat int) (position int, open bool) {
	word := d.offers[seat].Load()
	return int(word >> offerShift), word != 0
}

// Withdraw takes back the offer to a seat, and reports whether it is gone. One that is claimed stays.
func (d *Desk) Withdraw(seat int) bool {
	word := d.offers[seat].Load()
	return word&claimedBit == 0 && d.offers[seat].CompareAndSwap(word, 0)
}

// Claim returns the position of the offer to a seat, if there is one. The seat may then read the desk and the message until it calls [Desk.Release].
func (d *Desk) Claim(seat int) (position int, found bool) {
	word := d.offers[seat].Load()
	return int(word >> offerShift), word != 0 && d.offers[seat].CompareAndSwap(word, word|claimedBit)
}

// Release ends a claim, and the offer with it.
func (d *Desk) Release(seat int) { d.offers[seat].Store(0) }

// Abstain ends a claim and leaves the offer open, so that its owner does not take the message for delivered.
func (d *Desk) Abstain(seat int) { d.offers[seat].And(^uint32(claimedBit)) }
