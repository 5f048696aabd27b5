package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func forEachType(t *testing.T, f func(*testing.T, Type)) {
	forEachLevel(t, func(t *testing.T) {
		for typ := range numTypes {
			t.Run(typ.String(), func(t *testing.T) { f(t, typ) })
		}
	})
}

// average adds the ranks' vectors from left to right, which rounds the most.
func average(typ Type, ranks ...[]byte) []byte {
	m, bytes := NewMean(typ, len(ranks)), len(ranks[0])
	add, _ := For(Sum, m.Lane())
	mean, sums, term := make([]byte, bytes), make([]byte, bytes*m.Growth()), make([]byte, bytes*m.Growth())
	m.Widen(at(sums), at(ranks[0]), bytes)
	for _, terms := range ranks[1:] {
		m.Widen(at(term), at(terms), bytes)
		add(at(sums), at(sums), at(term), len(sums))
	}
	m.Narrow(at(mean), at(sums), bytes, len(ranks))
	return mean
}

// near reports whether a mean of terms is as close to the true one as the rounding of their sum allows.
func (f format) near(got, want uint64, terms []uint64) bool {
	if f.same(got, want) || !f.isFloat() || f.bits == 16 || want&^f.sign() >= f.infinity() {
		return f.same(got, want)
	}
	largest := 0.0
	for _, x := range terms {
		largest = max(largest, math.Abs(f.toFloat(x)))
	}
	slack := largest * math.Ldexp(float64(len(terms)+1), -f.fractionBits()-1)
	return want&^f.sign() != got&^f.sign() && math.Abs(f.toFloat(got)-f.toFloat(want)) <= slack
}

func TestMeanMatchesReference(t *testing.T) {
	forEachType(t, func(t *testing.T, typ Type) {
		f := formats[typ.component()]
		a, b := f.pairs(1202)
		for _, ranks := range [][][]uint64{{a}, {a, b}, {a, a, b}, {b, b, b, b, a, a, a}} {
			var vectors [][]byte
			for _, values := range ranks {
				vectors = append(vectors, f.pack(values))
			}
			means := average(typ, vectors...)
			for i := range a {
				var terms []uint64
				for _, values := range ranks {
					terms = append(terms, values[i])
				}
				if got, want := f.element(means, i), f.mean(terms); !f.near(got, want, terms) {
					t.Fatalf("the mean of %#x is %#x, not %#x", terms, got, want)
				}
			}
		}
	})
}

func TestMeanOfManyEqualTerms(t *testing.T) {
	for typ := range Complex64 {
		f := formats[typ]
		for _, ranks := range []int{5, 1000, 128_000} {
			means := average(typ, slices.Repeat([][]byte{f.pack(f.edges())}, ranks)...)
			for i, x := range f.edges() {
				got, largest := f.element(means, i), x&^f.sign() == f.infinity()-1
				if !f.near(got, x, slices.Repeat([]uint64{x}, ranks)) || largest && ranks <= 1000 && got != x {
					t.Fatalf("the mean of %d times the %v %#x is %#x", ranks, typ, x, got)
				}
			}
		}
	}
}

// Just past a tie, a mean that was first rounded to float32 would go to the even neighbour.
func TestMeanOfHalvesIsRoundedOnce(t *testing.T) {
	forEachLevel(t, func(t *testing.T) {
		for _, typ := range []Type{Float16, BFloat16} {
			f := formats[typ]
			var ranks [][]byte
			for _, term := range []float64{4096, math.Ldexp(4096, -f.fractionBits()-1), 0x1p-24, 0} {
				ranks = append(ranks, f.pack(slices.Repeat([]uint64{f.fromFloat(term)}, 9)))
			}
			require.Equal(t, f.pack(slices.Repeat([]uint64{f.fromFloat(1024) + 1}, 9)), average(typ, ranks...), typ)
		}
	})
}

func TestShortcutGivesTheSameBits(t *testing.T) {
	forEachLevel(t, func(t *testing.T) {
		for _, typ := range []Type{Float32, Float64} {
			checkShortcut(t, typ, 3)
			checkShortcut(t, typ, 4)
		}
	})
}

func checkShortcut(t *testing.T, typ Type, terms int) {
	t.Helper()
	f, m := formats[typ], NewMean(typ, terms)
	a, b := f.pairs(2 * samples)
	for _, values := range [][]uint64{a, b} {
		for i, x := range values {
			values[i] = x&f.sign() | min(x&^f.sign(), f.fromFloat(m.Unit())-1)
		}
	}
	ranks := append(slices.Repeat([][]byte{f.pack(a)}, terms-1), f.pack(b))
	add, _ := For(Sum, typ)
	sums := slices.Clone(ranks[0])
	for _, vector := range ranks[1:] {
		require.False(t, m.Huge(at(vector), len(vector)))
		add(at(sums), at(sums), at(vector), len(sums))
	}
	want, dst := average(typ, ranks...), newBed(len(sums))
	checkPlacements(t, typ.Size(), typ.Size(), func(from, to, offset int) error {
		m.Divide(dst.lay(sums[from:to], offset), to-from, terms)
		return dst.holds(want[from:to])
	})
}

func TestAHugeTermIsFoundAnywhere(t *testing.T) {
	forEachLevel(t, func(t *testing.T) {
		for _, typ := range []Type{Float32, Float64} {
			f, m := formats[typ], NewMean(typ, 5)
			unit, size := f.fromFloat(m.Unit()), typ.Size()
			terms := f.pack(slices.Repeat([]uint64{f.sign() | (unit - 1)}, stretch/size+21))
			require.False(t, m.Huge(at(terms), len(terms)))
			for i := len(terms) - 40*size; i < len(terms); i += size {
				for _, huge := range []uint64{unit, unit | f.sign(), f.infinity() + 1} {
					changed := slices.Clone(terms)
					copy(changed[i:], f.pack([]uint64{huge}))
					require.True(t, m.Huge(at(changed), len(changed)), "%v %#x at byte %d", typ, huge, i)
				}
			}
		}
	})
}
