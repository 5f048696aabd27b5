package verify

import (
	"math/big"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

// overflows reports whether the terms of an average are so large that a sum in their own type would wrap or round.
// Those of float32 and float64 stay small, so that what is checked is the way that gradients take, and that is timed.
func (d Data) overflows() bool {
	return d.FullRange && d.Op == kernel.Avg && (d.IsInteger() || d.Type.Size() == 2)
}

func (d Data) unsigned() bool { return d.Type >= kernel.Uint8 && d.Type <= kernel.Uint64 }

// largeTerm returns any value of an integer type, or a whole 16-bit float of up to 2¹⁶.
func (d Data) largeTerm(h uint64) value {
	switch unused := 64 - 8*d.Type.Size(); {
	case !d.IsInteger():
		return value{re: int64(h>>(64-d.exactBits())) << (16 - d.exactBits())}
	case d.unsigned():
		return value{re: int64(h >> unused)}
	default:
		return value{re: int64(h) >> unused}
	}
}

// wholeMean returns the mean of element index of the ranks first to last, truncated toward zero.
func (d Data) wholeMean(first, last, index int) value {
	var sum, term big.Int
	for rank := first; rank <= last; rank++ {
		if x := d.operand(rank, index).re; d.unsigned() {
			sum.Add(&sum, term.SetUint64(uint64(x)))
		} else {
			sum.Add(&sum, term.SetInt64(x))
		}
	}
	if sum.Quo(&sum, term.SetInt64(int64(last-first+1))); d.unsigned() {
		return value{re: int64(sum.Uint64())}
	}
	return value{re: sum.Int64()}
}
