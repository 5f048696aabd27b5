package mpi

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
)

// install makes empty files under a new prefix.
func install(t *testing.T, files ...string) (prefix string) {
	t.Helper()
	prefix, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, file := range files {
		path := filepath.Join(prefix, file)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o700))
	}
	return prefix
}

func TestOpenMPIsLibraryGoesBeforeThatBesidePRRTE(t *testing.T) {
	library := filepath.Join("lib", sonames(OpenMPI)[0])
	own, prrte := install(t, library), install(t, library, "bin/prte")
	launch := launcher.Launch{Family: OpenMPI, Daemon: filepath.Join(prrte, "bin", "prte")}
	t.Setenv(LibraryVariable, "")
	t.Setenv(launcher.LibdirVariable, filepath.Join(own, "lib"))
	require.Equal(t, []string{filepath.Join(own, library), filepath.Join(prrte, library)}, candidates(launch)[:2])
}

func TestLibraryThatSpeaksTheProtocolGoesFirst(t *testing.T) {
	t.Setenv(LibraryVariable, "")
	for _, c := range []struct {
		offer  launcher.Launch
		plugin string
		want   Family
	}{
		{launcher.Launch{PMIx: true}, "ext3x", OpenMPI},
		{launcher.Launch{PMI: true}, "ext3x", MPICH},
		{launcher.Launch{PMI: true}, "s2", OpenMPI},
	} {
		prefix := install(t, "bin/mpirun", "bin/mpirun.exe", "lib/"+sonames(OpenMPI)[0], "lib/"+sonames(MPICH)[0], "lib/openmpi/mca_pmix_"+c.plugin+".so")
		t.Setenv("PATH", filepath.Join(prefix, "bin"))
		require.Equal(t, filepath.Join(prefix, "lib", sonames(c.want)[0]), candidates(c.offer)[0], c)
	}
}
