package device

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
	"github.com/tutti-hpc/tutti/internal/transport/mpi/hub"
)

// A lane moves the messages of a route through MPI, one after another and piece by piece.
//
// A staged piece has two legs: a copy and then a send, or a receive and then a copy.
// Several pieces are under way, so that the copy of one overlaps the message of another.
type lane struct {
	*overMPI
	route
	end     *hub.Peer
	headers *[2]header // this rank's, and the peer's
	room    cuda.Pinned

	// Of the first message:
	phase        phase
	greeting     [2]mpi.Message
	piece, slots int
	pieces       int
	// So many pieces have begun, have turned from their first leg to their second, and have ended.
	begun, turned, ended int
	flights              [depth]flight
}

type phase uint8

const (
	silent phase = iota
	greeting
	moving
)

// A flight is a piece that is under way.
type flight struct {
	message [1]mpi.Message
	copied  *cuda.Event
}

// Addresses go to MPI as offsets from nothing, since none is of Go's memory.
var absolute mpi.Buffers

func (l *lane) post(batch []mpi.Message) error {
	_, err := l.line.Hub().Root().Post(batch, &absolute, 0)
	return err
}

// advance does all that can be done without waiting. No data moves unless that is allowed.
func (l *lane) advance(allowed bool) (moved bool, err error) {
	for ; len(l.messages) > 0; moved = true {
		var some bool
		switch {
		case l.phase == silent:
			some, err = true, l.greet()
		case l.phase == greeting:
			if some, err = mpi.Test(l.greeting[:], 1); some {
				err = l.settle()
			}
		case l.ended == l.pieces:
			some, l.phase, l.messages = true, silent, l.messages[1:]
		case allowed:
			some, err = l.pump()
		}
		if !some || err != nil {
			break
		}
	}
	return moved, err
}

func (l *lane) greet() error {
	own := l.header(l.messages[0])
	if own.piece = int64(l.maxPiece); l.staged {
		own.piece = min(own.piece, int64(len(l.room)/2))
	}
	l.headers[0], l.phase = own, greeting
	kinds := [2]hub.Kind{hub.DeviceRequest, hub.DeviceOffer}
	if l.sending {
		kinds = [2]hub.Kind{hub.DeviceOffer, hub.DeviceRequest}
	}
	for i := range l.greeting {
		l.greeting[i] = l.end.Message(kinds[i], i == 0, int(unsafe.Sizeof(own)))
		l.greeting[i].Offset = uintptr(unsafe.Pointer(&l.headers[i]))
	}
	return l.post(l.greeting[:])
}

func (l *lane) settle() error {
	own, peer := &l.headers[0], &l.headers[1]
	l.phase, l.piece, l.slots = moving, int(min(own.piece, peer.piece)), depth
	if l.staged {
		l.slots = min(depth, len(l.room)/l.piece)
	}
	l.pieces, l.begun, l.turned, l.ended = (int(own.bytes)+l.piece-1)/l.piece, 0, 0, 0
	return own.agrees(peer)
}

// A leg is a part of a piece's way.
type leg uint8

const (
	noLeg leg = iota
	byMPI
	byCopy
)

// pump moves one piece on, if any can. Pieces keep their order on each leg, as MPI's matching needs.
func (l *lane) pump() (moved bool, err error) {
	first, second := byMPI, noLeg
	if l.staged && l.sending {
		first, second = byCopy, byMPI
	} else if l.staged {
		second = byCopy
	}
	if l.begun < min(l.pieces, l.ended+l.slots) {
		l.begun++
		return true, l.start(first, l.begun-1)
	}
	if l.turned < l.begun {
		if moved, err = l.over(first, l.turned); moved {
			l.turned++
			return true, l.start(second, l.turned-1)
		}
	}
	if l.ended < l.turned && err == nil {
		if moved, err = l.over(second, l.ended); moved {
			l.ended++
		}
	}
	return moved, err
}

// start sends piece i on a leg.
func (l *lane) start(way leg, i int) (err error) {
	in, f := l.messages[0], &l.flights[i%l.slots]
	at, bytes := l.at(in.landing), min(l.piece, in.bytes-i*l.piece)
	if l.sending {
		at = l.at(in.a)
	}
	at = at.Add(i * l.piece)
	var slot cuda.Pinned
	address := uintptr(at)
	if l.staged {
		slot = l.room[i%l.slots*l.piece:][:bytes]
		address = uintptr(unsafe.Pointer(&slot[0]))
	}
	switch way {
	case noLeg:
		return nil
	case byMPI:
		f.message[0] = l.end.Message(hub.DeviceData, l.sending, bytes)
		f.message[0].Offset = address
		return l.post(f.message[:])
	}
	if f.copied == nil {
		if f.copied, err = l.event(); err != nil {
			return err
		}
	}
	stream := l.up
	if l.sending {
		stream, err = l.down, l.down.ToHost(slot, at)
	} else {
		err = stream.ToDevice(at, slot)
	}
	if err != nil {
		return err
	}
	return stream.Record(f.copied)
}

// over reports whether piece i has come to the end of a leg.
func (l *lane) over(way leg, i int) (bool, error) {
	switch f := &l.flights[i%l.slots]; way {
	case byMPI:
		return mpi.Test(f.message[:], 1)
	case byCopy:
		return f.copied.Done()
	}
	return true, nil
}

// withdraw cancels a piece if it can, and reports whether MPI is rid of it.
func (f *flight) withdraw() bool {
	_ = mpi.Cancel(&f.message[0]) // the first error is the one to report
	done, _ := mpi.Test(f.message[:], 1)
	return done
}
