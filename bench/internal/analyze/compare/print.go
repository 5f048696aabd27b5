package compare

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/result/units"
)

func percent(change float64) string {
	switch {
	case math.IsNaN(change):
		return "-"
	case change >= 2:
		return units.Figure(change+1) + "×"
	}
	return fmt.Sprintf("%+.1f%%", 100*change)
}

func figure(x float64) string {
	if math.IsNaN(x) {
		return "-"
	}
	return units.Figure(x)
}

func (c Curve) size(size int64) string {
	if c.Pipeline != "" {
		return fmt.Sprintf("microbatch %d", size)
	}
	return units.Size(size)
}

// WriteTable prints every case, and then the summary.
func (r Report) WriteTable(w io.Writer) error {
	var text strings.Builder
	for _, curve := range r.Curves {
		curve.writeTable(&text)
	}
	text.WriteString("Summary: the mean change in time, and the cases that count\n")
	grid := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	judged := r.cases(func(c Case) bool { return c.paired() && c.Verdict != Yardstick })
	for _, curve := range r.Curves {
		fmt.Fprintf(grid, "  %s\t%7s\t%s\n", table.Printable(curve.Title()), percent(curve.Change()), curve.outcome())
	}
	_ = grid.Flush() // into memory
	text.WriteString("\n")
	for _, note := range r.Notes {
		text.WriteString(table.Wrap("", note))
	}
	verdict := "PASS: no regression"
	if failure := r.Failure(); failure != "" {
		verdict = "FAIL: " + table.Printable(failure)
	}
	if len(judged) > 0 {
		verdict += fmt.Sprintf(" (threshold %.4g%%; %s compared, mean change %s)", 100*r.Threshold, units.Count(len(judged), "case"), percent(meanChange(judged)))
	}
	var trimmed strings.Builder
	for line := range strings.Lines(text.String() + verdict) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, trimmed.String())
	return err
}

func (c Curve) writeTable(text *strings.Builder) {
	text.WriteString(table.Printable(c.Title()))
	if c.Basis == Vendor {
		text.WriteString(", relative to the vendor")
	}
	if max(c.Launches[0], c.Launches[1]) > 1 {
		fmt.Fprintf(text, ", %d against %d launches", c.Launches[0], c.Launches[1])
	}
	grid := tabwriter.NewWriter(text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(grid, "\nsize\tbase µs\tnew µs\tchange\t95% interval\t\n")
	for _, k := range c.Cases {
		interval, verdict := "-", string(k.Verdict)
		if !math.IsNaN(k.Low + k.High) {
			interval = percent(k.Low) + " to " + percent(k.High)
		}
		switch k.Verdict {
		case Slower, Wrong, Missing:
			verdict = strings.ToUpper(verdict)
		case Same, Yardstick:
			verdict = ""
		case Noise:
			if verdict = "may be noise"; k.excused {
				verdict = "may be the machine"
			}
		}
		fmt.Fprintf(grid, "%s\t%s\t%s\t%s\t%s\t  %s\n", c.size(k.Size), figure(k.Base), figure(k.New), percent(k.Change), interval, verdict)
	}
	_ = grid.Flush() // into memory
	text.WriteString("\n")
}

// outcome says in a few words which cases count.
func (c Curve) outcome() string {
	var parts []string
	for _, v := range []Verdict{Wrong, Slower, Missing, Faster, Added} {
		switch cases := dataset.Filter(c.Cases, func(k Case) bool { return k.Verdict == v }); {
		case len(cases) == 1:
			parts = append(parts, fmt.Sprintf("%s at %s", v, c.size(cases[0].Size)))
		case len(cases) > 1:
			parts = append(parts, fmt.Sprintf("%s at %d of %d sizes, from %s to %s", v, len(cases), len(c.Cases), c.size(cases[0].Size), c.size(cases[len(cases)-1].Size)))
		}
	}
	if slices.ContainsFunc(c.Cases, func(k Case) bool { return k.Verdict == Yardstick }) {
		parts = append(parts, "the yardstick")
	}
	return strings.Join(parts, "; ")
}

// WriteCSV prints one row for each case.
func (r Report) WriteCSV(w io.Writer) error {
	rows := [][]string{{
		"collective", "algorithm", "transport", "ranks", "nodes", "group", "dtype", "op", "root", "placement", "buffers", "device", "settings", "label",
		"bytes", "batch", "microbatch", "base_us", "new_us", "change_pct", "ci_low_pct", "ci_high_pct", "verdict", "basis", "base_launches", "new_launches",
	}}
	decimal := func(x float64) string {
		if math.IsNaN(x) {
			return ""
		}
		return strconv.FormatFloat(math.Round(x*1e4)/1e4, 'f', -1, 64)
	}
	for _, c := range r.Curves {
		root := ""
		if c.Root >= 0 {
			root = strconv.Itoa(c.Root)
		}
		names := dataset.Map([]string{
			c.Collective, c.Algorithm, c.Transport, number(c.Ranks), number(c.Nodes), c.Group, c.Dtype, c.Op, root, c.Placement, c.Buffers, c.Device,
			c.Settings, dataset.Join(c.Label, c.Place),
		}, table.Inert)
		for _, k := range c.Cases {
			sizes := []string{strconv.FormatInt(k.Size, 10), "", ""}
			if c.Pipeline != "" {
				sizes = []string{"", number(c.Batch), sizes[0]}
			}
			rows = append(rows, slices.Concat(names, sizes, dataset.Map([]float64{k.Base, k.New, 100 * k.Change, 100 * k.Low, 100 * k.High}, decimal),
				[]string{string(k.Verdict), string(c.Basis), strconv.Itoa(len(k.base)), strconv.Itoa(len(k.fresh))}))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
