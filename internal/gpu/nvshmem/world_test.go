package nvshmem

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

// ring passes every rank's block all the way round. Each put forwards what the wait before it has let through.
func ring(t *testing.T, w *World) {
	const block = 1001
	ctx, rank, size, s := t.Context(), w.team.Rank, w.size, must(w.device.NewStream())
	r := must(w.Alloc(ctx, size*block, size))
	require.Equal(t, make([]byte, size*block), download(s, r.Data(), size*block))
	for round := range uint64(2) {
		fill := func(rank int) byte { return byte(10*int(round) + rank + 1) }
		require.NoError(t, s.Fill(r.Data().Add(rank*block), fill(rank), block))
		for hop := range size - 1 {
			leaving, arriving := (rank+size-hop)%size, (rank+size-hop-1)%size
			require.NoError(t, r.PutSignal(s, (rank+1)%size, leaving*block, r.Data().Add(leaving*block), block, leaving, round+1))
			require.NoError(t, r.WaitSignal(s, arriving, round+1))
		}
		require.NoError(t, w.Wait(ctx, s))
		var want []byte
		for from := range size {
			want = append(want, slices.Repeat([]byte{fill(from)}, block)...)
		}
		require.Equal(t, want, download(s, r.Data(), size*block))
		must(bootstrap.Gather(w.team, 0, nil))
	}
	require.NoError(t, r.Free(ctx))
	require.NoError(t, w.Close(ctx))
}

func TestPutsAndWaitsOnThreeRanks(t *testing.T) {
	onRanks(t, 3, double(), func(t *testing.T, m bootstrap.Team) {
		ring(t, must(Start(t.Context(), m, gpu(m.Rank))))
		require.Equal(t, "1", os.Getenv("NVSHMEM_DISABLE_NCCL"))
	})
}

func TestSharedGPUWithoutMPS(t *testing.T) {
	onRanks(t, 2, double(), func(t *testing.T, m bootstrap.Team) {
		_, err := Start(t.Context(), m, gpu(0))
		require.ErrorIs(t, err, ErrSharedGPU)
		require.True(t, bootstrap.IsRefusal(err))
	})
}

func TestSharedGPUWithMPS(t *testing.T) {
	t.Setenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "50")
	onRanks(t, 2, double(), func(t *testing.T, m bootstrap.Team) { ring(t, must(Start(t.Context(), m, gpu(0)))) })
}

func TestRanksThatDisagreeAreRefusedAndGoOn(t *testing.T) {
	onRanks(t, 2, double("heap=1:4096"), func(t *testing.T, m bootstrap.Team) {
		ctx := t.Context()
		w := must(Start(ctx, m, gpu(m.Rank)))
		_, err := w.Alloc(ctx, 8+m.Rank, 1)
		require.ErrorContains(t, err, "rank 0 is allocating 8 bytes and 1 signals and rank 1 is allocating 9 bytes")
		regions := []*Region{must(w.Alloc(ctx, 8, 1)), must(w.Alloc(ctx, 8, 1))}
		require.ErrorContains(t, regions[m.Rank].Free(ctx), "rank 1 is freeing allocation 1")
		_, err = w.Alloc(ctx, 5000, 0)
		require.ErrorContains(t, err, "on rank 1: NVSHMEM's heap is out of memory")
		require.True(t, bootstrap.IsRefusal(err))
		ring(t, w)
	})
}

func TestOneRankLacksTheLibrary(t *testing.T) {
	onRanks(t, 2, double(), func(t *testing.T, m bootstrap.Team) {
		if m.Rank == 1 {
			t.Setenv(Variable, "/none.so")
		}
		_, err := Start(t.Context(), m, gpu(m.Rank))
		require.ErrorContains(t, err, "on rank 1: NVSHMEM: TUTTI_NVSHMEM_LIB=/none.so was not found")
	})
}

func TestAStartEndsWhenAPeerHasFailedInIt(t *testing.T) {
	onRanks(t, 2, double("refuse=1"), func(t *testing.T, m bootstrap.Team) {
		if m.Rank == 0 {
			m.Timeout = time.Millisecond
		}
		_, err := Start(t.Context(), m, gpu(m.Rank))
		assert.ErrorContains(t, err, []string{"starting NVSHMEM: timed out", "could not start (its error 7)"}[m.Rank])
		must(m.Exchange("the meeting place lives as long as rank 0"))
	})
}

func TestRanksMustBeProcessesWithOneVersion(t *testing.T) {
	gputest.Use(t, cuda.CUDA)
	gputest.UseNVSHMEM(t)
	dir := t.TempDir()
	var both sync.WaitGroup
	for rank := range 2 {
		both.Go(func() {
			_, err := Start(t.Context(), bootstrap.Team{Rank: rank, Exchange: exchange(dir, rank, 2)}, gpu(rank))
			assert.ErrorContains(t, err, "needs a process for each rank, but ranks 0 and 1 are in one")
		})
	}
	both.Wait()
	require.ErrorContains(t, admit([]seat{{Process: "a", Version: "3.5.19"}, {Process: "b", Version: "3.3.9"}}), "rank 1 has 3.3.9")
}

