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

// The test runs itself as the ranks of a job.
// MPICH 4.0 passes without help, so name the launcher of 4.3 or later in TUTTI_TEST_LAUNCHERS.
func TestRankOutlivesOneThatHasExited(t *testing.T) {
	const inRank = "TUTTI_TEST_EXIT_RANK"
	if os.Getenv(inRank) == "" {
		command := []string{os.Args[0], "-test.run=^" + t.Name() + "$"}
		mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
			mpitest.Launch(t, append(l.Command(2), command...), []string{inRank + "=1"}).RequireComplete(t, 2)
		})
		return
	}
	runtime.LockOSThread()
	launch, _ := launcher.Launched()
	_, err := mpi.Start(launch, mpi.Serialized)
	require.NoError(t, err)
	require.NoError(t, mpi.Finalize())
	time.Sleep(time.Duration(launch.Rank) * time.Second)
	require.NoError(t, mpitest.Complete(launch.Rank))
	syscall.Exit(0) // as a program does; under the race detector, os.Exit would go through C
}
