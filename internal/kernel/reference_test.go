package kernel

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
)

// The reference works on bit patterns, with big integers and float64, and shares no code with the
// kernels. A float64 has more than twice the digits of the narrower formats, so rounding twice is harmless.

// A format describes the bits of a real type. Integers have no exponent.
type format struct {
	bits, exponentBits int
	signed             bool
}

var formats = map[Type]format{
	Int8: {8, 0, true}, Int16: {16, 0, true}, Int32: {32, 0, true}, Int64: {64, 0, true},
	Uint8: {8, 0, false}, Uint16: {16, 0, false}, Uint32: {32, 0, false}, Uint64: {64, 0, false},
	Float16: {16, 5, true}, BFloat16: {16, 8, true}, Float32: {32, 8, true}, Float64: {64, 11, true},
}

func (f format) isFloat() bool       { return f.exponentBits > 0 }
func (f format) mask() uint64        { return math.MaxUint64 >> (64 - f.bits) }
func (f format) sign() uint64        { return 1 << (f.bits - 1) }
func (f format) fractionBits() int   { return f.bits - 1 - f.exponentBits }
func (f format) bias() int           { return 1<<(f.exponentBits-1) - 1 }
func (f format) infinity() uint64    { return (1<<f.exponentBits - 1) << f.fractionBits() }
func (f format) isNaN(x uint64) bool { return f.isFloat() && x&^f.sign() > f.infinity() }

// same reports whether x and y are the same bits or both NaN.
func (f format) same(x, y uint64) bool { return x == y || f.isNaN(x) && f.isNaN(y) }

func (f format) pack(values []uint64) []byte {
	var b []byte
	for _, x := range values {
		b = binary.LittleEndian.AppendUint64(b, x)[:len(b)+f.bits/8]
	}
	return b
}

func (f format) element(b []byte, i int) uint64 {
	var word [8]byte
	copy(word[:f.bits/8], b[i*f.bits/8:])
	return binary.LittleEndian.Uint64(word[:])
}

func (f format) toInteger(x uint64) *big.Int {
	if f.signed && x&f.sign() != 0 {
		return big.NewInt(int64(x | ^f.mask()))
	}
	return new(big.Int).SetUint64(x)
}

func (f format) fromInteger(v *big.Int) uint64 {
	return v.And(v, new(big.Int).SetUint64(f.mask())).Uint64()
}

func (f format) toFloat(x uint64) float64 {
	magnitude := x &^ f.sign()
	v := math.Inf(1)
	switch {
	case f.isNaN(x):
		return math.NaN()
	case magnitude < f.infinity():
		exponent := max(int(magnitude>>f.fractionBits()), 1)
		digits := magnitude - uint64(exponent-1)<<f.fractionBits()
		v = math.Ldexp(float64(digits), exponent-f.bias()-f.fractionBits())
	}
	if x != magnitude {
		return -v
	}
	return v
}

func (f format) fromFloat(v float64) uint64 {
	switch {
	case math.IsNaN(v):
		return f.infinity() | 1
	case math.Signbit(v):
		return f.sign() | f.fromFloat(-v)
	case v == 0:
		return 0
	case math.IsInf(v, 1):
		return f.infinity()
	}
	_, power := math.Frexp(v)
	exponent := max(power-1+f.bias(), 1)
	digits := math.RoundToEven(math.Ldexp(v, f.fractionBits()+f.bias()-exponent))
	return min(uint64(exponent-1)<<f.fractionBits()+uint64(digits), f.infinity())
}

func (f format) reduce(op Op, x, y uint64) uint64 {
	if f.isFloat() {
		a, b := f.toFloat(x), f.toFloat(y)
		return f.fromFloat([]float64{Sum: a + b, Prod: a * b, Min: min(a, b), Max: max(a, b)}[op])
	}
	a, b := f.toInteger(x), f.toInteger(y)
	switch op {
	case Sum:
		return f.fromInteger(a.Add(a, b))
	case Prod:
		return f.fromInteger(a.Mul(a, b))
	case Min, Max:
		if (a.Cmp(b) < 0) == (op == Min) {
			return x
		}
		return y
	default:
		return []uint64{And: x & y, Or: x | y, Xor: x ^ y}[op]
	}
}

// mean is the true one, rounded once.
func (f format) mean(terms []uint64) uint64 {
	if !f.isFloat() {
		sum := new(big.Int)
		for _, x := range terms {
			sum.Add(sum, f.toInteger(x))
		}
		return f.fromInteger(sum.Quo(sum, big.NewInt(int64(len(terms)))))
	}
	sum, unbounded := new(big.Float).SetPrec(2200).SetFloat64(math.Copysign(0, -1)), 0.0
	for _, x := range terms {
		if x&^f.sign() >= f.infinity() {
			unbounded += f.toFloat(x)
		} else {
			sum.Add(sum, big.NewFloat(f.toFloat(x)))
		}
	}
	if unbounded != 0 {
		return f.fromFloat(unbounded)
	}
	mean, _ := sum.Quo(sum, big.NewFloat(float64(len(terms)))).Float64()
	return f.fromFloat(mean)
}

// edges returns the values at which arithmetic changes its ways, with both signs.
func (f format) edges() []uint64 {
	values := []uint64{0, 1, 2, 3, f.sign() - 1, f.sign() - 2, 1 << (f.bits / 2), 1<<(f.bits/2) - 1}
	if f.isFloat() {
		inf, normal, one := f.infinity(), uint64(1)<<f.fractionBits(), f.fromFloat(1)
		halfUnit := f.fromFloat(math.Ldexp(1, -f.fractionBits()-1))
		values = append(values, normal-1, normal, f.fromFloat(0.5), one, one+1, halfUnit, inf-1, inf, inf+1, inf+normal/2)
	}
	for _, x := range values {
		values = append(values, x|f.sign())
	}
	return values
}

// pairs returns n pairs of operands in random order: every pair of edges, random bits, and
// values close to each other, whose sums round and cancel.
func (f format) pairs(n int) (a, b []uint64) {
	for _, x := range f.edges() {
		for _, y := range f.edges() {
			a, b = append(a, x), append(b, y)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for len(a) < n {
		x, y := r.Uint64()&f.mask(), r.Uint64()&f.mask()
		if len(a)%2 == 0 {
			y = x ^ y&f.sign() ^ y>>r.IntN(f.bits)
		}
		a, b = append(a, x), append(b, y)
	}
	r.Shuffle(len(a), func(i, j int) { a[i], a[j], b[i], b[j] = a[j], a[i], b[j], b[i] })
	return a, b
}
