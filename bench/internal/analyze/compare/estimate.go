package compare

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"golang.org/x/perf/benchmath"
)

// An estimate is the logarithm of a time, and how far its 95% interval reaches down and up. Those may be NaN.
type estimate struct{ center, down, up float64 }

// less returns the estimate of a difference, whose two errors are independent.
func (e estimate) less(other estimate) estimate {
	return estimate{e.center - other.center, math.Hypot(e.down, other.up), math.Hypot(e.up, other.down)}
}

// orderedFrom is the number of values from which their order alone gives an interval for the median.
const orderedFrom = 6

func summarise(logs []float64) estimate {
	var assumption benchmath.Assumption = benchmath.AssumeNothing
	if len(logs) < orderedFrom {
		assumption = benchmath.AssumeNormal
	}
	s := assumption.Summary(benchmath.NewSample(slices.Clone(logs), &benchmath.DefaultThresholds), 0.95)
	return estimate{s.Center, s.Center - s.Lo, s.Hi - s.Center}
}

func timeOf(r *reading) float64 { return r.time }

func (r *reading) plain() estimate {
	return estimate{math.Log(r.time), math.Log(r.time / r.low), math.Log(r.high / r.time)}
}

// relative returns the time over the yardstick's.
func (r *reading) relative() estimate {
	if len(r.samples) < orderedFrom || len(r.samples) != len(r.yardstick.samples) {
		return r.plain().less(r.yardstick.plain())
	}
	// The samples of one round were taken within milliseconds, so what the machine did then cancels.
	logs := make([]float64, len(r.samples))
	for i, sample := range r.samples {
		logs[i] = math.Log(sample / r.yardstick.samples[i])
	}
	return summarise(logs)
}

// figures returns one figure of each launch.
func figures(launches []*reading, of func(*reading) float64) []float64 {
	return lo.Map(launches, func(r *reading, _ int) float64 { return of(r) })
}

func over(launches []*reading, of func(*reading) estimate) estimate {
	if len(launches) == 1 {
		return of(launches[0])
	}
	return summarise(lo.Map(launches, func(r *reading, _ int) float64 { return of(r).center }))
}

func (c Case) readings() []*reading { return slices.Concat(c.base, c.fresh) }

func (c Case) comparable() bool {
	return c.base != nil && c.fresh != nil && !slices.ContainsFunc(c.readings(), func(r *reading) bool { return r.wrong || r.busy })
}

func (c Case) measurable() bool {
	return !slices.ContainsFunc(c.readings(), func(r *reading) bool { return r.yardstick == nil })
}

// estimate settles the curve's basis, and fills in the figures of its cases.
func (c *Curve) estimate() {
	pairs := lo.Filter(c.Cases, func(c Case, _ int) bool { return c.comparable() })
	most := func(such func(Case) bool) bool { return 2*lo.CountBy(pairs, such) > len(pairs) }
	switch {
	case min(c.Launches[0], c.Launches[1]) > 1:
		c.Basis = Launches
	case most(Case.measurable):
		c.Basis = Vendor
	case most(func(c Case) bool { return !math.IsNaN(c.difference((*reading).plain).down) }):
		c.Basis = Samples
	default:
		c.Basis = Unknown
	}
	for i := range c.Cases {
		c.Cases[i].estimate(c.Basis == Vendor)
	}
}

func (c Case) difference(of func(*reading) estimate) estimate {
	return over(c.fresh, of).less(over(c.base, of))
}

func (c *Case) estimate(relative bool) {
	c.Base, c.New = result.Median(figures(c.base, timeOf)), result.Median(figures(c.fresh, timeOf))
	e := estimate{math.NaN(), math.NaN(), math.NaN()}
	switch {
	case slices.ContainsFunc(c.readings(), func(r *reading) bool { return r.wrong }):
		c.Verdict = Wrong
	case c.fresh == nil:
		c.Verdict = Missing
	case c.base == nil:
		c.Verdict = Added
	case !c.comparable():
		c.Verdict = Busy
	case relative && c.measurable():
		e = c.difference((*reading).relative)
		for _, r := range c.readings() {
			r.yardstick.serves = true
		}
	default:
		e = c.difference((*reading).plain)
	}
	c.shift, c.low, c.high = e.center, e.center-e.down, e.center+e.up
	c.Change, c.Low, c.High = math.Expm1(c.shift), math.Expm1(c.low), math.Expm1(c.high)
}

// gap returns the logarithm of how much greater a figure was in all launches of one side than in all of the other, or 0.
// Few launches fall apart by chance, so for them it counts only beyond their own scatter.
func (c Case) gap(figure func(*reading) float64) float64 {
	logarithm := func(r *reading) float64 { return math.Log(figure(r)) }
	base, fresh := figures(c.base, logarithm), figures(c.fresh, logarithm)
	gap := max(slices.Min(fresh)-slices.Max(base), slices.Min(base)-slices.Max(fresh))
	switch min(len(base), len(fresh)) {
	case 1:
		return 0
	case 2, 3:
		gap -= 2 * (slices.Max(base) - slices.Min(base) + slices.Max(fresh) - slices.Min(fresh))
	}
	return max(gap, 0)
}

func (r *Report) markYardsticks() {
	for _, curve := range r.Curves {
		for i, c := range curve.Cases {
			if c.Verdict == "" && c.base[0].serves {
				curve.Cases[i].Verdict = Yardstick
			}
		}
	}
}
