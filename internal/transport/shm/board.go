package shm

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Lane tells apart the two rings that lead from one rank to another.
type Lane int

// The lanes.
const (
	Collectives Lane = iota
	Mail             // the user's own messages
	lanes
)

// Shape is the size of a board.
type Shape struct {
	Seats int
	Rings [lanes]Geometry
	Sheet int // bytes of a sheet of a [Bulletin]
	Trays int // that each seat begins with
	// Desks gives each seat of a [HeapBoard] a [Desk] in place of its rings for collectives.
	Desks bool
}

// budget bounds the data areas of the collective rings that one rank writes.
const budget = 2304 << 10

// NewShape sizes the rings for a number of ranks. There is a ring for each pair,
// so they shrink as ranks are added, which keeps a rank's share below 4 MiB up
// to 256 ranks.
func NewShape(seats int) Shape {
	data := uint32(1) << (bits.Len(uint(budget/max(seats-1, 1))) - 1)
	data = min(max(data, 2<<10), 256<<10)
	geometry := func(data uint32) Geometry {
		g := Geometry{Cells: min(max(data/1024, 8), 128), Data: data, MaxPiece: min(data/2, 32<<10), Rewind: 4 << 10}
		if seats == 2 {
			g.Rewind = data // a single ring fits the cache whole, and to look at the receipts costs a miss
		}
		return g
	}
	s := Shape{Seats: seats, Rings: [lanes]Geometry{geometry(data), geometry(data / 4)}, Trays: 8}
	if seats <= 8 {
		s.Rings[Mail] = geometry(data / 2)
	}
	if seats > 2 {
		s.Sheet = min(2*int(data), 128<<10)
	}
	return s
}

// WithDesks returns the shape for a communicator of so many seats, in a job of goroutines whose world has the shape s.
// All its communicators share one heap, so many small ones must be as frugal as the world.
func (s Shape) WithDesks(seats int) Shape {
	if g := &s.Rings[Mail]; s.Seats > 512 && g.Data > 256 {
		g.Cells, g.Data, g.MaxPiece = 4, 256, 128
	}
	s.Seats, s.Desks, s.Trays = seats, true, 0
	return s
}

// TinyShape has the smallest rings that work, in which short messages reach every path.
func TinyShape(seats int) Shape {
	g := Geometry{Cells: 2, Data: 128, MaxPiece: 64, Rewind: 64}
	return Shape{Seats: seats, Rings: [lanes]Geometry{g, g}, Sheet: 4096, Trays: 8}
}

// A board begins with a notice, and then a seat's flags for each rank.
type notice struct {
	state  atomic.Uint32
	length uint32
	text   [8*apart - 8]byte
	flowed atomic.Int64
}

const (
	noFailure = iota
	writingFailure
	postedFailure
)

// The flags of a seat.
const (
	leftWord  = iota // its rank has left
	stuckWord        // where that was last stuck
	bellWord
	writerWords // for each lane, a bit for each rank that writes to it
)

func (s Shape) seatWords() int { return writerWords + int(lanes)*s.setWords() }

func (s Shape) setWords() int { return (s.Seats + 63) / 64 }

func (s Shape) headBytes() int {
	return (int(unsafe.Sizeof(notice{})) + 8*s.Seats*s.seatWords() + apart - 1) &^ (apart - 1)
}

func (s Shape) pairBytes() int { return s.Rings[Collectives].bytes() + s.Rings[Mail].bytes() }

// Bytes returns the length of a board's memory.
func (s Shape) Bytes() int { return s.ringsEnd() + s.trayBytes() + s.Seats*sheets*s.Sheet }

func (s Shape) trayBytes() int { return s.Seats * s.Trays * int(s.Rings[Collectives].MaxPiece) }

func (s Shape) ringsEnd() int { return s.headBytes() + s.Seats*(s.Seats-1)*s.pairBytes() }

// Board is what the ranks of one communicator on one node share. Each has a seat, numbered from 0.
type Board struct {
	shape     Shape
	notice    *notice
	flags     []atomic.Uint64
	bulletins []byte // nil among goroutines, which lend their own buffers
	trays     []byte
	desks     []Desk
	chimes    []chan struct{} // of the bells, among goroutines
	memory    func(lane Lane, from, to int) unsafe.Pointer
}

func newBoard(head unsafe.Pointer, s Shape) *Board {
	flags := (*atomic.Uint64)(unsafe.Add(head, unsafe.Sizeof(notice{})))
	return &Board{shape: s, notice: (*notice)(head), flags: unsafe.Slice(flags, s.Seats*s.seatWords())}
}

// MappedBoard lays a board over s.Bytes() of memory that began as zeros.
func MappedBoard(mem []byte, s Shape) *Board {
	b := newBoard(unsafe.Pointer(&mem[0]), s)
	b.trays, b.bulletins = mem[s.ringsEnd():][:s.trayBytes()], mem[s.ringsEnd()+s.trayBytes():]
	b.memory = func(lane Lane, from, to int) unsafe.Pointer {
		if to > from {
			to--
		}
		pair := s.headBytes() + (from*(s.Seats-1)+to)*s.pairBytes()
		return unsafe.Pointer(&mem[pair+int(lane)*s.Rings[Collectives].bytes()])
	}
	return b
}

