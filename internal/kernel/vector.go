//go:build (amd64 || arm64) && !race && !purego

package kernel

import "unsafe"

// vectorKernels returns the kernels that both architectures have in assembly.
// Sums and products wrap around, so signed and unsigned types share theirs.
func vectorKernels() table {
	k := table{
		Sum: {
			Int8: sumInt8, Int16: sumInt16, Int32: sumInt32, Int64: sumInt64,
			Uint8: sumInt8, Uint16: sumInt16, Uint32: sumInt32, Uint64: sumInt64,
			Float16: sumFloat16, BFloat16: sumBFloat16, Float32: sumFloat32, Float64: sumFloat64,
		},
		Prod: {
			Int8: prodInt8, Int16: prodInt16, Int32: prodInt32, Int64: prodInt64,
			Uint8: prodInt8, Uint16: prodInt16, Uint32: prodInt32, Uint64: prodInt64,
			Float16: prodFloat16, BFloat16: prodBFloat16, Float32: prodFloat32, Float64: prodFloat64,
		},
		Min: {
			Int8: minInt8, Int16: minInt16, Int32: minInt32, Int64: minInt64,
			Uint8: minUint8, Uint16: minUint16, Uint32: minUint32, Uint64: minUint64,
			Float16: minFloat16, BFloat16: minBFloat16, Float32: minFloat32, Float64: minFloat64,
		},
		Max: {
			Int8: maxInt8, Int16: maxInt16, Int32: maxInt32, Int64: maxInt64,
			Uint8: maxUint8, Uint16: maxUint16, Uint32: maxUint32, Uint64: maxUint64,
			Float16: maxFloat16, BFloat16: maxBFloat16, Float32: maxFloat32, Float64: maxFloat64,
		},
	}
	for t := Int8; t <= Uint64; t++ {
		k[And][t], k[Or][t], k[Xor][t] = andBytes, orBytes, xorBytes
	}
	return k
}

func sumInt8(dst, a, b unsafe.Pointer, bytes int)
func sumInt16(dst, a, b unsafe.Pointer, bytes int)
func sumInt32(dst, a, b unsafe.Pointer, bytes int)
func sumInt64(dst, a, b unsafe.Pointer, bytes int)
func sumFloat16(dst, a, b unsafe.Pointer, bytes int)
func sumBFloat16(dst, a, b unsafe.Pointer, bytes int)
func sumFloat32(dst, a, b unsafe.Pointer, bytes int)
func sumFloat64(dst, a, b unsafe.Pointer, bytes int)

func prodInt8(dst, a, b unsafe.Pointer, bytes int)
func prodInt16(dst, a, b unsafe.Pointer, bytes int)
func prodInt32(dst, a, b unsafe.Pointer, bytes int)
func prodInt64(dst, a, b unsafe.Pointer, bytes int)
func prodFloat16(dst, a, b unsafe.Pointer, bytes int)
func prodBFloat16(dst, a, b unsafe.Pointer, bytes int)
func prodFloat32(dst, a, b unsafe.Pointer, bytes int)
func prodFloat64(dst, a, b unsafe.Pointer, bytes int)

func minInt8(dst, a, b unsafe.Pointer, bytes int)
func minInt16(dst, a, b unsafe.Pointer, bytes int)
func minInt32(dst, a, b unsafe.Pointer, bytes int)
func minInt64(dst, a, b unsafe.Pointer, bytes int)
func minUint8(dst, a, b unsafe.Pointer, bytes int)
func minUint16(dst, a, b unsafe.Pointer, bytes int)
func minUint32(dst, a, b unsafe.Pointer, bytes int)
func minUint64(dst, a, b unsafe.Pointer, bytes int)
func minFloat16(dst, a, b unsafe.Pointer, bytes int)
func minBFloat16(dst, a, b unsafe.Pointer, bytes int)
func minFloat32(dst, a, b unsafe.Pointer, bytes int)
func minFloat64(dst, a, b unsafe.Pointer, bytes int)

func maxInt8(dst, a, b unsafe.Pointer, bytes int)
func maxInt16(dst, a, b unsafe.Pointer, bytes int)
func maxInt32(dst, a, b unsafe.Pointer, bytes int)
func maxInt64(dst, a, b unsafe.Pointer, bytes int)
func maxUint8(dst, a, b unsafe.Pointer, bytes int)
func maxUint16(dst, a, b unsafe.Pointer, bytes int)
func maxUint32(dst, a, b unsafe.Pointer, bytes int)
func maxUint64(dst, a, b unsafe.Pointer, bytes int)
func maxFloat16(dst, a, b unsafe.Pointer, bytes int)
func maxBFloat16(dst, a, b unsafe.Pointer, bytes int)
func maxFloat32(dst, a, b unsafe.Pointer, bytes int)
func maxFloat64(dst, a, b unsafe.Pointer, bytes int)

func andBytes(dst, a, b unsafe.Pointer, bytes int)
func orBytes(dst, a, b unsafe.Pointer, bytes int)
func xorBytes(dst, a, b unsafe.Pointer, bytes int)

func pause()

//go:noescape
func prefetch(p unsafe.Pointer, bytes int)
