package present

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result/units"
	"gonum.org/v1/gonum/stat"
)

// tableFormat prints a line for each batch and microbatch size as soon as it is
// measured, with the backends side by side, and a summary after each run.
type tableFormat struct {
	w       io.Writer
	points  [][]outcome.Row // of the open run
	started bool
}

// The layouts of a line's start, of a backend's cells, and of a speed-up.
const (
	sizeCells    = "  %5s %10s"
	backendCells = "  %11s %8s %6s"
	ratioCell    = " %10s"
)

func (t *tableFormat) add(e outcome.Event) error {
	var text string
	if e.Point == nil {
		text, t.points = summary(t.points), nil
	} else {
		var point []outcome.Row
		for _, c := range e.Point {
			point = append(point, c.Row())
		}
		if t.points == nil {
			text = headings(point)
		}
		text, t.points = text+line(point), append(t.points, point)
	}
	if e.Header != nil {
		if t.started {
			text += "\n"
		}
		text, t.started = text+title(*e.Header), true
	}
	_, err := io.WriteString(t.w, text)
	return err
}

func (t *tableFormat) finish() error { return t.add(outcome.Event{}) }

func title(h outcome.Header) string {
	where := []string{units.Count(h.Stages, "in-process stage")}
	if h.MPI != nil {
		where = []string{units.Count(h.Stages, "stage") + " on " + units.Count(h.Nodes, "node"), h.MPI.Version}
	}
	if h.Crowded {
		where[0] += " (more ranks than cores)"
	}
	var gpus string
	if h.GPU == nil {
		where = append(where, fmt.Sprintf("%s (%s)", h.Machine.CPU, units.Count(h.Machine.CPUs, "CPU")))
	} else {
		gpus = table.Wrap("", h.GPU.String()+"; the host queues every transfer.")
	}
	if h.Label != "" {
		where = append(where, h.Label)
	}
	return table.Wrap("", strings.Join(where, ", ")) + gpus +
		table.Wrap("", fmt.Sprintf("%s, %d wide inside; a sample is %s of %d float32, %s.",
			units.Count(h.Layers, "layer"), h.Hidden, units.Count(h.Sequence, "token"), h.Width, units.Size(4*int64(h.Sequence)*int64(h.Width)))) +
		table.Wrap("", fmt.Sprintf("Median of %s on the slowest stage; ± is the far end of its 95%% interval.", units.Count(h.Samples, "step")))
}

// name returns a row's backend as text that is safe to print.
func name(r outcome.Row) string { return strings.TrimSpace(table.Wrap("", r.Backend)) }

func headings(point []outcome.Row) string {
	upper, lower := fmt.Sprintf(sizeCells, "", ""), fmt.Sprintf(sizeCells, "batch", "microbatch")
	for _, r := range point {
		cells := fmt.Sprintf(backendCells, "tokens/s", "ms", "±")
		upper += fmt.Sprintf("%*s", len([]rune(cells)), name(r)+" "+strings.TrimSpace(table.Wrap("", cmp.Or(r.Transport, "skipped"))))
		lower += cells
	}
	for _, r := range point[1:] {
		upper, lower = upper+fmt.Sprintf(ratioCell, name(r)+" vs"), lower+fmt.Sprintf(ratioCell, name(point[0]))
	}
	return "\n" + upper + "\n" + lower + "\n"
}

func line(point []outcome.Row) string {
	text := fmt.Sprintf(sizeCells, fmt.Sprint(point[0].Batch), fmt.Sprint(point[0].Microbatch))
	for _, r := range point {
		tokens, time, spread := "-", "-", "-"
		if r.IsWrong() {
			tokens = "WRONG"
		} else if r.Valid() {
			tokens, time = units.Figure(r.TokensPerS), units.Figure(r.IterationMS)
			if far := max(r.HighMS-r.IterationMS, r.IterationMS-r.LowMS); !math.IsNaN(far) {
				spread = fmt.Sprintf("%.1f%%", 100*far/r.IterationMS)
			}
		}
		text += fmt.Sprintf(backendCells, tokens, time, spread)
	}
	for _, r := range point[1:] {
		cell := "- "
		if base := point[0]; r.Valid() && base.Valid() {
			cell = fmt.Sprintf("%.2fx ", base.IterationMS/r.IterationMS)
			if apart(r, base) {
				cell = strings.TrimSpace(cell) + "*"
			}
		}
		text += fmt.Sprintf(ratioCell, cell)
	}
	return strings.TrimRight(text, " ") + "\n"
}

// apart reports whether both rows have an interval, and the two do not overlap.
func apart(a, b outcome.Row) bool { return a.HighMS < b.LowMS || b.HighMS < a.LowMS }

// summary gives each backend's best throughput, and its speed-up over the first.
func summary(points [][]outcome.Row) string {
	if len(points) == 0 {
		return ""
	}
	var legend, findings string
	for i, first := range points[0] {
		var (
			valid  []outcome.Row
			ratios []float64
		)
		for _, point := range points {
			if i >= len(point) || !point[i].Valid() {
				continue
			}
			if valid = append(valid, point[i]); i > 0 && point[0].Valid() {
				ratios = append(ratios, point[0].IterationMS/point[i].IterationMS)
				if apart(point[0], point[i]) {
					legend = "  * the two intervals do not overlap\n"
				}
			}
		}
		text := "no case had the right outputs and gradients."
		if first.Skipped != "" {
			text = "skipped, since " + first.Skipped + "."
		} else if len(valid) > 0 {
			best := slices.MaxFunc(valid, func(a, b outcome.Row) int { return cmp.Compare(a.TokensPerS, b.TokensPerS) })
			text = fmt.Sprintf("at best %s tokens/s, with a batch of %d in microbatches of %d (%s ms).",
				units.Figure(best.TokensPerS), best.Batch, best.Microbatch, units.Figure(best.IterationMS))
		}
		if len(ratios) > 1 {
			text += fmt.Sprintf(" Against %s: %.2fx (geometric mean), from %.2fx to %.2fx.",
				name(points[0][0]), stat.GeometricMean(ratios, nil), slices.Min(ratios), slices.Max(ratios))
		}
		findings += table.Wrap(name(first)+": ", text)
	}
	return legend + "\n" + findings
}
