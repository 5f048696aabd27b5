package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/internal/units"
	"gonum.org/v1/gonum/stat"
)

// A curve holds one contender's rows: for each size, one from each launch.
type curve struct {
	collective, algorithm string
	rows                  map[int64][]row
}

// curves sorts the rows of several launches by contender. It leaves out those without a speed-up.
func curves(rows []row) []*curve {
	rows = lo.Filter(rows, func(r row, _ int) bool { return r.Speedup > 0 })
	contenders := lo.PartitionBy(rows, func(r row) [2]string { return [2]string{r.Collective, r.Algorithm} })
	return lo.Map(contenders, func(own []row, _ int) *curve {
		return &curve{own[0].Collective, own[0].Algorithm, lo.GroupBy(own, func(r row) int64 { return r.Bytes })}
	})
}

func rowsOf(runs []run) []row { return lo.FlatMap(runs, func(r run, _ int) []row { return r.Rows }) }

func againstVendor(runs []run) []*curve {
	return curves(slices.DeleteFunc(rowsOf(runs), func(r row) bool { return r.Transport == vendor }))
}

// against returns r with the speed-up over a time that mpibench does not compare it with.
func (r row) against(other float64) row {
	r.Speedup = other / r.Time
	return r
}

// median returns the median over launches of a figure at one size.
func (c *curve) median(size int64, of func(row) float64) float64 {
	return median(lo.Map(c.rows[size], func(r row, _ int) float64 { return of(r) }))
}

func (c *curve) speedup(size int64) float64 {
	return c.median(size, func(r row) float64 { return r.Speedup })
}

// means returns each launch's geometric mean of the speed-up over sizes.
func (c *curve) means() []float64 {
	launches := map[int][]float64{}
	for _, rows := range c.rows {
		for i, r := range rows {
			launches[i] = append(launches[i], r.Speedup)
		}
	}
	return lo.MapToSlice(launches, func(_ int, speedups []float64) float64 { return stat.GeometricMean(speedups, nil) })
}

// times gives our time and the other's at one size.
func (c *curve) times(size int64) string {
	ours := c.median(size, func(r row) float64 { return r.Time })
	other := c.median(size, func(r row) float64 { return r.Time * r.Speedup })
	return fmt.Sprintf("%s: %s / %s", units.Size(size), units.Figure(ours), units.Figure(other))
}

func (c *curve) cells(name string, target, floor float64) []string {
	means, sizes := c.means(), slices.Sorted(maps.Keys(c.rows))
	worst := lo.MinBy(sizes, func(a, b int64) bool { return c.speedup(a) < c.speedup(b) })
	contender := c.collective
	if c.algorithm != auto {
		contender += " `" + c.algorithm + "`"
	}
	return []string{
		name, contender, fmt.Sprintf("**%.2f** (%.2f–%.2f)", median(means), slices.Min(means), slices.Max(means)),
		fmt.Sprintf("%.2f at %s", c.speedup(worst), units.Size(worst)),
		c.times(sizes[0]), c.times(sizes[len(sizes)-1]), verdict(median(means), c.speedup(worst), target, floor),
	}
}

// verdict judges a speed-up and its lowest size. A target or floor of 0 is none.
func verdict(mean, lowest, target, floor float64) string {
	judge := func(what string, got, want float64) string {
		if got >= want {
			return fmt.Sprintf("%s≥ %.3g met", what, want)
		}
		return fmt.Sprintf("%s≥ %.3g **missed**", what, want)
	}
	switch {
	case target > 0 && floor > 0:
		return judge("", mean, target) + "; " + judge("lowest ", lowest, floor)
	case target > 0:
		return judge("", mean, target)
	case floor > 0:
		return judge("lowest ", lowest, floor)
	}
	return ""
}

func heading(other string) []string {
	return []string{"Case", "Collective", "Speed-up (range)", "Lowest", "Smallest: µs, ours / " + other, "Largest: µs, ours / " + other, "Target"}
}

// comparing returns the section that compares each trial's contenders with the vendor.
func comparing(trials func(*bench) []trial) func(*bench, context.Context) {
	return func(b *bench, ctx context.Context) {
		var (
			rows     [][]string
			problems []error
		)
		for _, t := range trials(b) {
			runs, err := b.repeat(ctx, t)
			if err != nil {
				problems = append(problems, err)
			}
			for _, c := range againstVendor(runs) {
				rows = append(rows, c.cells(runs[0].describe(t.label), t.targets[c.collective], t.floor))
			}
		}
		b.table(heading("vendor"), rows, problems)
	}
}
