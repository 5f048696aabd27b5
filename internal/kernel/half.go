package kernel

import (
	"math"
	"unsafe"

	"github.com/x448/float16"
)

// BFloat16From rounds f to the nearest bfloat16, ties to even. A NaN stays a NaN.
func BFloat16From(f float32) uint16 {
	u := math.Float32bits(f)
	if u&0x7fffffff > 0x7f800000 {
		// The quiet bit keeps a NaN whose payload lies in the lower half from turning into an infinity.
		return uint16(u>>16) | 0x40
	}
	return uint16((u + 0x7fff + u>>16&1) >> 16)
}

// BFloat16To widens the bfloat16 b, which is exact.
func BFloat16To(b uint16) float32 { return math.Float32frombits(uint32(b) << 16) }

func float16From(f float32) uint16 { return float16.Fromfloat32(f).Bits() }

func float16To(h uint16) float32 { return float16.Frombits(h).Float32() }

// A half is a 16-bit float format, given by its conversions.
type half struct {
	typ    Type
	widen  func(uint16) float32
	narrow func(float32) uint16
}

var (
	ieeeHalf  = half{Float16, float16To, float16From}
	brainHalf = half{BFloat16, BFloat16To, BFloat16From}
)

func (h half) kernel(op func(x, y float32) float32) Func {
	return func(dst, a, b unsafe.Pointer, bytes int) {
		d, x, y := operands[uint16](dst, a, b, bytes)
		for i := range d {
			d[i] = h.narrow(op(h.widen(x[i]), h.widen(y[i])))
		}
	}
}

func (h half) addTo(k *table) {
	t := h.typ
	k[Sum][t] = h.kernel(func(x, y float32) float32 { return x + y })
	k[Prod][t] = h.kernel(func(x, y float32) float32 { return x * y })
	k[Min][t] = h.kernel(func(x, y float32) float32 { return min(x, y) })
	k[Max][t] = h.kernel(func(x, y float32) float32 { return max(x, y) })
}
