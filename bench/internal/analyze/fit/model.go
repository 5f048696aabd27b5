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

// Loss says what a wrong time costs. Errors are relative, so a short time counts as much as a long one.
type Loss struct {
	// Knee is the error beyond which it counts in proportion and not squared (Huber's loss), so that a few stray cases do not drag the fit along.
	Knee float64
	// Floor measures an error as a share of the measured time, so no slow case counts for more than 1, and a fit follows
	// the fast ones. Otherwise an error is the logarithm of the ratio, and twice the time is as wrong as half of it.
	Floor bool
}

// errorOf returns the error of a predicted time, and its derivative by that time.
func (l Loss) errorOf(predicted, measured float64) (e, slope float64) {
	if l.Floor {
		return predicted/measured - 1, 1 / measured
	}
	return math.Log(predicted / measured), 1 / predicted
}

// Model returns base with the α, β and γ that are closest to the samples. No term is negative, and γ is 0 unless withGamma is set.
func Model(base cost.Model, samples []Sample, loss Loss, withGamma bool) cost.Model {
	choices := [][]int{{alpha}, {beta}, {alpha, beta}} // the other terms are 0
	if withGamma {
		choices = append(choices, []int{alpha, beta, gamma})
	}
	best, least := base, math.Inf(1)
	for _, terms := range choices {
		// A γ that leaves nothing to β would make moving data free.
		if m, ok := regress(base, samples, loss, terms); ok && m.Beta >= m.Gamma/100 && loss.of(m, samples) < least-1e-12 {
			best, least = m, loss.of(m, samples)
		}
	}
	return best
}

func (l Loss) of(m cost.Model, samples []Sample) (sum float64) {
	for _, s := range samples {
		e, _ := l.errorOf(s.Path.Time(m), s.Time)
		if e = math.Abs(e); e < l.Knee {
			sum += e * e / 2
		} else {
			sum += l.Knee * (e - l.Knee/2)
		}
	}
	return sum
}

// regress fits some terms, by least squares that it weights anew until they settle.
func regress(m cost.Model, samples []Sample, loss Loss, terms []int) (cost.Model, bool) {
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
			e, slope := loss.errorOf(predicted, s.Time)
			weight := math.Sqrt(loss.Knee / max(math.Abs(e), loss.Knee))
			for j, term := range terms {
				a.Set(i, j, weight*s.amount(term)*scales[j]*slope)
			}
			b.SetVec(i, weight*((predicted-s.Path.Copied*m.Copy)*slope-e))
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
