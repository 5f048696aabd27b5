package mpi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func agrees(t *testing.T, family mpi.Family, flags ...string) (string, bool) {
	t.Helper()
	source, program := filepath.Join(t.TempDir(), "check.c"), filepath.Join(t.TempDir(), "check")
	require.NoError(t, os.WriteFile(source, []byte(mpi.HeaderCheck(family)), 0o600))
	output, err := exec.CommandContext(t.Context(), "cc", append([]string{"-I.", "-o", program, source}, flags...)...).CombinedOutput()
	if err == nil {
		output, err = exec.CommandContext(t.Context(), program).CombinedOutput()
	}
	return string(output), err == nil
}

func TestDeclarationsMatchTheRealHeaders(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		include := l.Include(t)
		flags := []string{"-I" + include, l.Library, "-Wl,-rpath," + filepath.Dir(l.Library)}
		output, ok := agrees(t, l.Family, flags...)
		require.True(t, ok, output)
		output, ok = agrees(t, mpi.Standard, flags...)
		require.False(t, ok)
		require.Contains(t, output, "MPI_COMM_WORLD is not 257")
		// MPICH 5 also ships the header of the standard ABI.
		if _, err := os.Stat(filepath.Join(include, "mpi_abi.h")); err == nil {
			output, ok = agrees(t, mpi.Standard, "-I"+include, "-DMPI_ABI")
			require.True(t, ok, output)
		}
	})
}
