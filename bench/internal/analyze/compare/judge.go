package compare

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// Among hundreds of cases some leave their intervals by chance, so a change counts only if it is large, or if
// neighbouring sizes agree. These are the least changes for a stretch of one size, of two, and so on.
var (
	leastUnknown = []float64{0.30, 0.15, 0}
	// Our own runs time a case for milliseconds where other tools take seconds, so more of them must agree.
	leastSampled = []float64{0.50, 0.30, 0.17, 0.13, 0.10, 0.08, 0.07, 0}
)

const (
	// leastShort is enough for a curve that has too few sizes for a stretch with a lower bar.
	leastShort = 0.15
	// leastWhole is enough if all but a fifth of a curve's sizes change by it, and there are at least wholeSizes.
	wholeSizes, leastWhole = 4, 0.08
	// manySizes are enough to tell from their scatter how noisy a comparison is.
	manySizes = 8
)

func (r *Report) judge() {
	scatter := r.scatter()
	for _, curve := range r.Curves {
		var open []*Case
		for i := range curve.Cases {
			if c := &curve.Cases[i]; c.Verdict == "" {
				if c.Verdict = Same; math.Abs(c.shift) > math.Log1p(r.Threshold) {
					c.Verdict = Noise
				}
				open = append(open, c)
			}
		}
		t := trial{basis: curve.Basis, threshold: r.Threshold, scatter: scatter, unrest: unrestOf(open)}
		for t.verdict, t.sign = range map[Verdict]float64{Slower: 1, Faster: -1} {
			t.stretches(open)
			t.whole(open)
			t.excuse(open)
		}
	}
}

// scatter returns the typical difference between the changes of neighbouring sizes, or 0 if there are too few to say.
// A real change is much the same for neighbours, so this is noise, including what no interval shows.
func (r *Report) scatter() float64 {
	var steps []float64
	for _, curve := range r.Curves {
		cases := lo.Filter(curve.Cases, func(c Case, _ int) bool { return c.paired() && c.Verdict != Yardstick })
		for i := 1; i < len(cases); i++ {
			steps = append(steps, math.Abs(cases[i].shift-cases[i-1].shift))
		}
	}
	if len(steps) < manySizes {
		return 0
	}
	return result.Median(steps)
}

// A trial looks for changes in one direction, which sign gives.
type trial struct {
	verdict                  Verdict
	basis                    Basis
	sign, threshold, scatter float64
	unrest                   unrest
}

// bar returns the logarithm of the change that each of so many agreeing sizes must exceed.
func (t trial) bar(least float64, sizes int) float64 {
	return max(math.Log1p(max(least, t.threshold)), 4*t.scatter/math.Sqrt(float64(sizes)))
}

// certain returns how much of a case's change its interval, or the order of its launches, leaves beyond chance.
// With no interval that is all of it.
func (t trial) certain(c *Case) float64 {
	if math.IsNaN(c.low + c.high) {
		return t.sign * c.shift
	}
	return max(min(t.sign*c.low, t.sign*c.high), c.gap(timeOf))
}

// evidence returns the part of a case's change that the machine does not explain, with a share of the doubt about that.
func (t trial) evidence(c *Case, share float64) float64 {
	if len(c.pairs) == 0 && t.basis != Launches {
		return t.sign * c.shift
	}
	// Repeats also show a change that the vendor shares.
	plain := t.certain(c) - c.barrierExplains(t.sign)
	if t.basis == Launches && (len(c.pairs) == 0 || c.base[0].vendors) {
		return plain
	}
	paired := excess(c.pairs, t.sign, c.base[0].byMPI, t.unrest, share)
	if t.basis == Launches {
		return max(paired, plain)
	}
	return min(paired, t.sign*c.shift)
}

func (t trial) stretches(cases []*Case) {
	evidence := lo.Map(cases, func(c *Case, _ int) float64 {
		if t.basis != Launches && t.certain(c) <= 0 {
			return 0
		}
		return t.evidence(c, 1)
	})
	leasts := leastSampled
	if t.basis == Unknown {
		leasts = leastUnknown
	}
	for length := 1; length <= min(len(cases), len(leasts)); length++ {
		least := leasts[length-1]
		if length == len(cases) {
			least = min(least, leastShort)
		}
		bar := t.bar(least, length) + t.scatter
		for start := range len(cases) - length + 1 {
			if slices.Min(evidence[start:start+length]) > bar {
				t.convict(cases[start : start+length])
			}
		}
	}
}

// whole ignores the intervals of samples, since their scatter does not move a whole curve one way.
func (t trial) whole(cases []*Case) {
	if len(cases) < wholeSizes {
		return
	}
	bar := t.bar(leastWhole, len(cases))
	share := max(0.15, 1/float64(len(cases))) // Most of the doubt about each size averages out.
	if changed := lo.Filter(cases, func(c *Case, _ int) bool { return t.evidence(c, share) > bar }); len(changed) >= len(cases)-len(cases)/5 {
		t.convict(changed)
	}
}

// excuse marks the changes that did not count, and that the machine's would explain.
func (t trial) excuse(cases []*Case) {
	for _, c := range cases {
		if c.Verdict == Noise && t.sign*c.shift > 0 && len(c.pairs) > 0 {
			c.excused = t.evidence(c, 1) <= math.Log1p(t.threshold) && c.pairs[0].distance() > math.Log1p(noticeableDrift)
		}
	}
}

func (t trial) convict(cases []*Case) {
	for _, c := range cases {
		if t.sign*c.shift > math.Log1p(t.threshold) {
			c.Verdict = t.verdict
		}
	}
}
