package main

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

// A format is how the numbers of an element are stored. A complex element has two.
type format struct {
	bytes    int
	fraction int // bits; 0 in an integer
}

func formatOf(t kernel.Type) format {
	switch t {
	case kernel.Float16:
		return format{2, 10}
	case kernel.BFloat16:
		return format{2, 7}
	case kernel.Float32, kernel.Complex64:
		return format{4, 23}
	case kernel.Float64, kernel.Complex128:
		return format{8, 52}
	}
	return format{t.Size(), 0}
}

func (f format) sign() uint64 { return 1 << (8*f.bytes - 1) }

// These two are the bits of floats.
func (f format) infinity() uint64 { return f.sign() - 1<<f.fraction }
func (f format) one() uint64      { return f.infinity() >> 1 & f.infinity() }

func (f format) read(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b[:f.bytes])
	return binary.LittleEndian.Uint64(word[:])
}

func (f format) isNaN(b []byte) bool { return f.fraction > 0 && f.read(b)&^f.sign() > f.infinity() }

// edges returns the values at which arithmetic has special cases, with either sign.
func (f format) edges() (values []uint64) {
	positive := []uint64{0, 1, 2, f.sign() - 1}
	if unit := uint64(1) << f.fraction; f.fraction > 0 {
		halfStep := f.one() - uint64(f.fraction+1)*unit // makes a tie when added to 1, or to the next value
		positive = append(positive, unit-1, unit, halfStep, f.one(), f.one()+1, f.infinity()-1, f.infinity(), f.infinity()+1)
	}
	for _, v := range positive {
		values = append(values, v, v|f.sign())
	}
	return values
}

// random returns any bits. Every other float is near 1, so that sums are rounded and products do not overflow.
func (f format) random(r *rand.Rand) uint64 {
	if f.fraction == 0 || r.IntN(2) == 0 {
		return r.Uint64()
	}
	return r.Uint64()&f.sign() | (f.one() + r.Uint64N(4<<f.fraction))
}

// poolLength is prime, so that in a vector of repeated pools a value comes to every lane of a thread.
const poolLength = 2003

// operands returns numbers for the two sides of an operator: every pair of edges, and then random ones.
func (f format) operands() (sides [2][]uint64) {
	for _, a := range f.edges() {
		for _, b := range f.edges() {
			sides[0], sides[1] = append(sides[0], a), append(sides[1], b)
		}
	}
	for r := rand.New(rand.NewPCG(1, 2)); len(sides[0]) < poolLength; {
		sides[0], sides[1] = append(sides[0], f.random(r)), append(sides[1], f.random(r))
	}
	return sides
}

// An element is what an operator works on.
type element struct {
	format
	size, alignment int
	located         bool      // a number, padding to 8 bytes, and an index
	pools           [2][]byte // of values for the two sides
}

func elementOf(op kernel.Op, t kernel.Type) element {
	f := formatOf(t)
	e := element{format: f, size: t.Size(), alignment: f.bytes, located: op == kernel.MinLoc || op == kernel.MaxLoc}
	sides, r := f.operands(), rand.New(rand.NewPCG(3, 4))
	if op == kernel.Prod && t == kernel.Complex128 {
		// Products of these are exact, so it does not matter whether the CPU fuses them with the additions.
		sides = formatOf(kernel.Float32).operands()
		for _, side := range sides {
			for i, bits := range side {
				side[i] = math.Float64bits(float64(math.Float32frombits(uint32(bits))))
			}
		}
	}
	if e.located {
		e.size, e.alignment = 16, 8
	}
	for i, side := range sides {
		for _, bits := range side {
			e.pools[i] = append(e.pools[i], binary.LittleEndian.AppendUint64(nil, bits)[:f.bytes]...)
			if e.located {
				padding := binary.LittleEndian.AppendUint64(nil, r.Uint64())[f.bytes:]
				e.pools[i] = binary.LittleEndian.AppendUint64(append(e.pools[i], padding...), uint64(r.Int64N(5)-2)<<31)
			}
		}
	}
	return e
}

// excuses reports whether byte i of two vectors may differ: it is padding, or in a number that is NaN in both.
func (e element) excuses(got, want []byte, i int) bool {
	if e.located {
		return e.bytes <= i%e.size && i%e.size < 8
	}
	i &^= e.bytes - 1
	return e.isNaN(got[i:]) && e.isNaN(want[i:])
}
