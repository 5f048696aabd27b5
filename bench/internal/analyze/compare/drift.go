package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"gonum.org/v1/gonum/stat"
)

// A machine changes between launches, and not alike for all calls. This file says how much of a case's change that
// can explain. Its factors were chosen on launches of one and the same command on a virtual machine with 2 cores.

// A pair is a launch of each side. It has the logarithms of the changes in a case's time, in the vendor's beside it, and
// in the barrier's. Those that are not known are NaN.
type pair struct {
	own, vendor, barrier float64
	base, fresh          *reading
}

func pairOf(base, fresh *reading) pair {
	p := pair{math.Log(fresh.time / base.time), math.NaN(), math.NaN(), base, fresh}
	if base.yardstick != nil && fresh.yardstick != nil {
		p.vendor = math.Log(fresh.yardstick.time / base.yardstick.time)
	}
	if base.barrier > 0 && fresh.barrier > 0 {
		p.barrier = math.Log(fresh.barrier / base.barrier)
	}
	return p
}

// distance says how differently the two launches found the machine, or is NaN.
func (p pair) distance() float64 {
	if math.IsNaN(p.barrier) {
		return math.Abs(p.vendor)
	}
	return math.Abs(p.barrier)
}

// closestPairs pairs off the launches that found the machine most alike, and returns the better half of the pairs.
// There are none if nothing tells of the machine.
func (c Case) closestPairs() (closest []pair) {
	var all []pair
	for _, base := range c.base {
		for _, fresh := range c.fresh {
			if p := pairOf(base, fresh); !math.IsNaN(p.distance()) {
				all = append(all, p)
			}
		}
	}
	slices.SortFunc(all, func(a, b pair) int { return cmp.Compare(a.distance(), b.distance()) })
	for len(all) > 0 && len(closest) <= min(len(c.base), len(c.fresh))/2 {
		best := all[0]
		closest = append(closest, best)
		all = slices.DeleteFunc(all, func(p pair) bool { return p.base == best.base || p.fresh == best.fresh })
	}
	return closest
}

// An unrest is how the machine behaved along a curve.
type unrest struct {
	// vendor is how unevenly the vendor's times changed, and barrier how much the barrier's did.
	vendor, barrier float64
}

func unrestOf(cases []*Case) unrest {
	var vendors, barriers []float64
	for _, c := range cases {
		for _, p := range c.pairs {
			vendors, barriers = append(vendors, p.vendor), append(barriers, p.barrier)
		}
	}
	vendors, barriers = slices.DeleteFunc(vendors, math.IsNaN), slices.DeleteFunc(barriers, math.IsNaN)
	u := unrest{rootMeanSquare(vendors), rootMeanSquare(barriers)}
	if len(vendors) >= manySizes {
		u.vendor = stat.PopStdDev(vendors, nil)
	}
	return u
}

func rootMeanSquare(values []float64) float64 {
	return math.Sqrt(stat.MomentAbout(2, values, 0, nil))
}

// explained returns the slowdown to expect of a call from the machine's change alone, and by how much it may exceed that.
func (p pair) explained(byMPI bool, u unrest) (expected, doubt float64) {
	moved := math.Abs(p.barrier)
	switch {
	case math.IsNaN(p.barrier):
		return p.vendor, 3 * u.vendor
	case byMPI && !math.IsNaN(p.vendor):
		return p.vendor, max(moved, math.Abs(p.vendor))/2 + u.vendor
	}
	// Shared memory follows the barrier closely, until the cores themselves move: then some sizes do not follow at all.
	expected, doubt = p.barrier, moved/2+4*max(0, moved-0.3)
	if !math.IsNaN(p.vendor) {
		// It gains less than the vendor from a core that falls idle. But if the barrier is still, the vendor is the yardstick.
		expected = min(max(expected, p.vendor, p.vendor/2), p.vendor+3*u.barrier)
	}
	return expected, doubt
}

// excess returns the change in a direction that is left after what the machine explains, and a share of the doubt.
func excess(pairs []pair, sign float64, byMPI bool, u unrest, share float64) float64 {
	return result.Median(lo.Map(pairs, func(p pair, _ int) float64 {
		expected, doubt := pair{vendor: sign * p.vendor, barrier: sign * p.barrier}.explained(byMPI, u)
		return sign*p.own - expected - share*doubt
	}))
}

// barrierExplains returns the most of a change in a direction that the barrier's, from side to side, accounts for.
func (c Case) barrierExplains(sign float64) float64 {
	if !c.probed() {
		return 0
	}
	expected, doubt := pair{vendor: math.NaN(), barrier: sign * c.ratio(barrierOf)}.explained(false, unrest{})
	return max(0, expected+doubt)
}
