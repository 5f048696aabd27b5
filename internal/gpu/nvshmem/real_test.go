package nvshmem

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

func TestDeclarationsAreThoseOfTheRealHeaders(t *testing.T) {
	dir := must(os.Getwd())
	gputest.Compile(t, "nvshmem-header.so", []string{filepath.Join(dir, "testdata", "header.cc")}, "-std=c++17", "-I", dir, fmt.Sprint("-DGO_MAJOR=", major))
}

// With no GPU the real library still takes our id and attributes, and lets the ranks find each other.
func TestTheRealLibrary(t *testing.T) {
	onRanks(t, 2, gputest.RealEnv, func(t *testing.T, m bootstrap.Team) {
		lib, err := Load()
		require.NoError(t, err, "it has every symbol")
		require.Equal(t, "NVSHMEM 3.5.19", lib.String())
		_, err = Start(t.Context(), m, gpu(m.Rank))
		require.ErrorContains(t, err, "NVSHMEM 3.5.19 could not start (its error 7)")
		const bootstrapped = status(1)
		require.Equal(t, bootstrapped, lib.status())

		_, s := lib.do(request{verb: doMalloc, bytes: 8})
		require.ErrorContains(t, s.fault(), "has not started", "the call would have ended the process")
	})
}

func TestLibrariesThatDoNotServe(t *testing.T) {
	gputest.Use(t, cuda.CUDA)
	for path, cause := range map[string]error{"libm.so.6": dl.ErrUnloadable, filepath.Join(t.TempDir(), "none.so"): dl.ErrAbsent} {
		t.Setenv(Variable, path)
		_, err := Start(t.Context(), bootstrap.Team{}, gpu(0))
		require.ErrorIs(t, err, cause)
		require.True(t, bootstrap.IsRefusal(err))
	}
	gputest.Use(t, cuda.HIP)
	_, err := Start(t.Context(), bootstrap.Team{}, must(must(cuda.Load(cuda.HIP)).Open(0)))
	require.ErrorContains(t, err, "needs a GPU of NVIDIA's")
}
