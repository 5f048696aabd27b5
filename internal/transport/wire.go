package transport

import (
	"math"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/transport/way"
)

// Wire moves the user's own messages to and from one peer, in order, as through a bounded pipe.
// They are numbered from 1 in each direction. One goroutine at a time uses a wire, and only Revoke waits.
type Wire interface {
	// Push goes on sending m, and reports whether it is written, so that the next may begin.
	Push(m Mail) (moved, written bool, err error)
	// Press tells the peer that more messages wait behind the one that is being pushed, which has that number.
	Press(number uint64) error
	// Released returns how many of the written messages are over for their sender.
	Released() uint64

	// Peek describes the next message, which has that number, if it has arrived.
	// It is alone if its sender waits for it to be taken, and has no other. expected is its likely length, or 0.
	Peek(number uint64, expected int) (m Mail, alone, found bool)
	// Pull goes on receiving that message into m, which has its length.
	Pull(m Mail) (moved, done bool, err error)
	// Hold limits what the peer's Released returns. At first the limit is [Unheld].
	Hold(allowed uint64) error

	// Revoke returns, after a failure, once the peer has stopped reading this rank's memory.
	Revoke()
}

// Mail is one of the user's messages.
type Mail struct {
	Data  unsafe.Pointer
	Bytes int
	Label uint64  // travels with it
	Way   way.Way // within a node
}

// Memory returns the buffer of m.
func (m Mail) Memory() []byte { return unsafe.Slice((*byte)(m.Data), m.Bytes) }

// Unheld is no limit for [Wire.Hold].
const Unheld = math.MaxUint64
