package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tutti-hpc/tutti/internal/units"
)

// Up to fairBytes, the vendor's time in mpibench may differ from that in the C program by this fraction.
const fairBytes, fairWithin = 2 << 10, 0.1

// fairness checks that mpibench times each library as a C program gets it.
func (b *bench) fairness(ctx context.Context) {
	var (
		pairs    []row
		problems []error
	)
	for _, launcher := range b.launchers() {
		more, err := b.againstC(ctx, launcher)
		if pairs = append(pairs, more...); err != nil {
			problems = append(problems, err)
		}
	}
	var sizes []int64
	heading := []string{"Library", "Collective"}
	for size := int64(8); size <= min(fairBytes, b.largest); size *= 2 {
		sizes, heading = append(sizes, size), append(heading, units.Size(size))
	}
	var rows [][]string
	for _, c := range curves(pairs) {
		rows = append(rows, fairnessCells(c, sizes))
	}
	b.table(append(heading, "Smallest: µs, C / mpibench", "Target"), rows, problems)
}

// fairnessCells gives mpibench's time over the C program's at each size, in bold where they differ too much.
func fairnessCells(c *curve, sizes []int64) []string {
	cells, fair := []string{c.algorithm, c.collective}, true
	for _, size := range sizes {
		switch {
		case c.rows[size] == nil:
			cells, fair = append(cells, "busy"), false
		case math.Abs(c.speedup(size)-1) > fairWithin:
			cells, fair = append(cells, fmt.Sprintf("**%.2f**", c.speedup(size))), false
		default:
			cells = append(cells, fmt.Sprintf("%.2f", c.speedup(size)))
		}
	}
	return append(cells, c.times(c.sizes()[0]), judge(fmt.Sprintf("each within %.0f%%", 100*fairWithin), fair))
}

// againstC returns the C program's rows against those of the vendor in mpibench.
func (b *bench) againstC(ctx context.Context, launcher string) (pairs []row, _ error) {
	l, err := b.library(ctx, launcher)
	if err != nil {
		return nil, err
	}
	largest := strconv.FormatInt(min(fairBytes, b.largest), 10)
	inC := func() ([]row, error) {
		return l.launch(ctx, 2, l.program, []string{"-e", largest, "allreduce", "alltoall"})
	}
	// Few samples keep the two launches close in time.
	inMpibench := func() ([]row, error) {
		launch, err := b.once(ctx, trial{launcher: launcher, ranks: 2, args: autoOnly + "--samples 11 -e " + largest})
		return slices.DeleteFunc(b.quiet(launch.Rows), func(r row) bool { return r.Transport != vendor }), err
	}
	for round := range b.launches {
		rows, err := byTurns(round, inC, inMpibench)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, paired(round, rows[0], l.name, rows[1])...)
	}
	return pairs, nil
}
