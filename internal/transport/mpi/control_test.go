package mpi_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// The test runs itself as the ranks of a job.
func TestEagerLimitsCanBeReadAgain(t *testing.T) {
	const inRank = "TUTTI_TEST_EAGER_RANK"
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
	limits := mpi.EagerLimits(true, false)
	require.NotEmpty(t, limits)
	require.Equal(t, limits, mpi.EagerLimits(true, false))
	require.NoError(t, mpi.Finalize())
	require.NoError(t, mpitest.Complete(launch.Rank))
}
