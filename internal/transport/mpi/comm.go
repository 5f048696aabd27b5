package mpi

import (
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

// Comm is a communicator that only Tutti uses. Its methods are safe for concurrent use.
type Comm struct {
	handle     uintptr
	rank, size int
	whole      bool // it is a Subset with the ranks of MPI_COMM_WORLD, in their order
}

// Rank returns this process's rank.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.size }

// Subset makes a communicator of the given ranks, all of which must call it.
// It keeps every other goroutine out of MPI until they have. Open MPI sends
// ordinary messages with the tag meanwhile, so no receive on c may match that.
func (c *Comm) Subset(ranks []int, tag int32) (*Comm, error) {
	sub := &Comm{size: len(ranks), whole: len(ranks) == everyone.size && slices.IsSorted(ranks)}
	members := make([]int32, len(ranks))
	for i, r := range ranks {
		members[i] = int32(r)
		if r == c.rank {
			sub.rank = i
		}
	}
	serial.Lock()
	defer serial.Unlock()
	var err error
	sub.handle, err = subset(c.handle, members, tag)
	return sub, err
}

// Free releases the communicator.
func (c *Comm) Free() error {
	serial.Lock()
	defer serial.Unlock()
	return freeComm(c.handle)
}

// Buffers are the addresses that the messages of a batch are relative to. MPI
// keeps using them after a call returns, so they must not be on a stack, and
// the caller must hold on to them until the messages are finished.
type Buffers = [4]unsafe.Pointer

// Message is one send or receive of bytes. Its layout is that of tutti_message.
type Message struct {
	Offset           uintptr
	request          uintptr
	Bytes, Peer, Tag int32
	Buffer           uint8 // an index into Buffers
	Send             bool
	Synchronous      bool // the send finishes only once a receive has matched it
	state            uint8
}

// The states of a message that Go tells apart. From posted on, it is pending.
const (
	cancelled = 1
	posted    = 2
)

// Pending reports whether the message has been posted, and not yet been seen to finish.
func (m *Message) Pending() bool { return m.state >= posted }

// Cancelled reports whether a receive has ended without a message.
func (m *Message) Cancelled() bool { return m.state == cancelled }

// The results of the C side besides MPI's error codes.
const (
	codePending     = -1
	codeWrongThread = -2
)

// Post starts the messages, and then acts as [Test].
func (c *Comm) Post(batch []Message, buffers *Buffers, polls int) (done bool, err error) {
	serial.Lock()
	code := post(c.handle, batch, buffers, polls)
	leave()
	return finished(code)
}

// Test polls MPI up to polls times, and reports whether all messages of the batch are finished.
func Test(batch []Message, polls int) (done bool, err error) {
	serial.Lock()
	code := test(batch, polls)
	leave()
	return finished(code)
}

func finished(code int) (bool, error) {
	if code == 0 || code == codePending {
		return code == 0, nil
	}
	serial.Lock()
	defer serial.Unlock()
	return false, failure(code)
}

// Cancel asks for m to be withdrawn, if it is a pending receive. It stays pending until [Test] has seen it end.
func Cancel(m *Message) error {
	if m.Send || m.state != posted {
		return nil
	}
	serial.Lock()
	defer serial.Unlock()
	return failure(cancel(m))
}

// Any stands for any peer or tag in [Comm.Probe], and for any peer in a receive.
const Any = -1

// Envelope describes a message.
type Envelope struct{ From, Tag, Bytes int32 }

// Probe looks for a message that no receive has matched.
// As every call does, it also lets MPI advance the program's other messages.
func (c *Comm) Probe(peer, tag int32) (e Envelope, found bool, err error) {
	serial.Lock()
	defer serial.Unlock()
	e, code := probe(c.handle, peer, tag)
	return e, code == 0 && e.From >= 0, failure(code)
}

// Totals count the messages of all ranks, apart from those of the library's own collectives.
type Totals struct{ Sent, Received int64 }

// Tally adds up what each rank has sent and received by the time that it calls. It calls idle
// until all have, and gives up with its error. No message of the tally matches a receive or a probe.
func (c *Comm) Tally(idle func() error) (Totals, error) {
	family, request := current.Load().Family, make([]Message, 1)
	serial.Lock()
	err := failure(tally(c.handle, bound.handle(family, datatypes[kernel.Int64]), bound.handle(family, operators[kernel.Sum]), &request[0]))
	serial.Unlock()
	for done := false; !done && err == nil; {
		if err = idle(); err == nil {
			done, err = Test(request, 1)
		}
	}
	return totals(), err
}
