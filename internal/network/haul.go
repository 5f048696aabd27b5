package network

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/mpi"
)

const (
	// parcelBytes is long enough to hide what a message costs to start, and short enough
	// that a slow link shows progress, and that a staged parcel is still in the cache when it is sent.
	parcelBytes = 512 << 10
	depth       = 4 // parcels of one message that may be under way
)

// A haul moves a long message to or from a peer, parcel by parcel.
type haul struct {
	peer  *Peer
	kind  Kind
	send  bool
	data  unsafe.Pointer
	bytes int
	// stage, unless it is nil, is C memory of [Hub.stageBytes] through which the parcels pass.
	// A network card must never see Go's heap: the collector gives pages back
	// without telling MPI's registration cache, which would go on using the old ones.
	stage unsafe.Pointer

	begun, ended int // parcels
	flights      [depth]mpi.Message
}

func (h *Hub) stageBytes(bytes int) int { return min(bytes, depth*h.Piece) }

func (h *haul) finished() bool { return h.ended*h.peer.line.hub.Piece >= h.bytes }

// parcel returns a parcel's place in the message, and the memory that MPI gets for it.
func (h *haul) parcel(i int) (own, handed []byte) {
	piece := h.peer.line.hub.Piece
	own = unsafe.Slice((*byte)(unsafe.Add(h.data, i*piece)), min(piece, h.bytes-i*piece))
	if h.stage == nil {
		return own, own
	}
	return own, unsafe.Slice((*byte)(unsafe.Add(h.stage, i%depth*piece)), len(own))
}

// advance posts the parcels that there is room for, and sees whether the oldest has ended.
func (h *haul) advance() (moved bool, err error) {
	hub := h.peer.line.hub
	for ; h.begun < h.ended+depth && h.begun*hub.Piece < h.bytes; h.begun++ {
		own, handed := h.parcel(h.begun)
		if h.send && h.stage != nil {
			copy(handed, own)
		}
		flight := h.flights[h.begun%depth:][:1]
		flight[0] = h.peer.Message(h.kind, h.send, len(own))
		flight[0].Offset = uintptr(unsafe.Pointer(&handed[0]))
		if _, err := hub.root.Post(flight, &absolute, 0); err != nil {
			return true, err
		}
		moved = true
	}
	if landed, err := mpi.Test(h.flights[h.ended%depth:][:1], 1); !landed {
		return moved, err
	}
	if own, handed := h.parcel(h.ended); !h.send && h.stage != nil {
		copy(own, handed)
	}
	h.ended++
	return true, nil
}
