package measure

import (
	"fmt"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/internal/units"
)

// maxSizes stops a slip like a step of one byte from filling memory with sizes.
const maxSizes = 10000

// Sizes is a list of message sizes, given in bytes or in elements. Only one way is used.
type Sizes struct {
	// Bytes holds sizes as nccl-tests means them.
	Bytes []int64
	// Counts holds elements per block.
	Counts []int
	// Block, if not 0, is the one count of the collectives that have blocks, and Vector that of the others.
	Block, Vector int
}

// Sweep returns the sizes from first to last, each factor times the one
// before or, if factor is 1, step bytes more.
func Sweep(first, last, step int64, factor float64) (Sizes, error) {
	switch {
	case first > last:
		return Sizes{}, fmt.Errorf("-b %s is more than -e %s", units.Size(first), units.Size(last))
	case !(factor >= 1) || math.IsInf(factor, 0):
		return Sizes{}, fmt.Errorf("-f is %v; it must be above 1, or 1 for equal steps of -i", factor)
	case factor == 1 && step < 1:
		return Sizes{}, fmt.Errorf("-i is %d; it must be at least 1 byte", step)
	}
	var bytes []int64
	for size := float64(first); math.Floor(size) <= float64(last); {
		if bytes = append(bytes, int64(size)); len(bytes) > maxSizes {
			return Sizes{}, fmt.Errorf("that is more than %d sizes; take larger steps with -i or -f", maxSizes)
		}
		if factor == 1 {
			size += float64(step)
		} else {
			size = max(size*factor, math.Floor(size)+1)
		}
	}
	return Sizes{Bytes: bytes}, nil
}

// counts returns the elements per block for each size of a call, in rising
// order. Sizes are rounded down to whole elements, but only 0 gives none.
func (s Sizes) counts(call workload.Call) []int {
	if !call.HasData() {
		return []int{0}
	}
	if s.Block > 0 && call.HasBlocks() {
		return []int{s.Block}
	} else if s.Block > 0 {
		return []int{s.Vector}
	}
	call.Count = 1
	counts := slices.Clone(s.Counts)
	for _, bytes := range s.Bytes {
		counts = append(counts, int(max(bytes/call.Bytes(), min(bytes, 1))))
	}
	slices.Sort(counts)
	return slices.Compact(counts)
}
