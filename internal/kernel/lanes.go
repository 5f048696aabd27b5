package kernel

import (
	"math"
	"unsafe"
)

// The ways in which a [Mean] widens terms and narrows sums. ../cuda/kernels/mean.cu must give the same bits.

// lanesOf returns the elements at p, and the lanes of as many at wide.
func lanesOf[T, Lanes any](p, wide unsafe.Pointer, bytes int) ([]T, []Lanes) {
	s := elements[T](p, bytes)
	return s, unsafe.Slice((*Lanes)(wide), len(s))
}

func widenInteger[T integer, Lane signed](wide, src unsafe.Pointer, bytes int, _ float64) {
	s, w := lanesOf[T, Lane](src, wide, bytes)
	for i, x := range s {
		w[i] = Lane(x)
	}
}

func narrowInteger[T integer, Lane signed](dst, wide unsafe.Pointer, bytes, terms int, _ float64) {
	d, w := lanesOf[T, Lane](dst, wide, bytes)
	for i, sum := range w {
		d[i] = T(sum / Lane(terms))
	}
}

// A pair is the two lanes of a term, or their sums.
type pair[T any] struct{ upper, lower T }

func splitInteger[T int64 | uint64](wide, src unsafe.Pointer, bytes int, _ float64) {
	s, w := lanesOf[T, pair[int64]](src, wide, bytes)
	for i, x := range s {
		w[i] = pair[int64]{int64(x >> 32), int64(uint32(x))}
	}
}

// joinInteger is a long division with digits of 32 bits. That rounds down, so a negative mean may need a step back.
func joinInteger[T int64 | uint64](dst, wide unsafe.Pointer, bytes, terms int, _ float64) {
	d, w := lanesOf[T, pair[int64]](dst, wide, bytes)
	n := int64(terms)
	for i, sum := range w {
		upper := sum.upper + sum.lower>>32
		digit, carry := upper/n, upper%n
		if carry < 0 {
			digit, carry = digit-1, carry+n
		}
		lower := carry<<32 | int64(uint32(sum.lower))
		mean := T(digit<<32 + lower/n)
		if mean < 0 && lower%n != 0 {
			mean++
		}
		d[i] = mean
	}
}

// splitFloat is exact. It leaves a term below the unit whole, so that tiny ones and -0 lose nothing.
func splitFloat[T float](wide, src unsafe.Pointer, bytes int, unit float64) {
	s, w := lanesOf[T, pair[T]](src, wide, bytes)
	for i, x := range s {
		w[i] = pair[T]{0, x}
		if size := math.Abs(float64(x)); size >= unit && size <= math.MaxFloat64 {
			units := math.Trunc(float64(x) / unit)
			w[i] = pair[T]{T(units), x - T(units*unit)}
		}
	}
}

func joinFloat[T float](dst, wide unsafe.Pointer, bytes, terms int, unit float64) {
	d, w := lanesOf[T, pair[T]](dst, wide, bytes)
	n, largest := float64(terms), math.MaxFloat64
	if unsafe.Sizeof(d[0]) == 4 {
		largest = math.MaxFloat32
	}
	for i, sum := range w {
		d[i] = sum.lower / T(terms)
		if units, rest := float64(sum.upper), float64(sum.lower); units != 0 && math.Abs(rest) <= largest {
			// The products are exact, so it does not matter whether they are fused.
			whole := math.Trunc(units / n)
			mean := whole*unit + ((units-whole*n)*unit+rest)/n
			// Thousands of float32 terms round their sum of units, perhaps upward.
			d[i] = T(max(-largest, min(mean, largest)))
		}
	}
}

func (h half) widenTerms(wide, src unsafe.Pointer, bytes int, _ float64) {
	s, w := lanesOf[uint16, float64](src, wide, bytes)
	for i := widenVector(h.typ, wide, src, len(s)); i < len(s); i++ {
		w[i] = float64(h.widen(s[i]))
	}
}

// dropped is the bits of a float64 that are rounded to odd on its way to a half. What is left has at least
// two bits more than a half, and passes through a float32 unchanged, so the mean is in effect rounded once.
const dropped = 1<<39 - 1

func (h half) narrowSums(dst, wide unsafe.Pointer, bytes, terms int, _ float64) {
	d, w := lanesOf[uint16, float64](dst, wide, bytes)
	for i := narrowVector(h.typ, dst, wide, len(d), terms); i < len(d); i++ {
		mean := math.Float64bits(w[i] / float64(terms))
		d[i] = h.narrow(float32(math.Float64frombits((mean | (mean&dropped + dropped)) &^ dropped)))
	}
}

func allBelow[T float](s []T, limit float64) bool {
	for _, x := range s {
		if !(math.Abs(float64(x)) < limit) {
			return false
		}
	}
	return true
}

func divide[T float](s []T, by int) {
	for i := range s {
		s[i] /= T(by)
	}
}
