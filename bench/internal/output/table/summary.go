package table

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/bench/internal/result/units"
)

// summary closes the tables: each contender's speed-up over all sizes, and what the checks found.
func summary(grids []*grid) string {
	if len(grids) == 0 {
		return ""
	}
	var out strings.Builder
	for _, g := range grids {
		columns := g.trendColumns()
		if columns == nil {
			continue
		}
		if out.Len() == 0 {
			out.WriteString("\nSummary: speed-ups over all sizes. Below 1x is a loss.\n")
		}
		out.WriteString("\n" + Wrap("", g.title()))
		sideBySide(&out, columns...)
	}
	return out.String() + "\n" + Wrap("", checks(grids))
}

// trendColumns returns nil if the grid has nothing to compare.
func (g *grid) trendColumns() []column {
	base := g.baseline()
	if base == nil || g.lab {
		return nil
	}
	columns := []column{
		{cells: []string{"against " + base.algorithm}, left: true},
		{cells: []string{"geometric mean     "}},
		{cells: []string{"worst"}}, {cells: []string{""}, left: true},
		{cells: []string{"best"}}, {cells: []string{""}, left: true},
		{cells: []string{"slower at"}},
	}
	for _, c := range g.contenders {
		var ratios []result.Ratio
		for _, size := range g.sizes {
			if x := c.speedup(base, size); !c.partOf(base) && !math.IsNaN(x) {
				ratios = append(ratios, result.Ratio{Bytes: size, Value: x})
			}
		}
		if len(ratios) == 0 {
			continue
		}
		t := result.TrendOf(ratios)
		for i, cell := range []string{
			c.algorithm + " " + c.transport(), times(t.GeoMean),
			ratio(t.Worst.Value), "at " + units.Size(t.Worst.Bytes),
			ratio(t.Best.Value), "at " + units.Size(t.Best.Bytes),
			fmt.Sprintf("%d of %s", t.Losses, units.Count(t.Sizes, "size")),
		} {
			columns[i].add(cell)
		}
	}
	if len(columns[0].cells) == 1 {
		return nil
	}
	return columns
}

func checks(grids []*grid) string {
	checked, wrong := 0, 0
	for _, g := range grids {
		for _, c := range g.contenders {
			for _, row := range c.rows {
				if row.Wrong != nil {
					checked++
				}
				if row.IsWrong() {
					wrong++
				}
			}
		}
	}
	switch {
	case wrong > 0:
		return fmt.Sprintf("WRONG DATA in %d of %s checked.", wrong, units.Count(checked, "case"))
	case checked > 0:
		return fmt.Sprintf("Checked %s: no wrong data.", units.Count(checked, "case"))
	case slices.ContainsFunc(grids, (*grid).predicted):
		return "These times were predicted, not measured."
	default:
		return "No data was checked."
	}
}
