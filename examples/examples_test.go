package examples_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

func TestExamples(t *testing.T) {
	bin := t.TempDir()
	sources, err := filepath.Glob("*/main.go") // not the labs, which are run as their pages say
	require.NoError(t, err)
	require.NotEmpty(t, sources)
	build := exec.CommandContext(t.Context(), "go", "build", "-o", bin)
	for _, source := range sources {
		build.Args = append(build.Args, "./"+filepath.Dir(source))
	}
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	for _, source := range sources {
		name := filepath.Dir(source)
		if name == "gpu" { // which package gpu tests
			continue
		}
		program := filepath.Join(bin, name)
		t.Run(name, func(t *testing.T) {
			// With 128 ranks, some have no row or sample in any of the examples with a matrix.
			for _, ranks := range []int{1, 2, 7, 128} {
				requireVerdict(t, ranks, program, "-ranks", strconv.Itoa(ranks))
			}
			mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
				requireVerdict(t, 3, append(l.Command(3), program)...)
			})
		})
	}
}

// requireVerdict runs a command, which must say once that all was well on so many ranks.
// The status alone is no proof, since a launcher can exit with 0 from a broken job.
func requireVerdict(t *testing.T, ranks int, command ...string) {
	t.Helper()
	job := mpitest.Launch(t, command, nil)
	require.Zero(t, job.Status, "%v\n%s", command, job.Output)
	require.Equal(t, 1, strings.Count(job.Output, fmt.Sprintf("ok on %d ranks: ", ranks)), "%v\n%s", command, job.Output)
}
