package fit

import (
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/cost"
	"gonum.org/v1/gonum/mat"
)

// A Sample is the measured time of a path, in the unit of the model.
type Sample struct {
	Path cost.Path
	Time float64
}

// The terms of a model that can be fitted.
const (
	alpha = iota
	beta
	gamma
)

func (s Sample) amount(term int) float64 {
	return [...]float64{alpha: s.Path.Messages, beta: s.Path.Sent, gamma: s.Path.Reduced}[term]
}

// Model returns base with the α, β and γ that are closest to the samples. No term is negative, and γ is 0 unless withGamma is set.
//
// Errors are logarithms of predicted over measured time, so a short time counts as much as a long one. Beyond knee
// an error counts in proportion and not squared (Huber's loss), so that a few stray cases do not drag the fit along.
func Model(base cost.Model, samples []Sample, knee float64, withGamma bool) cost.Model {
	choices := [][]int{{alpha}, {beta}, {alpha, beta}} // the other terms are 0
	if withGamma {
		choices = append(choices, []int{alpha, beta, gamma})
	}
	best, least := base, math.Inf(1)
	for _, terms := range choices {
		// A γ that leaves nothing to β would make moving data free.
		if m, ok := regress(base, samples, knee, terms); ok && m.Beta >= m.Gamma/100 && loss(m, samples, knee) < least-1e-12 {
			best, least = m, loss(m, samples, knee)
		}
	}
	return best
}

func loss(m cost.Model, samples []Sample, knee float64) (sum float64) {
	for _, s := range samples {
		if e := math.Abs(math.Log(s.Path.Time(m) / s.Time)); e < knee {
			sum += e * e / 2
		} else {
			sum += knee * (e - knee/2)
		}
	}
	return sum
}

// regress fits some terms, by least squares that it weights anew until they settle.
func regress(m cost.Model, samples []Sample, knee float64, terms []int) (cost.Model, bool) {
	// A term's scale is the value at which it alone would be all the time of some sample.
	scales := slices.Repeat([]float64{math.Inf(1)}, len(terms))
	for j, term := range terms {
		for _, s := range samples {
			scales[j] = min(scales[j], s.Time/s.amount(term))
		}
	}
	if len(samples) < len(terms) || math.IsInf(slices.Max(scales), 1) {
		return m, false
	}
	m.Alpha, m.Beta, m.Gamma = 0, 0, 0
	parameters := [...]*float64{alpha: &m.Alpha, beta: &m.Beta, gamma: &m.Gamma}
	a, b, x := mat.NewDense(len(samples), len(terms), nil), mat.NewVecDense(len(samples), nil), new(mat.VecDense)
	for pass := range 40 {
		for i, s := range samples {
			predicted := s.Time
			if pass > 0 {
				predicted = s.Path.Time(m)
			}
			e := math.Log(predicted / s.Time)
			weight := math.Sqrt(knee / max(math.Abs(e), knee))
			for j, term := range terms {
				a.Set(i, j, weight*s.amount(term)*scales[j]/predicted)
			}
			b.SetVec(i, weight*(1-e-s.Path.Copied*m.Copy/predicted))
		}
		if err := x.SolveVec(a, b); err != nil {
			return m, false
		}
		for j, term := range terms {
			// A step that would cross zero only nears it.
			*parameters[term] = max(x.AtVec(j)*scales[j], *parameters[term]/8, 1e-9*scales[j])
		}
	}
	return m, !math.IsNaN(m.Alpha + m.Beta + m.Gamma)
}
