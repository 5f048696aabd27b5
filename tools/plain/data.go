//go:build unix

package main

import (
	"bytes"
	"fmt"
	"unsafe"
)

// period is the length after which the data repeats. It is a whole number of cache lines, and divides no power of two.
const period = 1008

// buffers holds a rank's input and result. They are written and read by copying and comparing
// patterns, because Go and C do that at about the same speed, unlike a loop over elements.
type buffers struct {
	rank, size int
	src, dst   []float32
	// patterns holds two periods of each rank's input, and then of their sum.
	patterns [][2 * period]float32
}

func newBuffers(rank, size, capacity int) *buffers {
	b := &buffers{rank, size, make([]float32, capacity), make([]float32, capacity), make([][2 * period]float32, size+1)}
	for owner := range size {
		for i := range 2 * period {
			b.patterns[owner][i] = float32(1 + owner + i%period)
			b.patterns[size][i] += b.patterns[owner][i]
		}
	}
	return b
}

// writeInput fills n elements with the rank's pattern, from its element shift on.
func (b *buffers) writeInput(n, shift int) {
	for i := 0; i < n; i += period {
		copy(b.src[i:n], b.patterns[b.rank][shift%period:][:period])
	}
}

func (b *buffers) holds(data []float32, owner, shift int) bool {
	for i := 0; i < len(data); i += period {
		length := 4 * min(period, len(data)-i)
		got, want := unsafe.Pointer(&data[i]), unsafe.Pointer(&b.patterns[owner][shift%period])
		if !bytes.Equal(unsafe.Slice((*byte)(got), length), unsafe.Slice((*byte)(want), length)) {
			return false
		}
	}
	return true
}

// readResult checks the whole result of a call whose inputs were written with shift.
func (b *buffers) readResult(k kind, n int, l *layout, shift int) error {
	right := true
	switch k {
	case alltoall:
		block := n / b.size
		for peer := range b.size {
			right = right && b.holds(b.dst[peer*block:][:block], peer, b.rank*block+shift)
		}
	case alltoallv:
		rest := b.dst
		for peer, count := range l.dstCounts {
			right = right && b.holds(rest[:count], peer, l.origins[peer]+shift)
			rest = rest[count:]
		}
	case sendrecv:
		right = b.holds(b.dst[:n], (b.rank+b.size-1)%b.size, shift)
	default:
		right = b.holds(b.dst[:n], b.size, shift)
	}
	if !right {
		return fmt.Errorf("%s of %d bytes: wrong result", names[k], 4*n)
	}
	return nil
}

// A layout holds the arguments of one alltoallv.
type layout struct {
	srcCounts, dstCounts []int
	// origins says where in each peer's input the block for this rank begins.
	origins        []int
	sent, received int
}

// count returns the elements that one rank sends another in a call, from 1 to 2·mean-1. Two of a rank's counts go
// through all their combinations in a scrambled order, so on two ranks and 320 bytes nothing repeats for 6,241 calls.
func count(call, from, to, size, mean int) int {
	values := uint64(2*mean - 1)
	pair := (uint64(call)*2654435761 + uint64(from)*40503) % (values * values)
	switch to {
	case from:
		return 1 + int(pair%values)
	case (from + 1) % size:
		return 1 + int(pair/values)
	}
	x := uint64((call*size+from)*size+to) * 0x9e3779b97f4a7c15
	return 1 + int((x^x>>32)*0x9e3779b97f4a7c15>>32%values)
}

// layOut returns the layout of a call. It keeps its counts in room, which has three elements for each rank.
func layOut(room []int, call, rank, size, mean int) layout {
	l := layout{srcCounts: room[:size], dstCounts: room[size:][:size], origins: room[2*size:][:size]}
	for peer := range size {
		l.srcCounts[peer], l.dstCounts[peer], l.origins[peer] = count(call, rank, peer, size, mean), count(call, peer, rank, size, mean), 0
		l.sent += l.srcCounts[peer]
		l.received += l.dstCounts[peer]
		for before := range rank {
			l.origins[peer] += count(call, peer, before, size, mean)
		}
	}
	return l
}
