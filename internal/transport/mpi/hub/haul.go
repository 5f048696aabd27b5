package hub

import (
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// Parcels are short enough that a slow link shows progress. Between nodes they also stay under the 64 KiB
// that Open MPI sends over TCP without a handshake, which would queue behind the data going the other way.
const (
	nearParcel, nearDepth = 2 << 20, 4 // bytes, and how many of one message may be under way
	farParcel, farDepth   = 62 << 10, 32
	// unasked is how many parcels a sender may post before the go-ahead.
	unasked = 2
)

// parcels returns the length of the parcels to and from a peer, and how many may be under way.
func (p *Peer) parcels() (bytes, depth int) {
	if p.remote {
		return min(farParcel, p.line.hub.Piece), farDepth
	}
	return min(nearParcel, p.line.hub.Piece), nearDepth
}

// A haul moves a long message to or from a peer, parcel by parcel.
type haul struct {
	peer  *Peer
	kind  Kind
	send  bool
	data  unsafe.Pointer
	bytes int
	// stage, unless it is nil, is C memory of [haul.stageBytes] through which the parcels pass.
	// A network card must never see Go's heap: the collector gives pages back
	// without telling MPI's registration cache, which would go on using the old ones.
	stage unsafe.Pointer

	piece        int // bytes of a parcel
	count        int // parcels
	begun, ended int
	flights      []mpi.Message
}

// newHaul returns one without its memory. It reuses flights if they are enough.
func newHaul(p *Peer, kind Kind, send bool, bytes int, flights []mpi.Message) haul {
	piece, depth := p.parcels()
	count := (bytes + piece - 1) / piece
	depth = min(depth, count)
	return haul{peer: p, kind: kind, send: send, bytes: bytes, piece: piece, count: count, flights: slices.Grow(flights[:0], depth)[:depth]}
}

func (h *haul) stageBytes() int { return min(h.bytes, len(h.flights)*h.piece) }

func (h *haul) finished() bool { return h.ended == h.count }

// parcel returns a parcel's place in the message, the memory that MPI gets for it, and its flight.
func (h *haul) parcel(i int) (own, handed []byte, flight []mpi.Message) {
	slot := i % len(h.flights)
	own = unsafe.Slice((*byte)(unsafe.Add(h.data, i*h.piece)), min(h.piece, h.bytes-i*h.piece))
	if handed = own; h.stage != nil {
		handed = unsafe.Slice((*byte)(unsafe.Add(h.stage, slot*h.piece)), len(own))
	}
	return own, handed, h.flights[slot : slot+1]
}

// post begins the parcels that there is room for, among the first so many.
func (h *haul) post(most int) (moved bool, err error) {
	for ; h.begun < min(h.ended+len(h.flights), h.count, most); h.begun++ {
		own, handed, flight := h.parcel(h.begun)
		if h.send && h.stage != nil {
			copy(handed, own)
		}
		flight[0] = h.peer.Message(h.kind, h.send, len(own))
		flight[0].Offset = uintptr(unsafe.Pointer(&handed[0]))
		if _, err := h.peer.line.hub.root.Post(flight, &absolute, 0); err != nil {
			return true, err
		}
		moved = true
	}
	return moved, nil
}

// collect takes note of the parcels that have ended.
func (h *haul) collect() (moved bool, err error) {
	for ; h.ended < h.begun; h.ended++ {
		own, handed, flight := h.parcel(h.ended)
		if landed, err := mpi.Test(flight, 1); !landed {
			return moved, err
		}
		if moved = true; !h.send && h.stage != nil {
			copy(own, handed)
		}
	}
	return moved, nil
}
