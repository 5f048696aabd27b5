// Package transport is what the engine and the mail need of a way between ranks.
//
// Ranks of one node share memory, which is package shm. The engine uses its rings directly, since a call
// through an interface would cost a tenth of a short collective. All other messages go through a [Network],
// which keeps its tags, its staging and its eager limits to itself. Package mpi/hub is the one over MPI.
package transport

import (
	"time"
	"unsafe"
)

// Network is one rank's end of one communicator. Peers are ranks of that communicator.
// Only Reclaim waits. All but Lay may be called from several goroutines at once.
type Network interface {
	// Lay prepares the messages of one step of a collective. It may change their At, and must not keep the slice.
	// old, unless it is nil, is a batch from an earlier call that is needed no more, and whose memory it should use again.
	Lay(old Batch, messages []Message, layout Layout) Batch
	// Wire returns the way of the user's own messages to and from a peer.
	Wire(peer int) Wire
	// Callers returns the peers whose first message has arrived on their wire since the last call.
	Callers() []int
	// Poll takes in something that has arrived for the wires, or some [News], and reports whether it has.
	// It looks up to so many times. A look that finds nothing may cost an oversubscribed rank its core.
	Poll(looks int) (found bool, err error)

	// Alloc returns scratch that the network may use without a copy, or nil if there is none. Free releases it.
	Alloc(bytes int) unsafe.Pointer
	Free(p unsafe.Pointer)

	News
}

// News is what ranks tell each other besides data, so that none waits in vain.
type News interface {
	// Fail ends this rank's transfers, and tells the peers why.
	Fail(reason string)
	// Reclaim returns, after Fail, once the network has let go of the callers' memory.
	Reclaim()
	// Trouble returns the reason that some peer has given for failing.
	Trouble() (reason string, failed bool)
	// Left returns for how long a peer is known to have returned, or freed the communicator, or else 0.
	Left(peer int) time.Duration

	// Declare tells a peer the signature of the collective in which this rank is stuck waiting for it.
	Declare(peer int, signature uint64)
	// Declared reports whether the latest signature of some peer passes a test. That is 0 if the peer has declared none.
	Declared(test func(signature uint64) bool) bool

	// Pulse tells the peers that wait for this rank when a long message last moved. Heard returns the latest such time that has come.
	Pulse(moved time.Time)
	Heard() time.Time
}

// Traffic counts what a rank sends and receives.
type Traffic struct {
	MessagesSent, MessagesReceived int64
	BytesSent, BytesReceived       int64
}

// Add adds n times u to t.
func (t *Traffic) Add(u Traffic, n int64) {
	t.MessagesSent += n * u.MessagesSent
	t.MessagesReceived += n * u.MessagesReceived
	t.BytesSent += n * u.BytesSent
	t.BytesReceived += n * u.BytesReceived
}
