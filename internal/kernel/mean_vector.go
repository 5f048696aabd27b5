//go:build (amd64 || arm64) && !race && !purego

package kernel

import "unsafe"

func divideVector(t Type, p unsafe.Pointer, bytes, by int) bool {
	// The reciprocal of a power of two is exact, so the faster multiplication gives the same bits.
	switch exact := by&(by-1) == 0; {
	case active == portable:
		return false
	case t == Float32 && exact:
		scaleFloat32(p, bytes, 1/float32(by))
	case t == Float32:
		divideFloat32(p, bytes, float32(by))
	case exact:
		scaleFloat64(p, bytes, 1/float64(by))
	default:
		divideFloat64(p, bytes, float64(by))
	}
	return true
}

// inRounds returns how much of n the assembly takes, which knows only whole rounds of a loop.
func inRounds(n, round int) int {
	if active == portable {
		return 0
	}
	return n - n%round
}

// greatestVector returns the greatest 32-bit word among the first done bytes, after masking each two of them.
func greatestVector(p unsafe.Pointer, bytes int, mask uint64) (most uint32, done int) {
	if done = inRounds(bytes, 64); done > 0 {
		most = greatestWord(p, done, mask)
	}
	return most, done
}

// widenVector widens the first of n halves, and returns how many.
func widenVector(t Type, wide, src unsafe.Pointer, n int) int {
	switch n = inRounds(n, 8); {
	case n == 0:
	case t == Float16:
		widenFloat16(wide, src, n)
	default:
		widenBFloat16(wide, src, n)
	}
	return n
}

// narrowVector narrows the first of n sums to halves, and returns how many.
func narrowVector(t Type, dst, wide unsafe.Pointer, n, terms int) int {
	switch n = inRounds(n, 8); {
	case n == 0:
	case t == Float16:
		narrowFloat16(dst, wide, n, float64(terms))
	default:
		narrowBFloat16(dst, wide, n, float64(terms))
	}
	return n
}

//go:noescape
func divideFloat32(p unsafe.Pointer, bytes int, by float32)

//go:noescape
func divideFloat64(p unsafe.Pointer, bytes int, by float64)

//go:noescape
func scaleFloat32(p unsafe.Pointer, bytes int, by float32)

//go:noescape
func scaleFloat64(p unsafe.Pointer, bytes int, by float64)

//go:noescape
func greatestWord(p unsafe.Pointer, bytes int, mask uint64) uint32

func widenFloat16(wide, src unsafe.Pointer, n int)
func widenBFloat16(wide, src unsafe.Pointer, n int)
func narrowFloat16(dst, wide unsafe.Pointer, n int, terms float64)
func narrowBFloat16(dst, wide unsafe.Pointer, n int, terms float64)
