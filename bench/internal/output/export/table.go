package export

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/bench/internal/result/units"
)

// A column is left out of a table if it is empty in all rows.
type column[T any] struct {
	name string
	cell func(T) string
}

func when(known bool, text string) string {
	if known {
		return text
	}
	return ""
}

func figure(x float64) string { return when(!math.IsNaN(x), units.Figure(x)) }

func checked(wrong *int64) string {
	if wrong == nil {
		return "unchecked"
	}
	return fmt.Sprint(*wrong)
}

var rowColumns = []column[dataset.Row]{
	{"size", func(r dataset.Row) string { return when(!r.NoBytes, units.Size(r.Bytes)) }},
	{"block", func(r dataset.Row) string {
		return when(r.NoBytes || r.BlockBytes != r.Bytes, units.Size(r.BlockBytes))
	}},
	{"place", func(r dataset.Row) string { return r.Placement }},
	{"ran", func(r dataset.Row) string { return when(r.Ran != r.Algorithm, r.Ran) }},
	{"time µs", func(r dataset.Row) string { return when(!r.RateOnly, figure(r.Time)) }},
	{"comm µs", func(r dataset.Row) string { return when(r.Comm > 0, figure(r.Comm)) }},
	{"fastest rank", func(r dataset.Row) string { return when(r.RankMin > 0, figure(r.RankMin)) }},
	{"slowest rank", func(r dataset.Row) string { return when(r.RankMax > 0, figure(r.RankMax)) }},
	{"alg GB/s", func(r dataset.Row) string { return when(r.Bytes > 0, figure(r.AlgBW)) }},
	{"bus GB/s", func(r dataset.Row) string { return when(r.Bytes > 0, figure(r.BusBW)) }},
	{"wrong", func(r dataset.Row) string { return checked(r.Wrong) }},
}

var stepColumns = []column[dataset.Step]{
	{"batch", func(s dataset.Step) string { return count(s.Batch) }},
	{"microbatch", func(s dataset.Step) string { return count(s.Microbatch) }},
	{"step ms", func(s dataset.Step) string { return figure(s.IterationMS) }},
	{"tokens/s", func(s dataset.Step) string { return figure(s.TokensPerS) }},
	{"wrong", func(s dataset.Step) string { return checked(s.Wrong) }},
}

// writeTables prints, for people, a table for each run and contender.
func writeTables(w io.Writer, set *dataset.Set) error {
	type curve struct {
		run
		result.Series
		algorithm, requested string
	}
	out := bufio.NewWriter(w)
	for _, rows := range dataset.GroupBy(set.Raw, func(r dataset.Row) curve {
		r.Placement = ""
		return curve{runOf(r), r.Series, r.Algorithm, r.Requested}
	}) {
		writeTable(out, title(rows[0]), rowColumns, rows)
	}
	for _, steps := range dataset.GroupBy(set.RawSteps, stepTitle) {
		writeTable(out, stepTitle(steps[0]), stepColumns, steps)
	}
	return out.Flush()
}

func title(r dataset.Row) [2]string {
	subject := r.Subject()
	if subject.Placement = ""; r.Guessed {
		subject.Collective += " (a guess)"
	}
	source := r.Source + when(r.TableLine > 0 && r.Table != nil, fmt.Sprintf(", line %d", r.TableLine))
	contender := dataset.Layer{Name: r.Algorithm, Transport: r.Requested, Variant: dataset.Variant{Settings: r.Settings, Label: r.Label}}
	return [2]string{dataset.Join(source, r.Platform, when(r.Incomplete, "incomplete")), dataset.Join(subject.String(), r.Scale().String(), contender.String())}
}

func stepTitle(s dataset.Step) [2]string {
	return [2]string{dataset.Join(s.Source, s.Platform), dataset.Join(dataset.Microbatching, s.Pipeline().String(), s.Backend, s.Transport, s.Label)}
}

func writeTable[T any](out io.Writer, title [2]string, columns []column[T], rows []T) {
	fmt.Fprintf(out, "%s\n%s\n", table.Printable(title[0]), table.Printable(title[1]))
	columns = dataset.Filter(columns, func(c column[T]) bool { return strings.Join(dataset.Map(rows, c.cell), "") != "" })
	grid := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(cell func(column[T]) string) {
		fmt.Fprintln(grid, strings.Join(dataset.Map(columns, cell), "\t")+"\t")
	}
	line(func(c column[T]) string { return c.name })
	for _, row := range rows {
		line(func(c column[T]) string { return table.Printable(c.cell(row)) })
	}
	grid.Flush()
	fmt.Fprintln(out)
}
