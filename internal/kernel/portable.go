package kernel

import "unsafe"

type (
	signed   interface{ int8 | int16 | int32 | int64 }
	unsigned interface {
		uint8 | uint16 | uint32 | uint64
	}
	integer interface{ signed | unsigned }
	float   interface{ float32 | float64 }
	ordered interface{ integer | float }
	number  interface {
		ordered | complex64 | complex128
	}
)

var portable = portableLevel()

func portableLevel() *level {
	l := &level{name: "portable"}
	k := &l.kernels
	addInteger[int8](k, Int8)
	addInteger[int16](k, Int16)
	addInteger[int32](k, Int32)
	addInteger[int64](k, Int64)
	addInteger[uint8](k, Uint8)
	addInteger[uint16](k, Uint16)
	addInteger[uint32](k, Uint32)
	addInteger[uint64](k, Uint64)
	addOrdered[float32](k, Float32)
	addOrdered[float64](k, Float64)
	ieeeHalf.addTo(k)
	brainHalf.addTo(k)
	k[Prod][Complex64] = prod[complex64]
	k[Prod][Complex128] = prod[complex128]
	return l
}

func addOrdered[T ordered](k *table, t Type) {
	k[Sum][t], k[Prod][t] = sum[T], prod[T]
	k[Min][t], k[Max][t] = minimum[T], maximum[T]
	k[MinLoc][t], k[MaxLoc][t] = minLoc[T], maxLoc[T]
}

func addInteger[T integer](k *table, t Type) {
	addOrdered[T](k, t)
	k[And][t], k[Or][t], k[Xor][t] = and[T], or[T], xor[T]
}

func elements[T any](p unsafe.Pointer, bytes int) []T {
	var zero T
	return unsafe.Slice((*T)(p), uintptr(bytes)/unsafe.Sizeof(zero))
}

func operands[T any](dst, a, b unsafe.Pointer, bytes int) (d, x, y []T) {
	return elements[T](dst, bytes), elements[T](a, bytes), elements[T](b, bytes)
}

// The loops below must not be unrolled by hand: the compiler may order the operands of each copy
// differently, and that order decides which of two NaN payloads survives.

func sum[T ordered](dst, a, b unsafe.Pointer, bytes int) {
	d, x, y := operands[T](dst, a, b, bytes)
	for i := range d {
		d[i] = x[i] + y[i]
	}
}

func prod[T number](dst, a, b unsafe.Pointer, bytes int) {
	d, x, y := operands[T](dst, a, b, bytes)
	for i := range d {
		d[i] = x[i] * y[i]
	}
}

func minimum[T ordered](dst, a, b unsafe.Pointer, bytes int) {
	d, x, y := operands[T](dst, a, b, bytes)
	for i := range d {
		d[i] = min(x[i], y[i])
	}
}

func maximum[T ordered](dst, a, b unsafe.Pointer, bytes int) {
	d, x, y := operands[T](dst, a, b, bytes)
	for i := range d {
		d[i] = max(x[i], y[i])
	}
}

func and[T integer](dst, a, b unsafe.Pointer, bytes int) {
	d, x, y := operands[T](dst, a, b, bytes)
	for i := range d {
		d[i] = x[i] & y[i]
	}
}

func or[T integer](dst, a, b unsafe.Pointer, bytes int) {
	d, x, y := operands[T](dst, a, b, bytes)
	for i := range d {
		d[i] = x[i] | y[i]
	}
}

func xor[T integer](dst, a, b unsafe.Pointer, bytes int) {
	d, x, y := operands[T](dst, a, b, bytes)
	for i := range d {
		d[i] = x[i] ^ y[i]
	}
}
