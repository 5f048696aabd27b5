package shm

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/host"
)

// Bell lets a rank sleep until a peer has done something for it.
//
// A sleeper arms the bell, polls once more, and then sleeps. A peer rings it after each of its stores, which costs
// one load while it is not armed. There is no fence between that store and that load, so a ring could be missed in
// the moment of arming. The sleeper therefore yields its core before its last poll, and never sleeps for long.
type Bell struct {
	// state is odd while the bell is armed, and grows at each ring. So a sleeper notices a ring even if another has armed it again.
	state *uint32
	// chime is what goroutines sleep on, since a futex would take a thread for each. It is nil between processes.
	chime chan struct{}
}

// Bell returns that of a seat.
func (b *Board) Bell(seat int) Bell {
	bell := Bell{state: (*uint32)(unsafe.Pointer(&b.seat(seat)[bellWord]))}
	if b.chimes != nil {
		bell.chime = b.chimes[seat]
	}
	return bell
}

// Ring wakes whoever sleeps on the bell.
func (b *Bell) Ring() {
	if atomic.LoadUint32(b.state)&1 != 0 {
		b.wake()
	}
}

func (b *Bell) wake() {
	if state := atomic.LoadUint32(b.state); state&1 == 0 || !atomic.CompareAndSwapUint32(b.state, state, state+1) {
		return
	}
	if b.chime == nil {
		host.Wake(b.state)
		return
	}
	b.sound()
}

func (b *Bell) sound() {
	select {
	case b.chime <- struct{}{}:
	default:
	}
}

// Arm asks the peers to ring, and returns a ticket, which is never 0. It stays the same until they ring.
func (b *Bell) Arm() (ticket uint32) { return atomic.OrUint32(b.state, 1) | 1 }

// Sleep returns once the bell has rung since the ticket was given, or after the given time.
func (b *Bell) Sleep(ticket uint32, limit time.Duration) {
	if b.chime == nil {
		host.SleepWhile(b.state, ticket, limit)
		return
	}
	for timeout := time.After(limit); atomic.LoadUint32(b.state) == ticket; {
		select {
		case <-b.chime:
		case <-timeout:
			return
		}
	}
	b.sound() // for any other goroutine of the rank
}
