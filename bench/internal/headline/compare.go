package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/units"
)

// A curve holds one contender's rows: for each size, one from each launch.
type curve struct {
	collective, algorithm string
	rows                  map[int64][]result.Row
}

// curves sorts the rows of several launches by contender. speedups sets each
// row's Speedup within its comparison and returns the rows to keep.
func curves(runs []result.Run, speedups func([]result.Row) []result.Row) []*curve {
	var all []*curve
	for _, run := range runs {
		for _, point := range run.Points() {
			for _, row := range speedups(result.Rows(point)) {
				i := slices.IndexFunc(all, func(c *curve) bool { return c.collective == row.Collective && c.algorithm == row.Algorithm })
				if i < 0 {
					i, all = len(all), append(all, &curve{row.Collective, row.Algorithm, map[int64][]result.Row{}})
				}
				all[i].rows[row.Bytes] = append(all[i].rows[row.Bytes], row)
			}
		}
	}
	return all
}

func againstVendor(rows []result.Row) []result.Row {
	return slices.DeleteFunc(rows, func(r result.Row) bool { return r.IsVendor() || !r.Valid() })
}

func speedup(r result.Row) float64 { return r.Speedup }

func (c *curve) sizes() []int64 { return slices.Sorted(maps.Keys(c.rows)) }

// median returns the median over launches of a figure at one size.
func (c *curve) median(size int64, figure func(result.Row) float64) float64 {
	var values []float64
	for _, row := range c.rows[size] {
		values = append(values, figure(row))
	}
	return result.Median(values)
}

// means returns each launch's geometric mean of the speed-up over sizes.
func (c *curve) means() []float64 {
	var launches [][]result.Ratio
	for size, rows := range c.rows {
		for i, row := range rows {
			if i == len(launches) {
				launches = append(launches, nil)
			}
			launches[i] = append(launches[i], result.Ratio{Bytes: size, Value: row.Speedup})
		}
	}
	means := make([]float64, len(launches))
	for i, ratios := range launches {
		means[i] = result.TrendOf(ratios).GeoMean
	}
	return means
}

// lowest returns the size whose median speed-up is the least.
func (c *curve) lowest() result.Ratio {
	var ratios []result.Ratio
	for _, size := range c.sizes() {
		ratios = append(ratios, result.Ratio{Bytes: size, Value: c.median(size, speedup)})
	}
	return result.TrendOf(ratios).Worst
}

// times gives our time and the other's at one size.
func (c *curve) times(size int64) string {
	ours := c.median(size, func(r result.Row) float64 { return r.Time })
	other := c.median(size, func(r result.Row) float64 { return r.Time * r.Speedup })
	return fmt.Sprintf("%s: %s / %s", units.Size(size), units.Figure(ours), units.Figure(other))
}

func (c *curve) row(name string, target, floor float64) []string {
	means, lowest, sizes := c.means(), c.lowest(), c.sizes()
	contender := c.collective
	if c.algorithm != result.Auto {
		contender += " `" + c.algorithm + "`"
	}
	return []string{
		name, contender, fmt.Sprintf("**%.2f** (%.2f–%.2f)", result.Median(means), slices.Min(means), slices.Max(means)),
		fmt.Sprintf("%.2f at %s", lowest.Value, units.Size(lowest.Bytes)),
		c.times(sizes[0]), c.times(sizes[len(sizes)-1]), verdict(result.Median(means), lowest.Value, target, floor),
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
			for _, c := range curves(runs, againstVendor) {
				rows = append(rows, c.row(describe(runs[0].Header, t.label), t.targets[c.collective], t.floor))
			}
		}
		b.table(heading("vendor"), rows, problems)
	}
}
