package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/units"
)

// describePrediction says where the times of a run that was not measured come from.
func describePrediction(p *result.Prediction) string {
	text := "Microseconds per call, not measured but predicted by\n" + Wrap("", p.String()+".")
	if f := p.Fit; f != nil {
		text += Wrap("", fmt.Sprintf("Fitted to %s of %s; the median error there is %.1f%%, the worst %.1f%%.",
			units.Count(f.Cases, "case"), f.Source, f.MedianError, f.WorstError))
	}
	return text
}

// afterPrediction follows the table of a predicted series with its crossovers, and with what was measured of it.
func (g *grid) afterPrediction(p *result.Prediction) string {
	if p == nil {
		return ""
	}
	var out strings.Builder
	for _, c := range p.Crossovers {
		if c.Series == g.series {
			out.WriteString(Wrap("  Crossover: ", c.String()))
		}
	}
	if out.Len() == 0 && len(g.contenders) > 1 && len(g.sizes) > 1 {
		out.WriteString("  No crossover between these sizes.\n")
	}
	var blocks [][]column
	for _, c := range g.contenders {
		if slices.ContainsFunc(g.sizes, func(size int64) bool { return c.rows[size].Measured > 0 }) {
			blocks = append(blocks, g.besideMeasured(c))
		}
	}
	if blocks != nil {
		out.WriteString("\n" + Wrap("", g.title()+": predicted beside measured"))
		out.WriteString(inPanels(g.sizeColumn(), blocks))
	}
	return out.String()
}

func (g *grid) predicted() bool {
	return slices.ContainsFunc(g.contenders, func(c *contender) bool { return c.transport() == result.Model })
}

func (g *grid) besideMeasured(c *contender) []column {
	block := []column{{cells: []string{"  " + c.algorithm, "predicted"}}, {cells: []string{"", "measured"}}, {cells: []string{"", "error"}}}
	for _, size := range g.sizes {
		row := c.rows[size]
		cells := []string{timeCell(row), "-", ""}
		if row.Measured > 0 {
			cells[1], cells[2] = units.Figure(row.Measured), strings.Replace(fmt.Sprintf("%+.0f%%", row.ErrorPercent()), "-0%", "+0%", 1)
		}
		for i := range block {
			block[i].add(cells[i])
		}
	}
	return block
}
