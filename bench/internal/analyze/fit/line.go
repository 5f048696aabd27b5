// Package fit describes a curve of time against size: the α-β line that is
// closest to it, and the sizes at which it jumps.
package fit

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Point is the time at one size, in any unit.
type Point struct {
	Bytes, Time float64
	// Low and High bound the time's interval. They are 0 or NaN if it has none.
	Low, High float64
}

// A Line is the time Alpha + Beta·bytes, in the unit of the points.
type Line struct {
	Alpha, Beta float64
	// Error is the median distance of the line from the points, as a share of their times.
	Error float64
	// SeesAlpha and SeesBeta say that the term is most of the time at some point.
	// A term that never is rests on small differences, and may be far off.
	SeesAlpha, SeesBeta bool
}

// At returns the line's time at a size.
func (l Line) At(bytes float64) float64 { return l.Alpha + l.Beta*bytes }

// ErrTooFew is the error for points that cannot settle a line.
var ErrTooFew = errors.New("a fit takes times at three or more sizes")

// AlphaBeta returns the line, with no negative term, that is closest to the
// points in relative terms: a small size counts as much as a large one, and a
// stray point counts little. Points may come in any order; those of one size
// count as their median, and those without a time are left out.
func AlphaBeta(points []Point) (Line, error) {
	points = tidy(points)
	if len(points) < 3 {
		return Line{}, ErrTooFew
	}
	// Reweighting turns least squares into Huber's loss, which is linear beyond this relative error.
	const stray, rounds = 0.05, 40
	var (
		line                 Line
		n                    = len(points)
		x, y, weights, wrong = make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	)
	for range rounds {
		for i, p := range points {
			x[i], y[i], weights[i] = p.Bytes, p.Time, 1/(p.Time*p.Time*max(wrong[i], stray))
		}
		line = regress(x, y, weights)
		for i, p := range points {
			wrong[i] = math.Abs(line.At(p.Bytes)/p.Time - 1)
		}
	}
	line.Error = median(wrong)
	line.SeesAlpha = line.Alpha > line.Beta*x[0] && line.Alpha > y[0]/2
	line.SeesBeta = line.Beta*x[n-1] > line.Alpha
	return line, nil
}

func regress(x, y, weights []float64) Line {
	// gonum takes weights for counts, and divides by their sum less one.
	total := 0.0
	for _, w := range weights {
		total += w
	}
	for i := range weights {
		weights[i] *= float64(len(x)) / total
	}
	alpha, beta := stat.LinearRegression(x, y, weights, false)
	switch {
	case !(beta > 0):
		alpha, beta = stat.Mean(y, weights), 0
	case alpha < 0:
		alpha, beta = stat.LinearRegression(x, y, weights, true)
	}
	return Line{Alpha: alpha, Beta: beta}
}

// tidy returns one point for each size, in rising order.
func tidy(points []Point) []Point {
	usable := slices.DeleteFunc(slices.Clone(points), func(p Point) bool {
		return !(p.Time > 0 && p.Bytes >= 0) || math.IsInf(p.Time+p.Bytes, 0)
	})
	slices.SortFunc(usable, func(a, b Point) int { return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Time, b.Time)) })
	var out []Point
	for len(usable) > 0 {
		n := 1
		for n < len(usable) && usable[n].Bytes == usable[0].Bytes {
			n++
		}
		p := usable[(n-1)/2]
		p.Time = (p.Time + usable[n/2].Time) / 2
		if !(p.Low > 0) {
			p.Low, p.High = p.Time, p.Time
		}
		p.Low, p.High = min(p.Low, p.Time), max(p.High, p.Time)
		out, usable = append(out, p), usable[n:]
	}
	return out
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
