package mpi

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSafeLevel(t *testing.T) {
	for version, want := range map[string]Threads{
		"Open MPI v3.1.6": Multiple, "Open MPI v4.0.7": Multiple, "Open MPI v4.1.6": Multiple, "Open MPI v4.1.5rc2": Multiple,
		"Open MPI v5.0.3": Multiple, "Open MPI v4.1.7": Serialized, "Open MPI v4.1.10": Serialized, "Open MPI v5.0.4": Serialized,
		"Open MPI v5.0.11": Serialized, "Open MPI v6.0.0": Serialized, "MPICH 4.0.2": Serialized,
	} {
		require.Equal(t, want, safeLevel(Library{Version: version}, Serialized), version)
		require.Equal(t, Multiple, safeLevel(Library{Version: version}, Multiple), version)
	}
}

func TestSparedLevel(t *testing.T) {
	level, slower := Library{Version: "Open MPI v4.1.4", Family: OpenMPI}.SparedLevel()
	require.True(t, slower)
	require.Equal(t, Multiple, level)
	for _, lib := range []Library{{Version: "Open MPI v5.0.11", Family: OpenMPI, Threads: Serialized}, {Version: "MPICH 4.0.2", Family: MPICH}} {
		_, slower = lib.SparedLevel()
		require.False(t, slower, lib.Version)
	}
}
