package mpi_test

import (
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// startAsRank runs a test as two ranks under each launcher. In those ranks it starts MPI instead.
func startAsRank(t *testing.T) (rank int, started bool) {
	t.Helper()
	const inRank = "TUTTI_TEST_IN_RANK"
	if os.Getenv(inRank) == "" {
		command := []string{os.Args[0], "-test.run=^" + t.Name() + "$"}
		mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
			mpitest.Launch(t, append(l.Command(2), command...), []string{inRank + "=1"}).RequireComplete(t, 2)
		})
		return 0, false
	}
	runtime.LockOSThread()
	launch, _ := launcher.Launched()
	_, err := mpi.Start(launch, mpi.Serialized)
	require.NoError(t, err)
	return launch.Rank, true
}

// MPICH 4.0 passes without help, so name the launcher of 4.3 or later in TUTTI_TEST_LAUNCHERS.
func TestRankOutlivesOneThatHasExited(t *testing.T) {
	rank, started := startAsRank(t)
	if !started {
		return
	}
	require.NoError(t, mpi.Finalize())
	time.Sleep(time.Duration(rank) * time.Second)
	require.NoError(t, mpitest.Complete(rank))
	syscall.Exit(0) // as a program does; under the race detector, os.Exit would go through C
}
