package verify

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/x448/float16"
)

// A value is an operand or a result of a reduction. Operands are whole numbers,
// so small that every partial result is exact in the type that holds it. The result
// is then the same in any order, and is compared bit for bit.
type value struct {
	re, im  int64
	index   int64 // for minloc and maxloc
	divisor int64 // of an average; otherwise 0
}

// hash gives 64 well-mixed bits for each seed, rank and index (SplitMix64's finaliser).
func (d Data) hash(rank, index int) uint64 {
	x := (d.Seed<<44 ^ uint64(rank)<<16 ^ uint64(index) + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// noise fills an element that is only moved, for which any bits will do.
func (d Data) noise(element []byte, rank, index int) {
	var random [16]byte
	h := d.hash(rank, index)
	binary.LittleEndian.PutUint64(random[:], h)
	binary.LittleEndian.PutUint64(random[8:], ^bits.Reverse64(h))
	copy(element, random[:])
}

// exactBits returns b such that the type holds every whole number below 2^b.
func (d Data) exactBits() int {
	switch d.Type {
	case kernel.Float16:
		return 11
	case kernel.BFloat16:
		return 8
	case kernel.Float32, kernel.Complex64:
		return 24
	case kernel.Float64, kernel.Complex128:
		return 53
	default:
		return min(8*d.Type.Size()-1, 62)
	}
}

// share bounds the operands of a sum.
func (d Data) share() int64 { return max((1<<d.exactBits()-1)/int64(d.Ranks), 3) }

// operand returns element index of rank's input.
func (d Data) operand(rank, index int) value {
	h, exact := d.hash(rank, index), d.exactBits()
	if d.overflows() {
		return d.largeTerm(h)
	}
	limit := int64(1)<<exact - 1
	sign := int64(1)
	if !d.unsigned() && h&1 != 0 {
		sign = -1
	}
	random := int64(h >> 2)
	// Where not all ranks can weigh in without overflow, they take turns from one element to the next.
	turn := int64((rank + index) % d.Ranks)
	switch d.Op {
	case kernel.Sum, kernel.Avg:
		share := d.share()
		if turn >= limit/share {
			return value{}
		}
		return value{re: sign * (1 + random%share), im: 1 + int64(bits.Reverse64(h)>>2)%share}
	case kernel.Prod:
		return d.factor(rank, sign, random, turn < int64(exact-2)/2)
	case kernel.And:
		return value{re: limit &^ (1 << (random % int64(exact)))}
	case kernel.Or:
		return value{re: 1 << (random % int64(exact))}
	case kernel.MinLoc, kernel.MaxLoc:
		// Few values, so that there are ties, and indices that do not follow the ranks.
		return value{re: sign * (1 + random%4), index: turn}
	default:
		return value{re: sign * (1 + random%limit)}
	}
}

// factor returns an operand of a product: 2 or 3 if large is set, else 1, times a unit.
func (d Data) factor(rank int, sign, random int64, large bool) value {
	v := value{re: sign}
	if large {
		v.re *= 2 + random&1
	}
	switch {
	case !d.IsComplex():
	case rank == 0:
		// Every result includes rank 0, so no part of one is a zero, whose sign would depend on the order.
		v.im = 2 * v.re
	case random&2 != 0:
		v.re, v.im = 0, v.re
	}
	return v
}

// result combines element index of the ranks first to last.
func (d Data) result(first, last, index int) value {
	if d.overflows() && d.IsInteger() {
		return d.wholeMean(first, last, index)
	}
	v := d.operand(first, index)
	for rank := first + 1; rank <= last; rank++ {
		v = combine(d.Op, v, d.operand(rank, index))
	}
	if d.Op == kernel.Avg {
		v.divisor = int64(last - first + 1)
	}
	return v
}

func combine(op kernel.Op, a, b value) value {
	switch op {
	case kernel.Sum, kernel.Avg:
		return value{re: a.re + b.re, im: a.im + b.im}
	case kernel.Prod:
		return value{re: a.re*b.re - a.im*b.im, im: a.re*b.im + a.im*b.re}
	case kernel.And:
		return value{re: a.re & b.re}
	case kernel.Or:
		return value{re: a.re | b.re}
	case kernel.Xor:
		return value{re: a.re ^ b.re}
	}
	better := b.re < a.re
	if op == kernel.Max || op == kernel.MaxLoc {
		better = b.re > a.re
	}
	if better || b.re == a.re && b.index < a.index {
		return b
	}
	return a
}

// encode stores v in the element type. Only the division of an average rounds.
func (d Data) encode(element []byte, v value) {
	order, divisor := binary.NativeEndian, max(v.divisor, 1)
	whole, re, im := uint64(v.re/divisor), float64(v.re)/float64(divisor), float64(v.im)/float64(divisor)
	switch d.Type {
	case kernel.Int8, kernel.Uint8:
		element[0] = byte(whole)
	case kernel.Int16, kernel.Uint16:
		order.PutUint16(element, uint16(whole))
	case kernel.Int32, kernel.Uint32:
		order.PutUint32(element, uint32(whole))
	case kernel.Int64, kernel.Uint64:
		order.PutUint64(element, whole)
	case kernel.Float16:
		order.PutUint16(element, float16.Fromfloat32(d.rounded(re)).Bits())
	case kernel.BFloat16:
		order.PutUint16(element, uint16(math.Float32bits(d.rounded(re))>>16))
	case kernel.Complex64:
		order.PutUint32(element[4:], math.Float32bits(float32(im)))
		fallthrough
	case kernel.Float32:
		order.PutUint32(element, math.Float32bits(float32(re)))
	case kernel.Complex128:
		order.PutUint64(element[8:], math.Float64bits(im))
		fallthrough
	case kernel.Float64:
		order.PutUint64(element, math.Float64bits(re))
	}
	if d.IsLocated() {
		order.PutUint64(element[8:], uint64(v.index))
	}
}

// rounded returns x with the significant bits of a 16-bit float, to which it then converts exactly.
func (d Data) rounded(x float64) float32 {
	fraction, exponent := math.Frexp(x)
	return float32(math.Ldexp(math.RoundToEven(math.Ldexp(fraction, d.exactBits())), exponent-d.exactBits()))
}

// decode reads a real float.
func (d Data) decode(element []byte) float64 {
	switch order := binary.NativeEndian; d.Type {
	case kernel.Float16:
		return float64(float16.Frombits(order.Uint16(element)).Float32())
	case kernel.BFloat16:
		return float64(math.Float32frombits(uint32(order.Uint16(element)) << 16))
	case kernel.Float32:
		return float64(math.Float32frombits(order.Uint32(element)))
	default:
		return math.Float64frombits(order.Uint64(element))
	}
}
