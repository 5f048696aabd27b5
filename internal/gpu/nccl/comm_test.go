package nccl

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

func short(collective string) func(rank) Call {
	return func(r rank) Call {
		return Call{Collective: collective, Dst: upload(r, make([]int32, r.size)), Src: upload(r, []int32{int32(r.rank + 1)}), Count: 1, Type: kernel.Int32}
	}
}

func inBothModes(t *testing.T, f func(*testing.T, Mode)) {
	t.Run("blocking", func(t *testing.T) { f(t, Blocking) })
	t.Run("non-blocking", func(t *testing.T) { f(t, NonBlocking) })
}

func TestMembersWithSeveralGPUs(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode Mode) {
		devices := gpus(t, gputest.NCCL, 4)
		shares, results := [][]*cuda.Device{devices[:1], devices[1:3], devices[3:]}, make([][]int32, 4)
		require.NoError(t, errors.Join(members(3, func(m bootstrap.Team) error {
			var (
				calls []*Prepared
				after []func() error
			)
			for _, c := range must(Connect(t.Context(), m, mode, shares[m.Rank]...)) {
				r := rank{c, must(c.device.NewStream())}
				call := short("allgather")(r)
				calls, after = append(calls, must(c.Prepare(call, r.stream))), append(after, func() error {
					results[c.device.Index] = download[int32](r, call.Dst, c.Size())
					return c.Close()
				})
			}
			err := run(t.Context(), Together(calls...))
			for _, f := range after {
				err = errors.Join(err, f())
			}
			return err
		})...))
		for _, got := range results {
			require.Equal(t, []int32{1, 2, 3, 4}, got)
		}
	})
}

func TestStartOnlyQueues(t *testing.T) {
	ranks := connect(t, Blocking, gpus(t, gputest.NCCL, 2))
	from, to := upload(ranks[0], []int32{7}), upload(ranks[1], []int32{0})
	send := must(ranks[0].Prepare(Call{Collective: "send", Src: from, Count: 1, Type: kernel.Int32, To: 1}, ranks[0].stream))
	recv := must(ranks[1].Prepare(Call{Collective: "recv", Dst: to, Count: 1, Type: kernel.Int32}, ranks[1].stream))
	require.NoError(t, send.Start(t.Context()))
	for range 3 {
		require.False(t, must(ranks[0].stream.Done()), "a send needs its receive")
	}
	require.NoError(t, run(t.Context(), recv))
	require.NoError(t, ranks[0].Wait(t.Context(), ranks[0].stream))
	require.Equal(t, []int32{7}, download[int32](ranks[1], to, 1))

	both, ctx := Together(send, recv), t.Context()
	require.Zero(t, testing.AllocsPerRun(10, func() { _ = both.Start(ctx) }))
	require.NoError(t, both.Wait(ctx))
}

func TestSharedGPU(t *testing.T) {
	share := func(build gputest.NCCLBuild) []error {
		d := gpus(t, build, 2)
		return members(3, func(m bootstrap.Team) error {
			_, err := Connect(t.Context(), m, Blocking, d[m.Rank%2])
			return err
		})
	}
	t.Setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1")
	for _, err := range share(gputest.NCCL) {
		require.ErrorIs(t, err, ErrSharedGPU)
		require.True(t, bootstrap.IsRefusal(err))
		require.ErrorContains(t, err, "NCCL needs a GPU for each rank, but ranks 0 and 2 share one")
	}
	require.NoError(t, errors.Join(share(gputest.NCCL.WithVersion(23004))...))
}

func TestRanksMustBeAlike(t *testing.T) {
	lib := &Library{Name: "NCCL"}
	require.ErrorContains(t, lib.admit([]seat{{Version: 22902}, {Version: 22203}}), "rank 0 has NCCL 2.29.2, but rank 1 has 2.22.3")
	t.Setenv("NCCL_PROTO", "LL")
	require.ErrorContains(t, lib.admit([]seat{{Forced: forced()}, {}}), `NCCL_PROTO="LL", but rank 1 has neither`)
}

