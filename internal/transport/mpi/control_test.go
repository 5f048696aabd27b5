package mpi_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

func TestEagerLimitsCanBeReadAgain(t *testing.T) {
	rank, started := startAsRank(t)
	if !started {
		return
	}
	limits := mpi.EagerLimits(true, false)
	require.NotEmpty(t, limits)
	require.Equal(t, limits, mpi.EagerLimits(true, false))
	require.NoError(t, mpi.Finalize())
	require.NoError(t, mpitest.Complete(rank))
}
