package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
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
			rows = append(rows, c.cells(runs[0].describe(everySecond), 0, 1/1.1))
		}
	}
	b.table(heading("best"), rows, problems)
}

func (b *bench) afterTune(ctx context.Context, ranks int) ([]run, error) {
	table := filepath.Join(b.scratch, "tuning.txt")
	names := []string{auto}
	for _, alg := range slices.Concat(catalog.For(plan.Allreduce), catalog.For(plan.Alltoall)) {
		// On one node the node-aware algorithms come down to one of the others.
		if !catalog.NodeAware(alg) {
			names = append(names, alg.Name)
		}
	}
	t := trial{
		launcher: b.openMPI, ranks: ranks, env: []string{"TUTTI_TUNING=" + table},
		args: "--transport fastest,p2p -f 4 --samples 11 --time-budget 100ms --algo " + strings.Join(names, ","),
	}
	words, err := b.command(t, "tune", "--collective", "allreduce,alltoall", "-e", fmt.Sprint(b.largest), "--time-budget", b.tuneBudget, "--out", table, "--force")
	if err != nil {
		return nil, err
	}
	if _, err := execute(ctx, nil, words); err != nil {
		return nil, err
	}
	return b.repeat(func() (run, error) { return b.once(ctx, t) })
}

// againstBest returns auto's curves, in which the speed-up at each size is that over the named algorithm that is best there.
func againstBest(runs []run) []*curve {
	rivals := curves(lo.FlatMap(runs, func(r run, _ int) []row { return againstEach(r.Rows) }))
	return lo.Map(lo.PartitionBy(rivals, (*curve).of), func(own []*curve, _ int) *curve { return hardest(own) })
}

// againstEach returns, under the name of each named algorithm, the row of auto's own choice with its speed-up over that algorithm.
func againstEach(rows []row) (each []row) {
	for _, r := range rows {
		// Of auto's rows, that of the transport "fastest" comes first.
		ours, found := lo.Find(rows, func(o row) bool { return o.Algorithm == auto && o.sameCase(r) })
		if found && r.Algorithm != auto {
			ours.Algorithm = r.Algorithm + " " + r.Transport
			each = append(each, ours.against(r.Time))
		}
	}
	return each
}
