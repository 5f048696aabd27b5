package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/analyze/compare"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

const (
	planted = 1.25
	// repeats is the launches on each side of a comparison of folders.
	repeats = 5
)

// verdicts measures both kinds of error of mpibench compare, on launches of one and the same command.
func (b *bench) verdicts(ctx context.Context) {
	var (
		rows     [][]string
		problems []error
	)
	for _, t := range []trial{
		{launcher: b.openMPI, ranks: 2, args: "-e 4M", label: "the default run"},
		{launcher: b.openMPI, ranks: 8, args: "-e 64K", label: "the default run"},
		{launcher: b.mpich, ranks: 2, args: autoOnly + "-e 4M", label: "auto and mpi"},
		{launcher: b.openMPI, ranks: 8, args: autoOnly + "-e 1M", label: "auto and mpi"},
	} {
		files, err := b.store(ctx, t, 4*b.launches)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		first := dataset.Load(files[:1]).Launches[0]
		name := fmt.Sprintf("%s, %d ranks, %s", first.Library(), first.Ranks, t.label)
		for _, side := range []int{1, repeats} {
			rows = append(rows, append([]string{name, fmt.Sprint(side)}, errorRates(files, side)...))
		}
	}
	b.table([]string{"Case", "Launches a side", "Same thing passes", "All of ours slower: caught", "`auto` allreduce slower: caught"}, rows, problems)
}

// store launches a trial n times, and returns the files of its results.
func (b *bench) store(ctx context.Context, t trial, n int) (files []string, _ error) {
	folder, err := os.MkdirTemp(b.scratch, "")
	for i := 0; i < n && err == nil; i++ {
		files = append(files, filepath.Join(folder, fmt.Sprintf("%d.jsonl", i)))
		var words []string
		if words, err = b.command(t, append([]string{"--out", files[i]}, strings.Fields(t.args)...)...); err == nil {
			_, err = execute(ctx, t.env, words)
		}
	}
	return files, err
}

// errorRates compares every stretch of so many launches with every other that it does not overlap.
func errorRates(files []string, side int) (cells []string) {
	var sets []*dataset.Set
	for i := range len(files) - side + 1 {
		sets = append(sets, dataset.Load(files[i:i+side]))
	}
	for kind, slowed := range []func(dataset.Row) bool{
		func(dataset.Row) bool { return false },
		func(r dataset.Row) bool { return !r.IsVendor() },
		func(r dataset.Row) bool { return r.Algorithm == result.Auto && r.Collective == "allreduce" },
	} {
		right, pairs := 0, 0
		for j, set := range sets {
			fresh := compare.Side{Set: slow(set, slowed)}
			for i, base := range sets {
				if max(i-j, j-i) < side {
					continue
				}
				if pairs++; (compare.Compare(compare.Side{Set: base}, fresh, 0.05).Failure() == "") == (kind == 0) {
					right++
				}
			}
		}
		cells = append(cells, fmt.Sprintf("%d of %d", right, pairs))
	}
	return cells
}

// slow returns a set in which some rows took longer.
func slow(set *dataset.Set, which func(dataset.Row) bool) *dataset.Set {
	slowed := *set
	slowed.Raw = slices.Clone(set.Raw)
	for i, r := range slowed.Raw {
		if which(r) {
			r.Samples = dataset.Map(r.Samples, func(time float64) float64 { return planted * time })
			slowed.Raw[i].Row = result.Rows([]result.Case{r.Case})[0]
		}
	}
	return &slowed
}