// HeapBoard makes a board for goroutines. Its rings come into being when they are first used.
func HeapBoard(s Shape) *Board {
	var (
		mu    sync.Mutex
		rings = map[[3]int]unsafe.Pointer{} // of which one end is open
	)
	b := newBoard(aligned(s.headBytes()), s)
	b.trays = unsafe.Slice((*byte)(aligned(s.trayBytes()+1)), s.trayBytes())
	for range s.Seats {
		b.chimes = append(b.chimes, make(chan struct{}, 1))
	}
	if s.Desks {
		b.desks = newDesks(s.Seats)
	}
	b.memory = func(lane Lane, from, to int) unsafe.Pointer {
		mu.Lock()
		defer mu.Unlock()
		key := [3]int{int(lane), from, to}
		mem := rings[key]
		if mem == nil {
			mem = aligned(s.Rings[lane].bytes())
			rings[key] = mem
		} else {
			delete(rings, key)
		}
		return mem
	}
	return b
}

func aligned(n int) unsafe.Pointer {
	// Go aligns most such lengths by itself, though it does not promise to.
	if p := unsafe.Pointer(unsafe.SliceData(make([]byte, n))); uintptr(p)%apart == 0 {
		return p
	}
	p := unsafe.Pointer(unsafe.SliceData(make([]byte, n+apart)))
	return unsafe.Add(p, -uintptr(p)&(apart-1))
}

// Writer opens the sending end of a ring, which only one caller may do, once.
func (b *Board) Writer(lane Lane, from, to int) Writer {
	b.writers(lane, to)[from/64].Or(1 << (from % 64))
	return Writer{ring: newRing(b.memory(lane, from, to), b.shape.Rings[lane], b.Bell(to))}
}

// Reader opens the receiving end of a ring, which only one caller may do, once.
func (b *Board) Reader(lane Lane, from, to int) Reader {
	return Reader{newRing(b.memory(lane, from, to), b.shape.Rings[lane], b.Bell(from))}
}

// Bulletin opens a seat's bulletin, which only its own rank may do, once.
func (b *Board) Bulletin(seat int) Bulletin {
	if len(b.bulletins) == 0 {
		return Bulletin{}
	}
	return Bulletin{mem: b.Posted(seat, 0), sheet: b.shape.Sheet}
}

// Posted returns a message on a seat's bulletin.
func (b *Board) Posted(seat int, offset uintptr) unsafe.Pointer {
	return unsafe.Pointer(&b.bulletins[seat*sheets*b.shape.Sheet+int(offset)])
}

func (b *Board) seat(i int) []atomic.Uint64 {
	n := b.shape.seatWords()
	return b.flags[i*n : (i+1)*n]
}

func (b *Board) writers(lane Lane, seat int) []atomic.Uint64 {
	n := b.shape.setWords()
	return b.seat(seat)[writerWords+int(lane)*n:][:n]
}

// Callers follows which seats have opened a ring to one seat.
type Callers struct {
	words []atomic.Uint64
	known []uint64
}

// Callers returns those of a seat in one lane, none of which is known yet.
func (b *Board) Callers(lane Lane, seat int) Callers {
	return Callers{b.writers(lane, seat), make([]uint64, b.shape.setWords())}
}

// Next returns a seat that it has not returned before, if there is one.
func (c *Callers) Next() (seat int, found bool) {
	for i := range c.words {
		if fresh := c.words[i].Load() &^ c.known[i]; fresh != 0 {
			c.known[i] |= fresh & -fresh
			return 64*i + bits.TrailingZeros64(fresh), true
		}
	}
	return 0, false
}

// Flowed returns the word that has the latest time at which some rank knew a long message to flow.
func (b *Board) Flowed() *atomic.Int64 { return &b.notice.flowed }

// Stuck returns the word that has the signature of the latest call in which a rank had to wait long.
func (b *Board) Stuck(seat int) *atomic.Uint64 { return &b.seat(seat)[stuckWord] }

// Leave says that a rank will neither write nor read any more.
func (b *Board) Leave(seat int) { b.seat(seat)[leftWord].Store(1) }

// Left reports whether a rank has left.
func (b *Board) Left(seat int) bool { return b.seat(seat)[leftWord].Load() != 0 }

// Fail posts the reason why the communicator is dead, unless there is one already.
func (b *Board) Fail(reason string) {
	if n := b.notice; n.state.CompareAndSwap(noFailure, writingFailure) {
		n.length = uint32(copy(n.text[:], reason))
		n.state.Store(postedFailure)
	}
}

// Failure returns the reason that some rank has given for failing.
func (b *Board) Failure() (reason string, failed bool) {
	switch n := b.notice; n.state.Load() {
	case noFailure:
		return "", false
	case writingFailure:
		return "another rank has failed", true
	default:
		return string(n.text[:n.length]), true
	}
}
