package study

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/link"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

func TestEveryCutOnGPUsGivesTheResultOfTheCPU(t *testing.T) {
	for _, stages := range []int{1, 2, 3, 5} {
		gpus := gputest.Use(t, cuda.CUDA, "devices=5")
		gputest.UseNCCL(t, gputest.NCCL)
		s := tiny(link.NCCL)
		s.Batches, s.Microbatches, s.Model.Layers, s.Samples, s.Warmups = []int{3, 1}, []int{Every}, 6, 1, 0
		run := measure(t, s, stages)
		require.Equal(t, &result.GPU{Name: "Test double", Driver: "CUDA 12.4", NCCL: "NCCL 2.29.2", Devices: stages}, run.Header.GPU)
		require.Len(t, run.Cases, 1+3)
		for _, c := range run.Cases {
			require.Equal(t, new(int64), c.Wrong, "%+v", c)
			require.Equal(t, "cuda", c.Device)
		}
		require.Positive(t, gpus.Count("cuLaunchKernel"))
		require.Zero(t, gpus.Live())
	}
}

func TestMatricesOfSeveralTiles(t *testing.T) {
	gputest.Use(t, cuda.CUDA)
	gputest.UseNCCL(t, gputest.OldNCCL)
	s := tiny(link.NCCL)
	s.Batches, s.Samples, s.Warmups = []int{2}, 1, 0
	s.Model.Sequence, s.Model.Width, s.Model.Hidden = 35, 67, 66
	require.Equal(t, new(int64), measure(t, s, 2).Cases[0].Wrong)
}

func TestAWrongBitOnAGPUIsFound(t *testing.T) {
	s := tiny(link.NCCL)
	gputest.Use(t, cuda.CUDA)
	gputest.UseNCCL(t, gputest.NCCL, "corrupt=1:1")
	require.True(t, measure(t, s, 2).Cases[0].IsWrong())
}
