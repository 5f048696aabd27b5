package check

import (
	"encoding/binary"
	"fmt"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/x448/float16"
)

// number writes an element of a buffer in decimal.
func number(t kernel.Type, memory []byte, at int) string {
	return [...]func([]byte) string{
		kernel.Int8: decimal[int8], kernel.Int16: decimal[int16], kernel.Int32: decimal[int32], kernel.Int64: decimal[int64],
		kernel.Uint8: decimal[uint8], kernel.Uint16: decimal[uint16], kernel.Uint32: decimal[uint32], kernel.Uint64: decimal[uint64],
		kernel.Float16: decimal[float16.Float16], kernel.BFloat16: decimal[collective.BFloat16],
		kernel.Float32: decimal[float32], kernel.Float64: decimal[float64],
		kernel.Complex64: decimal[complex64], kernel.Complex128: decimal[complex128],
	}[t](memory[at*t.Size():])
}

func decimal[T any](memory []byte) string {
	var v T
	_, _ = binary.Decode(memory, binary.NativeEndian, &v) // T has a fixed size, and memory is long enough
	return fmt.Sprint(v)
}
