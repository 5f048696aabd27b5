package mpi

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		version, file string
		abi           int
		handles       bool
		want          Family
		refusal       string
	}{
		{"Open MPI v5.0.1, package: x", "libmpi.so.40", 0, true, OpenMPI, ""},
		{"MPICH Version:\t4.0.2\nMPICH Release date", "libmpich.so.12", 0, false, MPICH, ""},
		{"Intel(R) MPI Library 2021.17", "libmpi.so.12", 0, false, MPICH, ""},
		{"MPICH Version: 5.0.0", "libmpi_abi.so.1", 1, false, Standard, ""},
		{"MPICH Version: 4.3.0", "libmpi_abi.so.0", 1, false, "", "draft"},
		{"MPICH Version: 9", "libmpi_abi.so.2", 2, false, "", "version 2"},
		{"HPE MPT 2.30", "libmpi.so", 0, false, "", `"HPE MPT 2.30" is of no family`},
	} {
		got, err := classify(c.version, c.file, c.abi, c.handles)
		require.Equal(t, c.want, got, c.version)
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
		}
	}
	require.Equal(t, "MPICH 4.0.2", headline("MPICH Version:\t4.0.2\nMPICH Release date"))
}

func TestLibraryIsFoundBesideItsLauncher(t *testing.T) {
	prefix, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(prefix, "lib64"), 0o700))
	for _, family := range []Family{OpenMPI, MPICH} {
		require.NoError(t, os.WriteFile(filepath.Join(prefix, "lib64", sonames(family)[0]), nil, 0o600))
	}
	require.Equal(t, []string{filepath.Join(prefix, "lib64", sonames(MPICH)[0])}, librariesNear(filepath.Join(prefix, "bin", "mpirun"), MPICH))
}
