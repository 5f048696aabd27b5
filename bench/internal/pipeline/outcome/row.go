package outcome

import "github.com/tutti-hpc/tutti/bench/internal/result"

// Row is a case with the figures derived from its samples. A figure that is not known is NaN.
type Row struct {
	Case
	// TokensPerS is the tokens of a batch over IterationMS.
	TokensPerS float64
	// IterationMS is the median time of a step. LowMS and HighMS bound its 95% interval, which takes six samples.
	IterationMS, LowMS, HighMS float64
	MinMS, MaxMS               float64
}

// Row derives the case's figures.
func (c Case) Row() Row {
	// The statistics of a collective's samples hold in any unit.
	s := result.Case{Samples: c.Samples}.Figures()
	tokens := float64(c.Batch) * float64(c.Sequence)
	return Row{Case: c, TokensPerS: tokens / s.Time * 1e3, IterationMS: s.Time, LowMS: s.Low, HighMS: s.High, MinMS: s.Min, MaxMS: s.Max}
}

// Rows derives the figures of all cases, skipped and wrong ones included.
func (r Run) Rows() []Row {
	rows := make([]Row, len(r.Cases))
	for i, c := range r.Cases {
		rows[i] = c.Row()
	}
	return rows
}

// Valid reports whether the row has a time that may be compared: it ran, and its data was not wrong.
func (r Row) Valid() bool { return r.IterationMS > 0 && !r.IsWrong() }

// SpeedupOver returns base's time over the row's, or NaN if either is not valid.
func (r Row) SpeedupOver(base Row) float64 {
	timed := func(r Row) *result.Row { return &result.Row{Case: result.Case{Wrong: r.Wrong}, Time: r.IterationMS} }
	return timed(r).SpeedupOver(timed(base))
}
