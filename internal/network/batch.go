package network

import (
	"fmt"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// Batch is the messages of one step of a collective. It is laid out once, and run many times.
//
// Every message begins with a letter whose head the receiver checks. A short message lies in its letters.
// For a long one the receiver takes the parcels once it has checked the head, and sends the same head as
// its go-ahead. Until that comes the sender posts only a few parcels, and none that lies in the caller's own memory.
type Batch struct {
	Layout
	line      *Line
	transfers []transfer
	long      []int         // the transfers that have a haul
	messages  []mpi.Message // the letters
	letters   []letter      // what else there is to know of each
	latest    map[route]*haul

	// Of the run:
	signature uint64
	buffers   *mpi.Buffers
	settled   int // letters, from the first on, that have ended and been checked
	hauling   int // unfinished hauls
	culprit   int // the letter that has failed
	audited   int // the letter that was last looked into
}

// Layout says how a batch lays out its messages. Both ends of a message must have the same Eager and Direct.
type Layout struct {
	// Stage reserves C memory that lasts for the step.
	Stage func(bytes int) Place
	// Within a node, Direct is the bytes from which a message goes as parcels. A shorter one is cut into letters
	// of at most Eager bytes, which MPI sends without a handshake, unless Eager is 0.
	Direct, Eager int
}

// Buffers are what the places of a run are in. They must not be on a stack.
type Buffers = mpi.Buffers

// Place is an offset into one of the buffers of a run.
type Place struct {
	Offset int
	Buffer uint8
}

// Memory is what a place is part of.
type Memory uint8

// The sorts of memory.
const (
	Heap    Memory = iota // the caller's, from Go
	Foreign               // the caller's, which a network card may see
	Scratch               // the executor's, from the C library
)

// A head lies before the bytes of a letter.
type head struct {
	signature uint64
	total     int64 // bytes of the whole message
}

const (
	letterHead = int(unsafe.Sizeof(head{}))
	cacheLine  = 64 // the bytes of a letter begin at a multiple of it
	// runAhead bounds the bytes of letters that a peer's MPI must hold for calls which that peer has
	// not begun. A letter counts for at least leastRoom.
	runAhead = 256 << 10
)

type letter struct {
	transfer int
	at       Place // its bytes' place in the call
	copied   int   // how many bytes move between there and the letter
	awaited  bool  // it is a receive that is yet to be checked
}

type transfer struct {
	peer   *Peer
	send   bool
	bytes  int
	lo, hi int // letters
	// Of a long message:
	haul         *haul
	after        *haul // the one before it to or from the same peer, whose parcels come first
	at, stage    Place
	staged, lent bool
}

// NewBatch returns an empty batch.
func (l *Line) NewBatch(layout Layout) *Batch { return &Batch{line: l, Layout: layout} }

// letterBytes returns the most bytes of a message that go into each of its letters, or 0 if it is long.
func (b *Batch) letterBytes(p *Peer, bytes int) int {
	most := min(mostRoom, b.line.hub.Piece)
	switch {
	case !p.remote && bytes >= max(b.Direct, 1):
		return 0
	case !p.remote && b.Eager > 0 && bytes < 64*b.Eager:
		return min(most, b.Eager-letterHead)
	case bytes > most:
		return 0
	}
	return most
}

// Copies reports whether a send of that length is done with its source once the batch has started.
func (b *Batch) Copies(p *Peer, bytes int) bool { return b.letterBytes(p, bytes) > 0 }

// Lands reports whether a receive of that length arrives whole in a place of the batch's own, and needs none from the caller.
func (b *Batch) Lands(p *Peer, bytes int) bool {
	most := b.letterBytes(p, bytes)
	return most > 0 && bytes <= most
}

// Add appends a message. It returns the message's number, and where a receive is once it has arrived.
func (b *Batch) Add(p *Peer, send bool, at Place, bytes int, memory Memory) (number int, arrival Place) {
	t := transfer{peer: p, send: send, bytes: bytes, lo: len(b.letters), at: at}
	switch most := b.letterBytes(p, bytes); {
	case most == 0:
		b.addHaul(&t, memory)
	case !send && bytes <= most:
		at = b.addLetter(p, false, bytes, letter{})
	default:
		for done := 0; done == 0 || done < bytes; done += most {
			n := min(most, bytes-done)
			b.addLetter(p, send, n, letter{at: Place{at.Offset + done, at.Buffer}, copied: n})
		}
	}
	t.hi = len(b.letters)
	b.transfers = append(b.transfers, t)
	return len(b.transfers) - 1, at
}

// addLetter returns where the letter's bytes lie.
func (b *Batch) addLetter(p *Peer, send bool, bytes int, l letter) Place {
	kind, room := letterFor(bytes)
	if send {
		room = bytes
	}
	return b.addHead(p.Message(kind, send, letterHead+room), l)
}

func (b *Batch) addHead(m mpi.Message, l letter) Place {
	at := b.Stage(cacheLine - letterHead + int(m.Bytes))
	at.Offset += cacheLine
	m.Buffer, m.Offset, l.transfer = at.Buffer, uintptr(at.Offset-letterHead), len(b.transfers)
	b.messages, b.letters = append(b.messages, m), append(b.letters, l)
	return at
}

// addHaul gives a long message its two letters, of which the second is the one that this rank receives.
func (b *Batch) addHaul(t *transfer, memory Memory) {
	if p := t.peer; t.send {
		b.addLetter(p, true, 0, letter{})
		b.addHead(p.Message(goAhead, false, letterHead), letter{})
	} else {
		b.addHead(p.Message(goAhead, true, letterHead), letter{})
		b.addLetter(p, false, 0, letter{})
	}
	t.haul = new(newHaul(t.peer, parcel, t.send, t.bytes, nil))
	if t.staged = memory == Heap && t.peer.remote; t.staged {
		t.stage = b.Stage(t.haul.stageBytes())
	}
	t.lent = !t.staged && memory != Scratch
	if b.latest == nil {
		b.latest = map[route]*haul{}
	}
	r := route{t.peer, t.send}
	t.after, b.latest[r], b.long = b.latest[r], t.haul, append(b.long, len(b.transfers))
}

// A route is one direction between this rank and a peer.
type route struct {
	peer *Peer
	send bool
}

// Seal ends the laying out, and lets go of what only that needs.
func (b *Batch) Seal() { b.Stage, b.latest = nil, nil }

// Transfer describes the message of that number.
func (b *Batch) Transfer(number int) (peer, bytes int, send bool) {
	t := &b.transfers[number]
	return t.peer.rank, t.bytes, t.send
}

// Len returns the number of messages.
func (b *Batch) Len() int { return len(b.transfers) }

// Disagreement is the error of a message that the peer has in another call than this rank.
type Disagreement struct {
	Own, Peer int // bytes; Peer is negative if it is not known
}

func (d Disagreement) Error() string {
	return fmt.Sprintf("a message has %d bytes here, and %d on its peer", d.Own, d.Peer)
}
