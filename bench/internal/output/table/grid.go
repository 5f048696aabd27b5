package table

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// A grid holds one series: sizes down, contenders across.
type grid struct {
	series     result.Series
	method     result.Method
	crowded    bool
	lab        bool // its points are printed one by one, with a line for each contender
	jobRanks   int
	sizes      []int64
	contenders []*contender
}

// A contender is one column of a grid.
type contender struct {
	algorithm, requested string
	rows                 map[int64]result.Row // by size
}

func (g *grid) add(point []result.Case) {
	g.sizes = append(g.sizes, point[0].Bytes)
	for _, row := range result.Rows(point) {
		i := slices.IndexFunc(g.contenders, func(c *contender) bool {
			return c.algorithm == row.Algorithm && c.requested == row.Requested
		})
		if i < 0 {
			i = len(g.contenders)
			g.contenders = append(g.contenders, &contender{row.Algorithm, row.Requested, map[int64]result.Row{}})
		}
		g.contenders[i].rows[row.Bytes] = row
	}
}

func (g *grid) title() string {
	if g.crowded {
		return g.series.Title() + " (more ranks than cores)"
	}
	return g.series.Title()
}

// baseline returns the [result.Baseline] of each size as one contender. Without a vendor, the first contender that ran stands in.
func (g *grid) baseline() *contender {
	vendors := lo.Filter(g.contenders, func(c *contender, _ int) bool { return c.transport() == result.Vendor })
	if len(vendors) == 0 {
		return lo.FindOrElse(g.contenders, nil, func(c *contender) bool { return c.transport() != "" })
	}
	base := &contender{algorithm: lo.Ternary(len(vendors) == 1, vendors[0].algorithm, "best vendor"), rows: map[int64]result.Row{}}
	for _, size := range g.sizes {
		if row := result.Baseline(lo.Map(vendors, func(c *contender, _ int) result.Row { return c.rows[size] }), nil); row != nil {
			base.rows[size] = *row
		}
	}
	return base
}

// isVendor goes by the name, so it holds of a vendor that was skipped too.
func (c *contender) isVendor() bool { return c.algorithm == result.MPI || c.algorithm == result.NCCL }

// partOf reports whether c is base, or one of the vendors that base is made of. base may be nil.
func (c *contender) partOf(base *contender) bool {
	return c == base || base != nil && c.transport() == result.Vendor
}

// auto returns the contender that is Tutti's own choice, if there is exactly one.
func (g *grid) auto() *contender {
	autos := slices.DeleteFunc(slices.Clone(g.contenders), func(c *contender) bool { return c.algorithm != result.Auto })
	if len(autos) != 1 {
		return nil
	}
	return autos[0]
}

// fastest returns the contender with the lowest valid time at size, other than except, or nil.
func (g *grid) fastest(size int64, except *contender) *contender {
	var best *contender
	for _, c := range g.contenders {
		if !c.partOf(except) && c.rows[size].Valid() && (best == nil || c.rows[size].Time < best.rows[size].Time) {
			best = c
		}
	}
	return best
}

// transport names the transports that the contender really ran on.
func (c *contender) transport() string {
	var names []string
	for _, row := range c.rows {
		if row.Skipped == "" {
			names = append(names, row.Transport)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "/")
}

// speedup returns base's time over c's at size. It is NaN if either has none.
func (c *contender) speedup(base *contender, size int64) result.Ratio {
	return c.rows[size].RatioOver(new(base.rows[size]))
}

// mark returns the sign after c's time at size.
func (g *grid) mark(c *contender, size int64) string {
	leaders := result.Leaders(lo.Map(g.contenders, func(c *contender, _ int) result.Row { return c.rows[size] }))
	switch {
	case c.rows[size].Busy:
		return busyMark
	case len(g.contenders) == 1 || !slices.Contains(leaders, slices.Index(g.contenders, c)):
		return " "
	case len(leaders) > 1:
		return tieMark
	}
	return winnerMark
}

// The marks after a time.
const (
	winnerMark = "*"
	tieMark    = "="
	busyMark   = "!"
)

// busyNote explains busyMark.
const busyNote = busyMark + " busy: other work took the ranks' cores, so the time is not compared"
