package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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

func (c *curve) of() string { return c.collective }

func (c *curve) sizes() []int64 { return slices.Sorted(maps.Keys(c.rows)) }

// hardest takes our curves against several rivals, and returns the one against the fastest rival at each size.
// Fastest is judged over all launches: the least of many noisy times in one launch would be nobody's true time.
func hardest(rivals []*curve) *curve {
	ours := &curve{rivals[0].collective, auto, map[int64][]row{}}
	for _, rival := range rivals {
		for size, rows := range rival.rows {
			if ours.rows[size] == nil || rival.speedup(size) < ours.speedup(size) {
				ours.rows[size] = rows
			}
		}
	}
	return ours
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

func (r row) ours() float64   { return r.Time }
func (r row) theirs() float64 { return r.Time * r.Speedup }

// median returns the median over launches of a figure at one size.
func (c *curve) median(size int64, of func(row) float64) float64 {
	return median(lo.Map(c.rows[size], func(r row, _ int) float64 { return of(r) }))
}

func (c *curve) speedup(size int64) float64 {
	return c.median(size, func(r row) float64 { return r.Speedup })
}

// mean returns the geometric mean over sizes of a speed-up.
func (c *curve) mean(speedup func(size int64) float64) float64 {
	return stat.GeometricMean(lo.Map(c.sizes(), func(size int64, _ int) float64 { return speedup(size) }), nil)
}

// means returns each launch's mean. The median stands in at a size that a launch lacks.
func (c *curve) means() []float64 {
	rounds := lo.Uniq(lo.Map(slices.Concat(lo.Values(c.rows)...), func(r row, _ int) int { return r.round }))
	return lo.Map(rounds, func(round, _ int) float64 {
		return c.mean(func(size int64) float64 {
			return lo.FindOrElse(c.rows[size], row{Speedup: c.speedup(size)}, func(r row) bool { return r.round == round }).Speedup
		})
	})
}

// times gives our time and the other's at one size.
func (c *curve) times(size int64) string {
	return fmt.Sprintf("%s: %s / %s", units.Size(size), units.Figure(c.median(size, row.ours)), units.Figure(c.median(size, row.theirs)))
}

func (c *curve) cells(name string, target, floor float64) []string {
	mean, means, sizes := c.mean(c.speedup), c.means(), c.sizes()
	worst := lo.MinBy(sizes, func(a, b int64) bool { return c.speedup(a) < c.speedup(b) })
	contender := c.collective
	if c.algorithm != auto {
		contender += " `" + c.algorithm + "`"
	}
	return []string{
		name, contender, fmt.Sprintf("**%.2f** (%.2f–%.2f)", mean, slices.Min(means), slices.Max(means)),
		fmt.Sprintf("%.2f at %s", c.speedup(worst), units.Size(worst)),
		c.times(sizes[0]), c.times(sizes[len(sizes)-1]), verdict(mean, c.speedup(worst), target, floor),
	}
}

func judge(target string, met bool) string {
	return target + lo.Ternary(met, " met", " **missed**")
}

// verdict judges a speed-up and its lowest size. A target or floor of 0 is none.
func verdict(mean, lowest, target, floor float64) string {
	var parts []string
	if target > 0 {
		parts = append(parts, judge(fmt.Sprintf("≥ %.3g", target), mean >= target))
	}
	if floor > 0 {
		parts = append(parts, judge(fmt.Sprintf("lowest ≥ %.3g", floor), lowest >= floor))
	}
	return strings.Join(parts, "; ")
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
			runs, err := b.repeat(func() (run, error) { return b.once(ctx, t) })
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
