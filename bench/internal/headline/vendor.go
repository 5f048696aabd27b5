package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/units"
)

//go:embed testdata/loop.c
var loopSource []byte

// vendorLoop checks that mpibench does not slow the vendor, by timing the same calls from C.
func (b *bench) vendorLoop(ctx context.Context) {
	var (
		rows     [][]string
		problems []error
	)
	for _, launcher := range []string{b.openMPI, b.mpich} {
		more, err := b.againstLoop(ctx, launcher)
		if rows = append(rows, more...); err != nil {
			problems = append(problems, err)
		}
	}
	b.table([]string{"Case", "Collective", "C ÷ mpibench (range)", "Lowest", "Smallest: µs, mpibench / C", "Largest: µs, mpibench / C"}, rows, problems)
}

func (b *bench) againstLoop(ctx context.Context, command string) ([][]string, error) {
	loop, err := b.buildLoop(ctx, command)
	if err != nil {
		return nil, err
	}
	// The two take turns, since the machine drifts.
	runs, times := make([]result.Run, b.launches), make([]map[string]float64, b.launches)
	for i := range runs {
		if runs[i], err = b.once(ctx, trial{launcher: command, ranks: 2, args: autoOnly}); err != nil {
			return nil, err
		}
		if times[i], err = timeLoop(ctx, loop); err != nil {
			return nil, err
		}
	}
	seen := map[string]int{}
	var rows [][]string
	for _, c := range curves(runs, func(point []result.Row) []result.Row {
		vendor := point[len(point)-1]
		key := fmt.Sprint(vendor.Collective, " ", vendor.Bytes)
		vendor.Speedup = times[seen[key]][key] / vendor.Time
		seen[key]++
		return []result.Row{vendor}
	}) {
		row := c.row(describe(runs[0].Header, ""), 0, 0)
		rows = append(rows, row[:len(row)-1])
	}
	return rows, nil
}

// buildLoop compiles the loop with the mpicc beside a launcher, and returns the command that runs it on two ranks.
func (b *bench) buildLoop(ctx context.Context, command string) ([]string, error) {
	launcher, err := launch.Parse(command)
	if err != nil {
		return nil, fmt.Errorf("%s is %w", command, errAbsent)
	}
	dir, name := filepath.Split(launcher.MPI.Launcher)
	compiler := dir + strings.NewReplacer("mpirun", "mpicc", "mpiexec", "mpicc").Replace(name)
	if _, err := exec.LookPath(compiler); err != nil {
		return nil, fmt.Errorf("the mpicc of %s is %w", command, errAbsent)
	}
	largest, err := units.ParseSize(b.largest)
	if err != nil {
		return nil, err
	}
	source, program := filepath.Join(b.scratch, "loop.c"), filepath.Join(b.scratch, "loop")
	if err := os.WriteFile(source, loopSource, 0o666); err != nil {
		return nil, err
	}
	_, err = execute(ctx, nil, []string{compiler, "-O2", "-o", program, source})
	words, _ := launcher.Command(2, launch.ThisHost(), []string{program, strconv.FormatInt(largest, 10)})
	return words, err
}

// timeLoop returns the microseconds of each collective and size, by keys like "allreduce 8".
func timeLoop(ctx context.Context, words []string) (map[string]float64, error) {
	lines, err := execute(ctx, nil, words)
	times := map[string]float64{}
	for _, line := range lines {
		var (
			collective string
			bytes      int64
			time       float64
		)
		if _, err := fmt.Sscan(line, &collective, &bytes, &time); err == nil {
			times[fmt.Sprint(collective, " ", bytes)] = time
		}
	}
	return times, err
}
