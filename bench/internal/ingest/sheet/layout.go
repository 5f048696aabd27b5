package sheet

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"
)

// A Layout is a set of columns.
type Layout struct {
	// required are the columns that a row cannot do without. Any two of them mark the heading.
	required []string
	// figures are the columns with fractions, which show the file's decimal mark.
	figures []string
	// optional are those of required that a sheet of another program lacks.
	optional []string
}

// Collectives is the layout of what mpibench prints of collectives.
var Collectives = &Layout{
	required: []string{"collective", "algorithm", "ranks", "bytes", "time_us"},
	figures:  []string{"time_us", "mean_us", "stddev_us", "algbw_gbs", "busbw_gbs", "speedup"},
}

// Pipeline is the layout of training steps, from mpibench or another program.
var Pipeline = &Layout{
	required: []string{"backend", "batch", "microbatch", "tokens_per_s", "iteration_ms"},
	figures:  []string{"tokens_per_s", "iteration_ms", "min_ms", "max_ms"},
	optional: []string{"backend"},
}

// RCCL is the layout of rccl-tests.
var RCCL = &Layout{
	required: []string{"collective", "size", "type", "inplace", "time", "algbw", "busbw"},
	figures:  []string{"time", "algbw", "busbw"},
}

var layouts = []*Layout{Collectives, Pipeline, RCCL}

// aliases gives our names for the columns of other programs' microbatching sheets.
var aliases = map[string]string{
	"batch_size": "batch", "batch_sz": "batch", "batchsize": "batch",
	"microbatch_size": "microbatch", "micro_batch_size": "microbatch", "micro_batch": "microbatch", "mb": "microbatch", "mb_size": "microbatch",
	"tokens_per_second": "tokens_per_s", "tokens_per_sec": "tokens_per_s", "tokens_s": "tokens_per_s", "tokens_sec": "tokens_per_s",
	"tok_s": "tokens_per_s", "tok_sec": "tokens_per_s",
	"avg_iteration_time_ms": "iteration_ms", "iteration_time_ms": "iteration_ms", "response_time_ms": "iteration_ms", "step_time_ms": "iteration_ms",
}

func columnName(cell string) string {
	words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("_-/()\"#\ufeff", r) })
	name := strings.Join(words, "_")
	return cmp.Or(aliases[name], name)
}

// layoutOf returns the layout with the most of its columns among the cells, or nil if they are no heading.
func layoutOf(cells []string) (best *Layout) {
	if slices.ContainsFunc(cells, startsWithDigit) {
		return nil // A heading has no numbers, which spares most rows the search.
	}
	names, most := lo.Uniq(lo.Map(cells, func(cell string, _ int) string { return columnName(cell) })), 1
	for _, l := range layouts {
		if n := lo.CountBy(names, func(name string) bool { return slices.Contains(l.required, name) }); n > most && (l != RCCL || n > 3) {
			best, most = l, n
		}
	}
	return best
}
