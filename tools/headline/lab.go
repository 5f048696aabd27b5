package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// lab times the solution of docs/labs/1-alltoall.md by that page's command, and judges it as a grader does.
func (b *bench) lab(ctx context.Context) {
	const graded, mostPercent = "my-bruck", 150
	var rows [][]string
	runs, err := b.labRuns(ctx)
	for _, c := range againstVendor(runs) {
		if !strings.HasPrefix(c.algorithm, "my-") {
			continue
		}
		size, target := c.sizes()[0], ""
		percents := lo.Map(c.rows[size], func(r row, _ int) float64 { return 100 / r.Speedup })
		if c.algorithm == graded {
			target = judge(fmt.Sprintf("≤ %d%%", mostPercent), median(percents) <= mostPercent)
		}
		rows = append(rows, []string{
			runs[0].describe(""), "`" + c.algorithm + "`",
			fmt.Sprintf("**%.0f%%** (%.0f–%.0f)", median(percents), slices.Min(percents), slices.Max(percents)), c.times(size), target,
		})
	}
	b.table([]string{"Case", "Algorithm", "Of the vendor's time (range)", "µs, ours / vendor", "Target"}, rows, lo.Compact([]error{err}))
}

func (b *bench) labRuns(ctx context.Context) ([]run, error) {
	program := filepath.Join(b.scratch, "lab")
	if _, err := launcherWords(b.openMPI); err != nil {
		return nil, err
	}
	if _, err := execute(ctx, nil, []string{"go", "build", "-tags", "solution", "-o", program, "./examples/labs/alltoall"}); err != nil {
		return nil, err
	}
	return b.repeat(func() (run, error) {
		return measure(ctx, nil, program, "--preset", "lab", "--collective", "alltoall", "--launcher", b.openMPI)
	})
}
