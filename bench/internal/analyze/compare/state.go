package compare

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// A virtual machine's cores may be close in one second and far apart in the next. That slows shared memory severalfold
// and some of the vendor's calls not at all, so the vendor is no yardstick for it. The barrier between the samples is.

// sameState is how far the logarithms of two barrier times may differ on a machine that has not changed.
const sameState = 0.35

// steady is how far the vendor's times move between launches on a machine that has not changed.
const steady = 0.05

// matchStates keeps of each case the launches that found the machine in one state, if there are any, and pairs them.
func (r *Report) matchStates() {
	ignore := r.transportChanged() || r.barrierAloneChanged() || r.barrierChangedForGood()
	for _, curve := range r.Curves {
		for i := range curve.Cases {
			c := &curve.Cases[i]
			if ignore {
				for _, r := range c.readings() {
					r.barrier = 0
				}
			}
			if c.probed() {
				c.matchState()
			}
			if c.comparable() {
				c.pairs = c.closestPairs()
			}
		}
	}
}

func barrierOf(r *reading) float64 { return r.barrier }
func vendorOf(r *reading) float64  { return r.yardstick.time }

func (c Case) probed() bool {
	return c.comparable() && !slices.ContainsFunc(c.readings(), func(r *reading) bool { return r.barrier == 0 })
}

func (c *Case) matchState() {
	var base, fresh []*reading
	for _, center := range c.readings() {
		alike := func(r *reading, _ int) bool { return math.Abs(math.Log(r.barrier/center.barrier)) < sameState }
		if b, f := lo.Filter(c.base, alike), lo.Filter(c.fresh, alike); len(b)*len(f) > len(base)*len(fresh) {
			base, fresh = b, f
		}
	}
	if base != nil {
		c.base, c.fresh = base, fresh
	}
}

// ratio returns the logarithm of a figure's median on the new side over that on the base.
func (c Case) ratio(figure func(*reading) float64) float64 {
	return math.Log(result.Median(figures(c.fresh, figure)) / result.Median(figures(c.base, figure)))
}

// transportChanged reports whether most of our calls went through MPI on one side only, as the barrier then did too.
func (r *Report) transportChanged() bool {
	cases := r.cases(func(c Case) bool { return c.probed() && c.base[0].Transport == "" && !c.base[0].vendors })
	return 2*lo.CountBy(cases, func(c Case) bool { return c.base[0].byMPI != c.fresh[0].byMPI }) > len(cases)
}

// barrierAloneChanged reports whether the vendor's times stood still, or did not follow a great change in the barrier's.
// The barrier is Tutti's own, so then the cause is in Tutti or its settings, and must not be excused.
func (r *Report) barrierAloneChanged() bool {
	var (
		moved, followed int
		ranges          []float64
	)
	for _, c := range r.cases(func(c Case) bool { return c.probed() && c.measurable() }) {
		times := figures(c.readings(), vendorOf)
		ranges = append(ranges, math.Log(slices.Max(times)/slices.Min(times)))
		if barrier := c.ratio(barrierOf); math.Abs(barrier) >= sameState {
			moved++
			if c.ratio(vendorOf)/barrier > 0.15 {
				followed++
			}
		}
	}
	return len(ranges) >= manySizes && rootMeanSquare(ranges) < steady || 2*moved > len(ranges) && 5*followed < moved
}

// barrierChangedForGood reports whether the barrier changed by less than a move of the cores explains, yet in every one of
// several launches. That is what the user came to find, and no drift.
func (r *Report) barrierChangedForGood() bool {
	cases := r.cases(Case.probed)
	lasting := lo.Filter(cases, func(c Case, _ int) bool {
		return min(len(c.base), len(c.fresh)) > 2 && math.Abs(c.ratio(barrierOf)) < sameState && c.gap(barrierOf) > 0
	})
	return 10*len(lasting) > 9*len(cases)
}