func TestItStartsOnce(t *testing.T) {
	w, s := alone(t)
	r := must(w.Alloc(t.Context(), 0, 1))
	require.NoError(t, w.Close(t.Context()))
	require.NoError(t, w.Close(t.Context()))
	require.NoError(t, r.Free(t.Context()))
	require.ErrorContains(t, r.WaitSignal(s, 0, 0), "has been closed")
	_, err := Start(t.Context(), bootstrap.Team{}, w.device)
	require.ErrorContains(t, err, "only once in a process")

	gputest.UseNVSHMEM(t, "lazy=0")
	_, err = Start(t.Context(), bootstrap.Team{}, w.device)
	require.ErrorContains(t, err, "has not started on the GPU (its status is 1)")
}

// The double, like the real library, would end the process for each of these.
func TestMistakesAreErrors(t *testing.T) {
	w, s := alone(t)
	ctx := t.Context()
	r, freed := must(w.Alloc(ctx, 100, 2)), must(w.Alloc(ctx, 100, 2))
	stale, plain, closed := freed.Data(), must(w.device.Alloc(8)), must(w.device.NewStream())
	require.NoError(t, errors.Join(freed.Free(ctx), freed.Free(ctx), closed.Close()))
	alloc := func(bytes, signals int) error {
		_, err := w.Alloc(ctx, bytes, signals)
		return err
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{r.PutSignal(s, 1, 0, r.Data(), 8, 0, 1), "no rank 1 among 1"},
		{r.PutSignal(s, 0, 93, r.Data(), 8, 0, 1), "8 bytes at offset 93 do not lie within the 100"},
		{r.PutSignal(s, 0, -1, r.Data(), 0, 0, 1), "at offset -1"},
		{r.PutSignal(s, 0, 0, plain, 8, 0, 1), "must be symmetric memory"},
		{r.PutSignal(s, 0, 0, stale, 8, 0, 1), "must be symmetric memory"},
		{r.PutSignal(s, 0, 0, r.Data().Add(96), 8, 0, 1), "must be symmetric memory"},
		{r.PutSignal(s, 0, 7, r.Data(), 8, 0, 1), "overlaps its source"},
		{r.PutSignal(s, 0, 8, r.Data(), 8, 2, 1), "no signal 2 among 2"},
		{r.WaitSignal(s, 0, MaxSignal+1), "at most 2^62"},
		{r.WaitSignal(closed, 0, 1), "the stream is closed"},
		{r.WaitSignal(must(gpu(1).NewStream()), 0, 1), "another GPU"},
		{freed.WaitSignal(s, 0, 1), "has been freed"},
		{alloc(-1, 0), "cannot have -1 bytes"},
		{alloc(2<<20, 0), "is out of memory: 2097152 bytes of symmetric memory are needed"},
	} {
		require.ErrorContains(t, c.err, c.want)
	}
	require.NoError(t, r.PutSignal(s, 0, 100, 0, 0, 1, MaxSignal), "a signal with no data")
	require.NoError(t, errors.Join(r.WaitSignal(s, 1, MaxSignal), w.Wait(ctx, s), w.Close(ctx)))
}

func TestAFailedWaitLetsNoLaterPutGo(t *testing.T) {
	stop := errors.New("stop")
	for want, limit := range map[error]func(*bootstrap.Team, context.CancelCauseFunc){
		fault.ErrTimeout: func(m *bootstrap.Team, _ context.CancelCauseFunc) { m.Timeout = time.Millisecond },
		stop:             func(m *bootstrap.Team, cancel context.CancelCauseFunc) { m.Progress = func() { cancel(stop) } },
	} {
		w, s := alone(t, "drop=0:0")
		r := must(w.Alloc(t.Context(), 16, 2))
		require.NoError(t, errors.Join(r.PutSignal(s, 0, 8, r.Data(), 8, 0, 1), r.WaitSignal(s, 0, 1), r.PutSignal(s, 0, 0, r.Data().Add(8), 8, 1, 1)))
		ctx, cancel := context.WithCancelCause(t.Context())
		limit(&w.team, cancel)
		require.ErrorIs(t, w.Wait(ctx, s), want)
		cancel(nil)
		require.False(t, must(s.Done()))
		require.ErrorContains(t, r.WaitSignal(s, 1, 1), "has been given up")
		require.NoError(t, errors.Join(r.Free(t.Context()), w.Close(t.Context())))
	}
}
