package result

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"
)

// Baseline returns the row that the rows of one comparison are set against: the fastest valid call of
// a vendor's. If there is none, it is the fastest valid row that standIn accepts. standIn may be nil, and so may the result.
func Baseline(rows []Row, standIn func(Row) bool) *Row {
	return cmp.Or(fastest(rows, Row.IsVendor), fastest(rows, standIn))
}

func fastest(rows []Row, among func(Row) bool) (best *Row) {
	for i, row := range rows {
		if among != nil && among(row) && row.Valid() && (best == nil || row.Time < best.Time) {
			best = &rows[i]
		}
	}
	return best
}

// SpeedupOver returns base's time over the row's. It is NaN if base is nil, or either is not valid.
func (r Row) SpeedupOver(base *Row) float64 {
	if base == nil || !base.Valid() || !r.Valid() {
		return math.NaN()
	}
	return base.Time / r.Time
}

// BestSpeedup returns the speed-up of Tutti's fastest valid row over the vendor's, or NaN if either side has none.
func BestSpeedup(rows []Row) float64 {
	ours := fastest(rows, func(r Row) bool { return !r.IsVendor() })
	if ours == nil {
		return math.NaN()
	}
	return ours.SpeedupOver(Baseline(rows, nil))
}

// Ratio is a speed-up at one size.
type Ratio struct {
	Bytes int64
	Value float64
}

// Trend sums up a contender's speed-ups over a range of sizes.
type Trend struct {
	GeoMean     float64
	Worst, Best Ratio
	// Losses counts the sizes, out of Sizes, at which the speed-up is below 1.
	Losses, Sizes int
}

// TrendOf sums up ratios, of which there must be at least one.
func TrendOf(ratios []Ratio) Trend {
	t := Trend{Worst: ratios[0], Best: ratios[0], Sizes: len(ratios)}
	values := make([]float64, len(ratios))
	for i, r := range ratios {
		values[i] = r.Value
		if r.Value < t.Worst.Value {
			t.Worst = r
		}
		if r.Value > t.Best.Value {
			t.Best = r
		}
		if r.Value < 1 {
			t.Losses++
		}
	}
	t.GeoMean = stat.GeometricMean(values, nil)
	return t
}
