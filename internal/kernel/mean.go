package kernel

import (
	"math"
	"math/bits"
	"unsafe"
)

// Mean averages elements of one type without overflow. Each term is widened to one or two lanes,
// the lanes are added with the kernel of Sum in any order, and the sums are narrowed to the mean.
//
//	8-bit integers          an int32
//	16- and 32-bit integers an int64
//	64-bit integers         two int64: the upper and the lower 32 bits
//	float16, bfloat16       a float64
//	float32, float64        two of the same: the whole multiples of [Mean.Unit], and the rest
//
// A complex number is two floats. Lengths are those of the elements, in bytes, before they are widened.
type Mean struct {
	part Type
	unit float64
	*widening
}

// A widening is what the mean of one type does.
type widening struct {
	lane   Type
	growth int
	widen  func(wide, src unsafe.Pointer, bytes int, unit float64)
	narrow func(dst, wide unsafe.Pointer, bytes, terms int, unit float64)
}

var widenings = [...]widening{
	Int8:     {Int32, 4, widenInteger[int8, int32], narrowInteger[int8, int32]},
	Uint8:    {Int32, 4, widenInteger[uint8, int32], narrowInteger[uint8, int32]},
	Int16:    {Int64, 4, widenInteger[int16, int64], narrowInteger[int16, int64]},
	Uint16:   {Int64, 4, widenInteger[uint16, int64], narrowInteger[uint16, int64]},
	Int32:    {Int64, 2, widenInteger[int32, int64], narrowInteger[int32, int64]},
	Uint32:   {Int64, 2, widenInteger[uint32, int64], narrowInteger[uint32, int64]},
	Int64:    {Int64, 2, splitInteger[int64], joinInteger[int64]},
	Uint64:   {Int64, 2, splitInteger[uint64], joinInteger[uint64]},
	Float16:  {Float64, 4, ieeeHalf.widenTerms, ieeeHalf.narrowSums},
	BFloat16: {Float64, 4, brainHalf.widenTerms, brainHalf.narrowSums},
	Float32:  {Float32, 2, splitFloat[float32], joinFloat[float32]},
	Float64:  {Float64, 2, splitFloat[float64], joinFloat[float64]},
}

// NewMean returns the mean of up to so many terms, at most 2²³. All who add to one sum must pass the same number.
func NewMean(t Type, terms int) Mean {
	m := Mean{part: t.component(), widening: &widenings[t.component()]}
	// The rests of all terms, and as many units again, stay below half of the type's range.
	switch headroom := bits.Len(uint(terms-1)) + 2; m.part {
	case Float32:
		m.unit = math.Ldexp(1, 128-headroom)
	case Float64:
		m.unit = math.Ldexp(1, 1024-headroom)
	}
	return m
}

// Part returns the type of the terms, or of their parts if they are complex.
func (m Mean) Part() Type { return m.part }

// Lane returns the type in which widened terms are added.
func (m Mean) Lane() Type { return m.lane }

// Growth returns how many times as long a widened term is.
func (m Mean) Growth() int { return m.growth }

// Unit returns the power of two below which terms of float32 or float64 cannot overflow their sum, and 0 for other types.
func (m Mean) Unit() float64 { return m.unit }

// stretch is the bytes that assembly gets at a time, since it cannot be preempted.
const stretch = 256 << 10

// Widen writes the lanes of the terms at src. wide must be apart from src, and aligned for a lane.
func (m Mean) Widen(wide, src unsafe.Pointer, bytes int) {
	for at := 0; at < bytes; at += stretch {
		m.widen(unsafe.Add(wide, at*m.growth), unsafe.Add(src, at), min(stretch, bytes-at), m.unit)
	}
}

// Narrow writes the means of the sums at wide, each of which has so many terms. Integers are truncated toward zero.
func (m Mean) Narrow(dst, wide unsafe.Pointer, bytes, terms int) {
	for at := 0; at < bytes; at += stretch {
		m.narrow(unsafe.Add(dst, at), unsafe.Add(wide, at*m.growth), min(stretch, bytes-at), terms, m.unit)
	}
}

// HasShortcut reports whether most terms need no widening: if none is [Mean.Huge],
// their plain sum and [Mean.Divide] give the same bits as the lanes do.
func (m Mean) HasShortcut() bool { return m.unit != 0 }

// Huge reports whether some term is a NaN, or has a magnitude of [Mean.Unit] or more. The mean must have a shortcut.
func (m Mean) Huge(src unsafe.Pointer, bytes int) bool {
	// The order of magnitudes is that of their bits, and for a power of two the upper 32 decide.
	mask, limit := uint64(0x7fffffff_7fffffff), math.Float32bits(float32(m.unit))
	if m.part == Float64 {
		mask, limit = 0x7fffffff_00000000, uint32(math.Float64bits(m.unit)>>32)
	}
	for at := 0; at < bytes; at += stretch {
		p, n := unsafe.Add(src, at), min(stretch, bytes-at)
		most, done := greatestVector(p, n, mask)
		if most >= limit || done < n && m.hugePortable(unsafe.Add(p, done), n-done) {
			return true
		}
	}
	return false
}

func (m Mean) hugePortable(p unsafe.Pointer, bytes int) bool {
	if m.part == Float32 {
		return !allBelow(elements[float32](p, bytes), m.unit)
	}
	return !allBelow(elements[float64](p, bytes), m.unit)
}

// Divide turns plain sums of so many terms into their means. The mean must have a shortcut.
func (m Mean) Divide(p unsafe.Pointer, bytes, terms int) {
	switch {
	case divideVector(m.part, p, bytes, terms):
	case m.part == Float32:
		divide(elements[float32](p, bytes), terms)
	default:
		divide(elements[float64](p, bytes), terms)
	}
}
