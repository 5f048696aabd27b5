package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/plan"
)

// tuned measures auto with a table from tune beside every named algorithm on both transports.
func (b *bench) tuned(ctx context.Context) {
	var (
		rows     [][]string
		problems []error
	)
	for _, ranks := range []int{2, 3, 8} {
		runs, err := b.afterTune(ctx, ranks)
		if err != nil {
			problems = append(problems, err)
		}
		for _, c := range againstBest(runs) {
			rows = append(rows, c.row(describe(runs[0].Header, ""), 0, 1/1.1))
		}
	}
	b.table(heading("best"), rows, problems)
}

func (b *bench) afterTune(ctx context.Context, ranks int) ([]result.Run, error) {
	table := filepath.Join(b.scratch, "tuning.txt")
	names := []string{result.Auto}
	for _, alg := range slices.Concat(catalog.For(plan.Allreduce), catalog.For(plan.Alltoall)) {
		// On one node the node-aware algorithms come down to one of the others.
		if !catalog.NodeAware(alg) {
			names = append(names, alg.Name)
		}
	}
	t := trial{
		launcher: b.openMPI, ranks: ranks, env: []string{"TUTTI_TUNING=" + table},
		args: "--transport fastest,p2p --samples 11 --time-budget 100ms --algo " + strings.Join(names, ","),
	}
	words, err := b.command(t, "tune", "--collective", "allreduce,alltoall", "-e", b.largest, "--time-budget", b.tuneBudget, "--out", table, "--force")
	if err != nil {
		return nil, err
	}
	if _, err := execute(ctx, nil, words); err != nil {
		return nil, err
	}
	return b.repeat(ctx, t)
}

// againstBest returns auto's curves, in which the speed-up at each size is that
// over the named algorithm that is best there. Best is judged over all launches:
// the least of many noisy times in one launch would be nobody's true time.
func againstBest(runs []result.Run) []*curve {
	var best []*curve
	for _, rival := range curves(runs, againstEach) {
		if len(best) == 0 || best[len(best)-1].collective != rival.collective {
			best = append(best, &curve{rival.collective, result.Auto, map[int64][]result.Row{}})
		}
		auto := best[len(best)-1]
		for size, rows := range rival.rows {
			if auto.rows[size] == nil || rival.median(size, speedup) < auto.median(size, speedup) {
				auto.rows[size] = rows
			}
		}
	}
	return best
}

// againstEach returns, under the name of each named algorithm, the row of auto's own choice with its speed-up over that algorithm.
func againstEach(rows []result.Row) (each []result.Row) {
	auto := rows[slices.IndexFunc(rows, func(r result.Row) bool { return r.Algorithm == result.Auto && r.Requested == "" })]
	for _, row := range rows {
		if row.Algorithm != result.Auto && row.Valid() {
			auto.Algorithm, auto.Speedup = row.Algorithm+" "+row.Requested, row.Time/auto.Time
			each = append(each, auto)
		}
	}
	return each
}
