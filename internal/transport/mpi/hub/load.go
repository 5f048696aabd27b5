package hub

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// A load is some messages, with the memory that must last until MPI is done with them.
type load struct {
	messages []mpi.Message
	memory   unsafe.Pointer // of the C library
	room     int            // its length, or 0 if it is not to be used again
	// lent is the caller's own memory, where the messages use that. It is kept from the collector.
	lent unsafe.Pointer
	peer *Peer // to or from which it is lent
}

// A hub keeps so many finished loads of at most so many bytes, so that a message need not allocate.
const (
	mostSpare  = 8
	spareBytes = farDepth * farParcel
)

// Addresses go to MPI as offsets from nothing.
var absolute mpi.Buffers

func (h *Hub) newLoad(bytes int) (*load, error) {
	best := -1
	for i, l := range h.spare {
		if l.room >= bytes && (best < 0 || l.room < h.spare[best].room) {
			best = i
		}
	}
	if best >= 0 {
		l := h.spare[best]
		h.spare = slices.Delete(h.spare, best, best+1)
		return l, nil
	}
	l := &load{room: max(bytes, 2*noticeBytes)}
	if l.memory = mpi.Malloc(l.room); l.memory == nil {
		return nil, fmt.Errorf("no memory for a message of %d bytes", bytes)
	}
	return l, nil
}

func (h *Hub) recycle(l *load) {
	if l.room > 0 && l.room <= spareBytes {
		l.messages, h.spare = l.messages[:0], append(h.spare, l)
		if len(h.spare) <= mostSpare {
			return
		}
		l = h.spare[0]
		h.spare = slices.Delete(h.spare, 0, 1)
	}
	mpi.Free(l.memory)
}

func (l *load) bytes() []byte { return unsafe.Slice((*byte)(l.memory), l.room) }

// add appends a message that lies at an offset in the load's memory.
func (l *load) add(m mpi.Message, offset int) {
	m.Offset = uintptr(l.memory) + uintptr(offset)
	l.messages = append(l.messages, m)
}

// takeOver makes the pending ones among some messages the load's, and withdraws those that are receives.
func (l *load) takeOver(messages []mpi.Message) {
	for i := range messages {
		if m := &messages[i]; m.Pending() {
			_ = mpi.Cancel(m) // if that fails, the receive is waited for like one that has matched
			l.messages, *m = append(l.messages, *m), mpi.Message{}
		}
	}
}

// done reports whether MPI has let go of a load. A message that fails has ended too.
func (l *load) done() bool {
	done, _ := mpi.Test(l.messages, 1)
	return done
}

// dispatch posts a load that nobody will wait for.
func (h *Hub) dispatch(l *load) error {
	done, err := h.root.Post(l.messages, &absolute, 1)
	if done {
		h.recycle(l)
	} else {
		h.loads = append(h.loads, l)
	}
	return err
}

// tendLoads tests a few of the loads in turn, so that a poll stays short however many there are.
func (h *Hub) tendLoads() {
	for vain := min(len(h.loads), 4); vain > 0 && len(h.loads) > 0; {
		h.turn %= len(h.loads)
		if l, last := h.loads[h.turn], len(h.loads)-1; l.done() {
			h.loads[h.turn], h.loads[last] = h.loads[last], nil
			h.loads = h.loads[:last]
			h.recycle(l)
		} else {
			h.turn, vain = h.turn+1, vain-1
		}
	}
}
