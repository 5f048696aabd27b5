package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/internal/units"
)

// A trait is something about a side that can change its times. Its values are empty where they are not known.
type trait struct {
	name   string
	values func(*dataset.Set) []string
}

func ofRows(value func(dataset.Row) string) func(*dataset.Set) []string {
	return func(s *dataset.Set) []string {
		return lo.Uniq(lo.Map(s.Raw, func(r dataset.Row, _ int) string { return value(r) }))
	}
}

func ofRuns(ours func(dataset.Launch) string, theirs func(*logs.Table) string) func(*dataset.Set) []string {
	return func(s *dataset.Set) []string {
		values := lo.Map(s.Launches, func(l dataset.Launch, _ int) string { return ours(l) })
		if theirs != nil {
			values = append(values, lo.Map(s.Tables, func(t *logs.Table, _ int) string { return theirs(t) })...)
		}
		return values
	}
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func variables(env map[string]string) string {
	text := "none"
	for i, name := range slices.Sorted(maps.Keys(env)) {
		if i == 0 {
			text = ""
		}
		text = dataset.Join(text, name+"="+env[name])
	}
	return text
}

var traits = []trait{
	{"timing method", ofRows(func(r dataset.Row) string { return r.Timing })},
	{"timing method's clock", ofRows(func(r dataset.Row) string { return r.Method.Clock })},
	{"timing method's thread level", ofRows(func(r dataset.Row) string { return r.Method.ThreadLevel })},
	{"benchmark", ofRows(func(r dataset.Row) string {
		if r.Tool == "" {
			return "mpibench"
		}
		return string(r.Tool)
	})},
	{"source of times", ofRuns(func(l dataset.Launch) string {
		if l.Prediction != nil {
			return "a model"
		}
		return "a measurement"
	}, nil)},
	{"pipeline's backend", func(s *dataset.Set) []string {
		return lo.Uniq(lo.Map(s.RawSteps, func(step dataset.Step, _ int) string { return step.Backend }))
	}},
	{"number of timed calls", ofRuns(func(dataset.Launch) string { return "" }, func(t *logs.Table) string { return number(t.Calls) })},
	{"number of ranks", ofRows(func(r dataset.Row) string { return number(max(r.JobRanks, r.Ranks)) })},
	{"number of nodes", ofRows(func(r dataset.Row) string { return number(r.Nodes) })},
	{"machine", ofRuns(func(l dataset.Launch) string {
		if l.GPU != nil {
			return l.GPU.Name
		}
		return dataset.Join(l.Machine.CPU, l.Machine.Platform, number(l.Machine.CPUs)+" CPUs")
	}, func(t *logs.Table) string {
		models := lo.Uniq(lo.Map(t.Members, func(m logs.Member, _ int) string { return m.Model }))
		return dataset.Join(slices.Sorted(slices.Values(models))...)
	})},
	{"set of hosts", ofRuns(func(dataset.Launch) string { return "" }, func(t *logs.Table) string {
		return dataset.Few(slices.Sorted(slices.Values(t.Hosts())))
	})},
	{"library", ofRuns(dataset.Launch.Library, func(t *logs.Table) string { return t.Library })},
	{"sweep's setting", ofRows(func(r dataset.Row) string { return r.Settings })},
	{"environment", ofRuns(func(l dataset.Launch) string { return variables(l.Env) }, func(t *logs.Table) string {
		if len(t.Env) == 0 {
			return ""
		}
		return variables(t.Env)
	})},
}

func differences(base, fresh *dataset.Set) (warnings []string) {
	for _, t := range traits {
		known := func(s *dataset.Set) []string { return slices.Sorted(slices.Values(lo.Uniq(lo.Compact(t.values(s))))) }
		if a, b := known(base), known(fresh); len(a) > 0 && len(b) > 0 && !slices.Equal(a, b) {
			warnings = append(warnings, fmt.Sprintf("the %s differs: %s in the base, but %s in the new results", t.name, dataset.Few(a), dataset.Few(b)))
		}
	}
	if slices.ContainsFunc(slices.Concat(base.Raw, fresh.Raw), func(r dataset.Row) bool { return r.Crowded }) {
		warnings = append(warnings, "there were more ranks than cores, so the times depend on the scheduler")
	}
	return warnings
}

// faults names the logs whose rows look sound, though their runs were not.
func faults(tables []*logs.Table) (found []string) {
	for _, t := range tables {
		if _, wrong := t.Checks(); wrong == 0 && t.Footer != nil && t.Footer.Failed {
			found = append(found, fmt.Sprintf("%s reports wrong data at line %d", t.Path, t.Footer.Line))
		}
		if t.Jobs > 1 {
			found = append(found, fmt.Sprintf("%s holds %d separate jobs in place of one", t.Path, t.Jobs))
		}
	}
	return found
}

// noticeableDrift is the change in the yardstick that is worth a sentence.
const noticeableDrift = 0.10

func (r *Report) notes() (notes []string) {
	bases := map[Basis]bool{}
	yardsticks := r.cases(func(c Case) bool { return c.Verdict == Yardstick })
	for _, curve := range r.Curves {
		if slices.ContainsFunc(curve.Cases, func(c Case) bool { return c.paired() && c.Verdict != Yardstick }) {
			bases[curve.Basis] = true
		}
	}
	if len(bases) == 0 && r.Count(Missing) > 0 && r.Count(Busy) == 0 {
		notes = append(notes, "The sides have no case in common: collective, type, operator, contender and size must agree.")
	}
	if n := r.Count(Busy); n > 0 {
		notes = append(notes, "Other work on the machine disturbed "+units.Count(n, "case")+", which the verdict leaves out.")
	}
	if bases[Vendor] {
		notes = append(notes, "Machines drift between launches, so each time is taken relative to the vendor's in the same launch.")
		if drift := meanChange(yardsticks); math.Abs(drift) > noticeableDrift {
			notes = append(notes, fmt.Sprintf("The vendor's own times moved by %s. If that is the change to test, give each side a folder of repeats.", percent(drift)))
		}
	}
	if n := len(r.cases(func(c Case) bool { return c.excused })); n > 0 {
		notes = append(notes, fmt.Sprintf("The machine was not the same for both sides, which may explain the change in %s. "+
			"A slowdown can hide behind that; five launches on each side would show it.", units.Count(n, "case")))
	}
	if bases[Samples] {
		notes = append(notes, "With one launch a side and no vendor's row beside it, the drift between launches is unknown: the intervals leave it out.")
	}
	if bases[Unknown] {
		notes = append(notes, fmt.Sprintf("With one number a side the noise is unknown. A change counts only from %.0f%%, or where neighbouring sizes agree. "+
			"A folder of repeats on each side gives intervals.", 100*max(leastUnknown[0], r.Threshold)))
	}
	return notes
}
