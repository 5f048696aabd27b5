package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
	var (
		launch   run
		compared []row
	)
	for range b.launches {
		if launch, err = b.once(ctx, trial{launcher: command, ranks: 2, args: autoOnly}); err != nil {
			return nil, err
		}
		largest := launch.Rows[len(launch.Rows)-1].Bytes
		times, err := timeLoop(ctx, append(loop, strconv.FormatInt(largest, 10)))
		if err != nil {
			return nil, err
		}
		for _, r := range launch.Rows {
			if r.Transport == vendor {
				compared = append(compared, r.against(times[fmt.Sprint(r.Collective, " ", r.Bytes)]))
			}
		}
	}
	var rows [][]string
	for _, c := range curves(compared) {
		cells := c.cells(launch.describe(""), 0, 0)
		rows = append(rows, cells[:len(cells)-1])
	}
	return rows, nil
}

// buildLoop compiles the loop with the mpicc beside a launcher, and returns the command that runs it on two ranks.
func (b *bench) buildLoop(ctx context.Context, command string) ([]string, error) {
	words, err := launcherWords(command)
	if err != nil {
		return nil, err
	}
	var compiler string
	for _, word := range words {
		dir, name := filepath.Split(word)
		if cc := strings.NewReplacer("mpirun", "mpicc", "mpiexec", "mpicc").Replace(name); cc != name {
			compiler = dir + cc
		}
	}
	if _, err := exec.LookPath(compiler); err != nil {
		return nil, fmt.Errorf("the mpicc of %s is %w", command, errAbsent)
	}
	source, program := filepath.Join(b.scratch, "loop.c"), filepath.Join(b.scratch, "loop")
	if err := os.WriteFile(source, loopSource, 0o666); err != nil {
		return nil, err
	}
	_, err = execute(ctx, nil, []string{compiler, "-O2", "-o", program, source})
	return slices.Concat(words, []string{"-n", "2", program}), err
}

// permissive lets Open MPI run as root, and on two threads of one core, as mpibench does.
var permissive = []string{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1"}

// timeLoop returns the microseconds of each collective and size, by keys like "allreduce 8".
func timeLoop(ctx context.Context, words []string) (map[string]float64, error) {
	output, err := execute(ctx, permissive, words)
	times := map[string]float64{}
	for line := range strings.Lines(string(output)) {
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
