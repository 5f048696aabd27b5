package hub

import "math/bits"

// Kind tells apart the messages of one line. A tag is the receiver's slot, followed by the kind.
type Kind int32

// The kinds.
const (
	goAhead     Kind = iota // asks for the parcels of a collective's long message
	parcel                  // a part of such a message
	mailParcel              // a part of a user's long message
	DeviceOffer             // these three are left to the executor for GPUs
	DeviceRequest
	DeviceData
	// The remaining kinds are the letters of collectives, each with twice the room of the one before.
	// Open MPI writes past a receive buffer that is too short, so a letter matches only a receive with room for it.
	firstLetter
	kinds = 16
)

const (
	leastRoom = 256
	mostRoom  = leastRoom << (kinds - 1 - firstLetter)
)

// These lie in slot 0, which no line has.
const (
	noticeTag = 0
	subsetTag = 1
)

// mostSlots bounds what a hub remembers of lines that have ended.
const mostSlots = 1<<16 - 1

// slotsFor returns the number of lines that a library's highest tag, which is at least 32767, has room for.
func slotsFor(maxTag int) uint32 { return uint32(min((maxTag+1)/kinds-1, mostSlots)) }

// letterFor returns the kind of a letter with that many bytes, and the most that one of its kind holds.
func letterFor(bytes int) (kind Kind, room int) {
	doublings := bits.Len(uint(max(bytes-1, 0) / leastRoom))
	return firstLetter + Kind(doublings), leastRoom << doublings
}

func (h *Hub) slot(line uint32) int32 { return int32(1 + line%h.slots) }

func tag(slot int32, kind Kind) int32 { return slot*kinds + int32(kind) }
