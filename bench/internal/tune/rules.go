package tune

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/internal/units"
	"github.com/tutti-hpc/tutti/plan"
)

// A verdict is the choice for one size, and its speed-up over what auto did before.
type verdict struct {
	bytes  int64
	choice tuning.Choice
	gain   float64
	busy   bool // other work disturbed the search, so the choice is what it was
}

// rules turns verdicts in rising order of size into rules for this job alone.
// A verdict holds up to half-way to the next size. Above the last one that
// gained anything there is no rule, so the built-in ones go on applying.
func rules(job tuning.Job, kind plan.Collective, verdicts []verdict) []tuning.Rule {
	for len(verdicts) > 0 && verdicts[len(verdicts)-1].gain == 1 {
		verdicts = verdicts[:len(verdicts)-1]
	}
	var all []tuning.Rule
	for _, v := range verdicts {
		if len(all) == 0 || all[len(all)-1].Choice != v.choice {
			all = append(all, tuning.Rule{
				Collective: kind, Setting: job.Setting, Load: job.Load, MinRanks: job.Ranks, MaxRanks: job.Ranks, Choice: v.choice,
			})
		}
		all[len(all)-1].MaxBytes = bound(v.bytes)
	}
	return all
}

// bound returns a round size between bytes and the next size of the sweep.
func bound(bytes int64) int {
	if bytes == 0 {
		return tuning.Unlimited
	}
	// Blocks are whole elements, so bytes may fall short of the power of two that it stands for.
	return 3 << bits.Len64(uint64(bytes-1)) / 2
}

// finding says what tuning a collective came to.
func finding(calls []workload.Call, verdicts []verdict) string {
	name := calls[0].String()
	if len(verdicts) == 0 {
		return name + ": not measured, for lack of time"
	}
	judged := slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return v.busy })
	if len(judged) == 0 {
		return name + ": cannot judge, since the machine was busy"
	}
	gains, changed := make([]result.Ratio, len(judged)), 0
	for i, v := range judged {
		if gains[i] = (result.Ratio{Bytes: v.bytes, Value: v.gain}); v.gain > 1 {
			changed++
		}
	}
	text := fmt.Sprintf("%s: nothing clearly faster at %s", name, units.Count(len(judged), "size"))
	if trend := result.TrendOf(gains); changed > 0 {
		text = fmt.Sprintf("%s: faster at %d of %s, %.2fx overall and %.2fx at %s",
			name, changed, units.Count(len(judged), "size"), trend.GeoMean, trend.Best.Value, units.Size(trend.Best.Bytes))
	}
	if busy := len(verdicts) - len(judged); busy > 0 {
		text += "; leaving out " + units.Count(busy, "size") + " at which the machine was busy"
	}
	if len(verdicts) < len(calls) {
		text += "; no time left above " + units.Size(verdicts[len(verdicts)-1].bytes)
	}
	return text
}

// Table joins the outcomes of several jobs.
func Table(outcomes []Outcome) *tuning.Table {
	table := new(tuning.Table)
	for _, o := range outcomes {
		table.Comments = append(table.Comments, "Measured by mpibench tune: "+o.Where)
		table.Comments = append(table.Comments, o.Findings...)
		table.Rules = append(table.Rules, o.Rules...)
	}
	return table
}