func TestRejectedPairs(t *testing.T) {
	for _, c := range []struct{ algorithm, protocol, possible, impossible string }{
		{"Tree", "", "allreduce", "broadcast"},
		{"tree", "LL", "allreduce", "allgather"},
		{"PAT", "Simple", "allgather", "allreduce"},
		{"allreduce:NVLS", "LL128", "reduce", "allreduce"},
	} {
		t.Setenv("NCCL_ALGO", c.algorithm)
		t.Setenv("NCCL_PROTO", c.protocol)
		ranks := connect(t, Blocking, gpus(t, gputest.NCCL, 2))
		err := run(t.Context(), group(t, ranks, short(c.impossible)))
		require.ErrorIs(t, err, ErrRejected)
		require.ErrorContains(t, err, "NCCL_ALGO was set to "+c.algorithm)
		require.NoError(t, run(t.Context(), group(t, ranks, short(c.possible))))
	}
	ranks := connect(t, NonBlocking, gpus(t, gputest.NCCL, 2))
	require.ErrorIs(t, run(t.Context(), group(t, ranks, short("allreduce"))), ErrRejected)
	require.ErrorContains(t, run(t.Context(), group(t, ranks, short("reduce"))), "has been aborted")
	require.NoError(t, run(t.Context(), group(t, connect(t, Blocking, gpus(t, gputest.OldNCCL, 2)), short("allreduce"))))

	t.Setenv("NCCL_ALGO", "Rnig")
	inBothModes(t, func(t *testing.T, mode Mode) {
		_, err := Connect(t.Context(), bootstrap.Team{}, mode, gpus(t, gputest.NCCL, 2)...)
		require.ErrorIs(t, err, ErrRejected)
		require.ErrorContains(t, err, `"Rnig"`)
	})
}

func TestAFailedWaitAborts(t *testing.T) {
	stop := errors.New("stop")
	for _, c := range []struct {
		fault, want string
		limit       func(*bootstrap.Team, context.CancelCauseFunc)
	}{
		{"async=1:1", "remote error: the network has failed", func(*bootstrap.Team, context.CancelCauseFunc) {}},
		{"hang=1:1", "timed out after 1ms", func(m *bootstrap.Team, _ context.CancelCauseFunc) { m.Timeout = time.Millisecond }},
		{"hang=0:1", "stop", func(m *bootstrap.Team, cancel context.CancelCauseFunc) { m.Progress = func() { cancel(stop) } }},
		{"hang=0:1", "stop", func(m *bootstrap.Team, _ context.CancelCauseFunc) { m.Check = func() error { return stop } }},
	} {
		inBothModes(t, func(t *testing.T, mode Mode) {
			ranks := connect(t, mode, gpus(t, gputest.NCCL, 2, c.fault))
			p := group(t, ranks, short("allreduce"))
			require.NoError(t, run(t.Context(), p))
			require.NoError(t, p.Start(t.Context()))
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			c.limit(&ranks[0].team, cancel)
			require.ErrorContains(t, p.Wait(ctx), c.want)
			for _, r := range ranks {
				require.NoError(t, r.stream.Sync(), "the abort has ended the kernel")
				require.ErrorContains(t, r.Wait(t.Context(), r.stream), "has been aborted")
			}
			require.ErrorContains(t, p.Start(t.Context()), c.want)
		})
	}
}

func TestCallsThatDifferAreAnError(t *testing.T) {
	ranks := connect(t, Blocking, gpus(t, gputest.NCCL, 2))
	err := run(t.Context(), group(t, ranks, func(r rank) Call { return short([]string{"allreduce", "allgather"}[r.rank])(r) }))
	require.ErrorContains(t, err, "invalid usage")
	require.NotErrorIs(t, err, ErrRejected)
}

func TestAFailedCallLeavesNoGroupOpen(t *testing.T) {
	d := gpus(t, gputest.NCCL, 1)
	require.NoError(t, d[0].With(func() error {
		bad := group(t, connect(t, Blocking, d), func(rank) Call { return Call{Collective: "sendrecv", Dst: 8, Src: 16, Count: 1} })
		require.ErrorContains(t, bad.Start(t.Context()), "does not lie in the device's memory")
		meaning{"allgather", 1, 0, func(int, int) int { return 1 }}.check(t, connect(t, Blocking, d), false)
		return nil
	}))
}

func TestAStartThatFailsOrHangs(t *testing.T) {
	_, err := Connect(t.Context(), bootstrap.Team{}, Blocking, gpus(t, gputest.NCCL, 1, "refuse=0")...)
	require.ErrorContains(t, err, "starting NCCL: NCCL 2.29.2: unhandled system error: no network interface")
	_, err = Connect(t.Context(), bootstrap.Team{}, NonBlocking, gpus(t, gputest.NCCL, 3, "refuse=1")...)
	require.ErrorContains(t, err, "no network interface", "the others stop waiting for it")
	_, err = Connect(t.Context(), bootstrap.Team{Timeout: time.Millisecond}, NonBlocking, gpus(t, gputest.NCCL, 2, "absent=1")...)
	require.ErrorIs(t, err, fault.ErrTimeout)
}

func TestNonBlockingCommunicatorsShareNoThread(t *testing.T) {
	d := gpus(t, gputest.NCCL, 2)
	all := [][]rank{connect(t, NonBlocking, d[:1]), connect(t, NonBlocking, d[1:]), connect(t, Blocking, d[:1])}
	require.NoError(t, d[0].With(func() error {
		for _, ranks := range all {
			require.NoError(t, run(t.Context(), group(t, ranks, short("allreduce"))))
		}
		return nil
	}))
}
