package gpu_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

var putsInARing = program("puts in a ring", func(r rank) error {
	const n = 100
	_, err := gpu.AllocSymmetric[int](r.Comm, n+r.Rank(), 1)
	unequal := says(err, "rank 0 is allocating 800 bytes", "rank 1 is allocating 808 bytes")
	_, err = gpu.AllocSymmetric[int](r.Comm, -r.Rank(), 1)
	if err := errors.Join(unequal, says(err, "on rank 1: n is -1")); err != nil {
		return err
	}
	m, side := must(gpu.AllocSymmetric[int](r.Comm, 2*n, 1)), must(r.NewStream())
	out, in, kept := m.Local().Slice(0, n), m.Local().Slice(n, 2*n), filled(r, n, -1)
	next, previous := (r.Rank()+1)%r.Size(), (r.Rank()+r.Size()-1)%r.Size()
	for round := 1; round <= 2; round++ {
		if err := errors.Join(
			gpu.Upload(out, slices.Repeat([]int{10*round + r.Rank()}, n)),
			m.PutSignal(side, next, n, out, 0, uint64(round)),
			m.WaitSignal(r.Stream(), 0, uint64(round)),
			gpu.CopyOn(r.Stream(), kept, in),
			holds(kept, 10*round+previous),
			side.Synchronize(),
			gpu.Barrier(r.Comm),
		); err != nil {
			return err
		}
	}
	return errors.Join(gpu.Allreduce(r.Comm, in, in, collective.Min), holds(in, 20), m.Free())
})

func TestNVSHMEMUnderMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		env := slices.Concat(gputest.Env(t, cuda.CUDA), gputest.NVSHMEMEnv(t))
		launch(t, l, 3, "plain", env, putsInARing).RequireComplete(t, 3)
	})
}

func withNVSHMEM(t *testing.T, ranks int, f func(rank) error, options ...collective.RunOption) {
	t.Helper()
	gputest.Use(t, cuda.CUDA)
	gputest.UseNVSHMEM(t)
	require.NoError(t, parse("plain").run(ranks, f, append([]collective.RunOption{collective.Timeout(time.Minute)}, options...)...))
}

func TestNVSHMEMRefusesRanksOfOneProcess(t *testing.T) {
	withNVSHMEM(t, 2, func(r rank) error {
		_, err := gpu.AllocSymmetric[int](r.Comm, 1, 1)
		return errors.Join(says(err, "NVSHMEM needs a process for each rank"), works(r))
	})
}

func TestMistakesWithSymmetricMemory(t *testing.T) {
	var left *gpu.Symmetric[int]
	withNVSHMEM(t, 1, func(r rank) error {
		var none *gpu.Symmetric[int]
		m, freed, other := must(gpu.AllocSymmetric[int](r.Comm, 4, 1)), must(gpu.AllocSymmetric[int](r.Comm, 4, 1)), must(gpu.Open(r.host))
		left = m
		s, src := r.Stream(), m.Local().Slice(0, 2)
		_, pointers := gpu.AllocSymmetric[string](r.Comm, 1, 1)
		_, second := gpu.AllocSymmetric[int](other, 1, 1)
		return errors.Join(
			says(pointers, "string"),
			says(second, "only once in a process"),
			freed.Free(),
			says(freed.Free(), "freed before"),
			says(freed.WaitSignal(s, 0, 1), "has been freed"),
			says(holds(freed.Local(), 0), "src has been freed"),
			says(m.PutSignal(s, 0, 0, freed.Local(), 0, 1), "src has been freed"),
			says(m.PutSignal(s, 0, 3, src, 0, 1), "len(src) is 2, which does not fit at offset 3 of 4 elements"),
			says(m.PutSignal(s, 0, 1<<61, src, 0, 1), "does not fit"),
			says(m.PutSignal(s, 0, 2, filled(r, 2, 1), 0, 1), "must be symmetric memory"),
			says(m.PutSignal(nil, 0, 2, src, 0, 1), "the stream is nil"),
			says(m.WaitSignal(other.Stream(), 0, 1), "another communicator"),
			says(m.Local().Free(), "comes from AllocSymmetric"),
			says(none.WaitSignal(s, 0, 1), "is nil"),
			same("the length of no memory", none.Local().Len(), 0),
			m.PutSignal(s, 0, 4, gpu.Buffer[int]{}, 0, 1), m.WaitSignal(s, 0, 1), holds(m.Local(), 0),
			other.Close(),
		)
	})
	require.ErrorContains(t, left.Free(), "has been closed")
	require.ErrorContains(t, holds(left.Local(), 0), "has been freed")
}

func TestASignalThatNeverComes(t *testing.T) {
	withNVSHMEM(t, 1, func(r rank) error {
		m := must(gpu.AllocSymmetric[int](r.Comm, 1, 1))
		return errors.Join(
			m.WaitSignal(r.Stream(), 0, 1),
			is(r.Stream().Synchronize(), fault.ErrTimeout),
			says(m.PutSignal(r.Stream(), 0, 0, gpu.Buffer[int]{}, 0, 1), "dead"),
			says(m.Free(), "dead"),
		)
	}, collective.Timeout(2*time.Second))
}
