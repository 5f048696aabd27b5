package call

import (
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/record"
)

// Average is what makes a mean of a sum.
//
// In general the terms are widened into scratch, tile by tile, and the algorithm adds them there. A long
// vector of float32 or float64 takes a shortcut: the ranks look through their terms and vote, and unless one
// has a term that could overflow the sum, they add the vectors as they are. The mean then rounds as that sum does.
type Average struct {
	kernel.Mean
	Terms int // the ranks whose elements are in this rank's result; 0 if it has none
}

// average returns nil unless a valid call is an average.
func (c *Call) average(s record.Call) *Average {
	if c.Op == nil || c.Op.user != nil || c.Op.builtin != kernel.Avg {
		return nil
	}
	a := &Average{kernel.NewMean(ElementOf(c.ElemType).Number, s.Size), s.Size}
	switch {
	case c.Kind == Scan:
		a.Terms = s.Rank + 1
	case c.Kind == Exscan:
		a.Terms = s.Rank
	case c.Kind == Reduce && s.Rank != s.Root:
		a.Terms = 0
	}
	return a
}
