package shm

import "unsafe"

// Trays are buffers for one piece of a message each, which pass from rank to rank with the pieces that they carry.
//
// A rank that has read a tray has it in its own cache. So it keeps the tray for its next piece, or combines
// its own data with the piece where that lies and sends the tray on. A ring's lines would have to travel back
// to the writer first. Nobody waits for a tray: a rank that has none writes into the ring.
type Trays struct {
	mem   []byte
	bytes int    // of one
	most  int    // bytes of the longest message that goes on trays
	held  []Tray // the latest to come is the first to go
}

// Tray numbers one of a board's trays, from 1.
type Tray uint32

// Trays returns those that a seat begins with. Only its own rank may call that, once.
func (b *Board) Trays(seat int) Trays {
	n, piece := b.shape.Trays, int(b.shape.Rings[Collectives].MaxPiece)
	t := Trays{mem: b.trays, bytes: piece, most: n * piece, held: make([]Tray, n, 2*n)}
	for i := range t.held {
		t.held[i] = Tray(1 + seat*n + i)
	}
	return t
}

// At returns the memory of a tray.
func (t *Trays) At(tray Tray) unsafe.Pointer { return unsafe.Pointer(&t.mem[int(tray-1)*t.bytes]) }

// Keep adds a tray whose piece has been consumed to those that the rank holds.
func (t *Trays) Keep(tray Tray) { t.held = append(t.held, tray) }

// take returns a tray for a piece of a message, or 0. t may be nil. A short message does better where its reader expects it.
func (t *Trays) take(total, piece int) (tray Tray) {
	if t == nil || len(t.held) == 0 || total > t.most || total <= mostExpected && total <= piece {
		return 0
	}
	last := len(t.held) - 1
	tray, t.held = t.held[last], t.held[:last]
	return tray
}
