package hub

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/host"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// Line is one communicator's share of a hub, and its [transport.Network].
//
// Once it has closed, it sends no more data, and then announces that. If it has failed, it tells all
// its peers, and keeps its slot until each has answered that it has closed too. Nothing more can come
// then, so no parcel that was meant for it can match a receive of the next line in the slot.
type Line struct {
	hub    *Hub
	number uint32
	slot   int32

	users   atomic.Int32 // executors that are in a step
	closed  atomic.Bool
	trouble atomic.Pointer[string] // why a peer has failed
	heard   atomic.Int64           // the latest time at which a peer knew data to flow, in Unix nanoseconds
	callers atomic.Bool            // fresh is not empty

	locate     func(peer int) (end End, remote bool)
	rank, size int32
	peers      map[int32]*Peer // by rank of the job
	fresh      []int           // ranks that have begun to send mail
	reason     string          // why it has failed, or empty
	lent       []*load         // what a failed call still has to get back
	owed       int             // answers
	announced  bool
	freed      bool
}

// End is where a rank of a communicator is reached.
type End struct {
	World int32 // its rank in the job
	Line  uint32
}

// ErrClosed is the error of a transfer on a line that has failed or been closed.
var ErrClosed = errors.New("the communicator has ended")

// Number returns what the peers must know to reach the line.
func (l *Line) Number() uint32 { return l.number }

// Seat gives the line its place in the communicator. Until then it can only take in notices.
// locate says where a rank is reached, and whether that is on another node.
func (l *Line) Seat(rank, size int, locate func(peer int) (end End, remote bool)) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	l.rank, l.size, l.locate = int32(rank), int32(size), locate
}

// Hub returns the hub that the line is part of.
func (l *Line) Hub() *Hub { return l.hub }

// Poll implements [transport.Network], for all lines of the hub.
func (l *Line) Poll(looks int) (found bool, err error) {
	h := l.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if found, err = h.nextNotice(looks); !found && err == nil {
		err = h.tidy()
	}
	return found, err
}

// Alloc implements [transport.Network]. The memory is the C library's, so a network card may see it.
func (*Line) Alloc(bytes int) unsafe.Pointer { return mpi.Malloc(bytes) }

// Free implements [transport.Network].
func (*Line) Free(p unsafe.Pointer) { mpi.Free(p) }

// Trouble implements [transport.News].
func (l *Line) Trouble() (reason string, failed bool) {
	if text := l.trouble.Load(); text != nil {
		return *text, true
	}
	return "", false
}

// Enter begins a step in which an executor posts messages by itself. [Line.Exit] ends it.
func (l *Line) Enter() error {
	if l.users.Add(1); l.closed.Load() {
		l.Exit()
		return ErrClosed
	}
	return nil
}

// Exit ends a step all of whose messages are finished, or abandoned.
func (l *Line) Exit() { l.users.Add(-1) }

// Remains are some messages of a failed step.
type Remains struct {
	Messages []mpi.Message
	// Lender, unless it is nil, is the peer to or from which they move the caller's own memory.
	// Memory is that memory, if it is Go's.
	Lender *Peer
	Memory unsafe.Pointer
}

// Abandon takes over the messages of a failed step that
// are still pending, and frees scratch, which is C memory or nil, after the last of them.
func (l *Line) Abandon(remains []Remains, scratch unsafe.Pointer) {
	h := l.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	own := &load{memory: scratch}
	for _, r := range remains {
		if r.Lender == nil {
			own.takeOver(r.Messages)
		} else {
			l.lend(r.Lender, r.Memory, r.Messages)
		}
	}
	h.loads = append(h.loads, own)
}

func (l *Line) lend(peer *Peer, memory unsafe.Pointer, messages []mpi.Message) {
	lent := &load{lent: memory, peer: peer}
	if lent.takeOver(messages); len(lent.messages) > 0 {
		l.lent = append(l.lent, lent)
	}
}

// Fail closes the line after a failure. It makes no call into MPI: [Line.Reclaim] does the rest.
func (l *Line) Fail(reason string) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	if !l.closed.Load() {
		l.reason = reason
		l.hub.excuse(l.slot)
		l.close()
	}
}

func (l *Line) close() {
	if !l.closed.Swap(true) {
		l.hub.closing = append(l.hub.closing, l)
	}
}

// Reclaim returns once MPI can no longer change the memory that a failed line's callers have lent
// it, or deliver that memory to a call which could succeed. If it does not come to that, the job ends.
func (l *Line) Reclaim() {
	h := l.hub
	for before, since := -1, time.Now(); ; host.Yield() {
		h.mu.Lock()
		err := errors.Join(h.poll(), l.windDown())
		pending := 0
		for _, lent := range l.lent {
			for i := range lent.messages {
				if lent.messages[i].Pending() {
					pending++
				}
			}
		}
		if pending != before {
			before, since = pending, time.Now()
		} else if time.Since(since) > h.Patience {
			h.Fatal(errors.Join(fmt.Errorf("%s\nMPI has not let go of that call's memory within %v, since rank %d of the job does not take part, "+
				"so the job must end", l.reason, h.Patience, l.lent[0].peer.end.World), err))
		}
		h.mu.Unlock()
		if pending == 0 {
			return
		}
	}
}

// windDown does what a closed line can do without waiting.
func (l *Line) windDown() error {
	h := l.hub
	if !l.announced {
		for _, p := range l.peers {
			p.dropMail()
		}
	}
	receiving := false
	l.lent = slices.DeleteFunc(l.lent, func(lent *load) bool {
		sending := lent.messages[0].Send
		switch {
		case lent.done():
			return true
		case sending && lent.peer.gone: // whatever MPI still reads, the peer throws away
			h.loads = append(h.loads, lent)
			return true
		}
		receiving = receiving || !sending
		return false
	})
	// A peer that hears the news stops helping, so the receives that have matched must end first.
	if l.announced || receiving || l.users.Load() > 0 {
		return nil
	}
	l.announced = true
	for _, p := range l.peers {
		if p.owes = l.reason != "" && !p.gone; p.owes {
			l.owed++
		}
		if l.reason != "" || p.watching {
			if err := h.notify(l.farewell(p.end), []byte(l.reason)); err != nil {
				return err
			}
		}
	}
	defer l.vacate()
	return h.sweep(l.slot, mpi.Any)
}

func (l *Line) farewell(to End) addressed {
	if l.reason != "" {
		return l.address(to, newNotice(failed, int64(len(l.reason)), 0))
	}
	return l.address(to, newNotice(left, 0, 0))
}

// vacate frees the slot, if nothing more can come for the line.
func (l *Line) vacate() {
	if h := l.hub; l.freed && l.announced && l.owed == 0 && h.lines[l.slot] == l {
		delete(h.lines, l.slot)
	}
}

// Close ends the use of a line. It waits for no other rank.
func (l *Line) Close() error {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	l.freed = true
	l.close()
	l.vacate()
	return l.hub.poll()
}

// Stray returns a rank of the job whose letter had arrived, and was not taken by a
// collective, when the line closed. [Hub.Finish] will not report that one again.
func (l *Line) Stray() (world int, found bool) {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	from, found := l.hub.strays[l.slot]
	delete(l.hub.strays, l.slot)
	return int(from), found
}
