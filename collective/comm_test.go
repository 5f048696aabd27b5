package collective_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tutti-hpc/tutti/algo/naive"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

func members(world, c *collective.Comm, want ...int) error {
	got := make([]int, c.Size())
	err := collective.Allgather(c, got, []int{world.Rank()})
	return errors.Join(err, same("the right members", slices.Equal(got, want), true), c.Free())
}

var splits = program("splits", func(c *collective.Comm) error {
	some, err := c.Split([]int{7, 3, 7, -1, 7}[c.Rank()], []int{2, 0, 1, 0, 1}[c.Rank()])
	if err != nil {
		return err
	}
	switch c.Rank() {
	case 3:
		err = same("the communicator", some, nil)
	case 1:
		err = members(c, some, 1)
	default:
		err = members(c, some, 2, 4, 0)
	}
	node, nodeErr := c.SplitByNode()
	if err := errors.Join(err, nodeErr, same("nodes", c.Nodes(), 2), same("the node", c.Node(), c.Rank()%2)); err != nil {
		return err
	}
	return members(c, node, [][]int{{0, 2, 4}, {1, 3}}[c.Node()]...)
})

func TestSplit(t *testing.T) { everywhere(t, splits, 5, "striped") }

var parallelCommunicators = program("parallel communicators", func(world *collective.Comm) error {
	var g errgroup.Group
	for seed := range uint64(3) {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		g.Go(func() error { return randomCalls(c, seed, 40) })
	}
	return g.Wait()
})

func TestCommunicatorsOnSeparateGoroutines(t *testing.T) {
	everywhere(t, parallelCommunicators, 3, "plain", "p2p")
}

var counts = program("counters", func(c *collective.Comm) error {
	x := make([]float64, 400)
	sum := func(c *collective.Comm) error {
		return collective.Allreduce(c, x, x, collective.Sum, collective.Using(ring.Allreduce))
	}
	err := errors.Join(sum(c), c.Start(sum).Wait(), collective.Sendrecv(c, x[:2], c.Rank()^1, x[2:4], c.Rank()^1, 0))
	const messages, bytes = 2*6 + 1, 2*6*800 + 16
	return errors.Join(err, same("the counters", c.Counters(), collective.Counters{
		Calls: 2, MessagesSent: messages, MessagesReceived: messages, BytesSent: bytes, BytesReceived: bytes,
	}))
})

func TestCounters(t *testing.T) { everywhere(t, counts, 4, "plain") }

var started = program("started", func(c *collective.Comm) error {
	x := slices.Repeat([]int{1}, 100_000)
	var requests []*collective.Request
	for range 3 {
		requests = append(requests, c.Start(func(c *collective.Comm) error { return collective.Allreduce(c, x, x, collective.Sum) }))
	}
	err := works(c)
	for over := false; !over; { // the work advances with no call to help it
		over, _ = requests[2].Test()
	}
	if err := errors.Join(err, collective.WaitAll(requests...), same("the sum", x[len(x)-1], 27)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	never := c.Start(func(c *collective.Comm) error { return collective.Recv(c, x, collective.AnyRank, 0) })
	return errors.Join(collective.Barrier(c), says(never.Wait(collective.WithContext(ctx)), "context canceled"),
		says(c.Start(works).Wait(), "dead"), works(c))
})

func TestFailedWorkIsNotLost(t *testing.T) {
	err := collective.Run(func(c *collective.Comm) error {
		c.Start(func(*collective.Comm) error { return errBoom })
		return nil
	})
	require.ErrorIs(t, err, errBoom)
	require.ErrorContains(t, err, "never waited for")
}

func TestStartedWork(t *testing.T) { everywhere(t, started, 3, "plain", "p2p") }

var prepared = program("prepared", func(c *collective.Comm) error {
	own, sum, all := make([]int, 1), make([]int, 1), make([]int, c.Size())
	handle, err := c.Prepare(func(c *collective.Comm) error {
		return errors.Join(collective.Allreduce(c, sum, own, collective.Sum), collective.Allgather(c, all, sum))
	})
	_, refused := c.Prepare(func(c *collective.Comm) error { return collective.Broadcast(c, own, 9) })
	if err := errors.Join(err, says(refused, "root is 9"), same("calls", c.Counters().Calls, 0)); err != nil {
		return err
	}
	own[0] = 2
	err = errors.Join(handle.Run(), same("the first result", all[2], 6))
	own[0] = 5
	return errors.Join(err, handle.Start().Wait(), same("the second result", all[2], 15))
})

func TestPreparedCalls(t *testing.T) { everywhere(t, prepared, 3, "plain", "check") }

var allocs = program("alloc", func(c *collective.Comm) error {
	old, oldErr := collective.Alloc[int](c, 5000*c.Rank())
	other, otherErr := collective.Alloc[int](c, 1)
	_, negative := collective.Alloc[int](c, c.Rank()-1)
	_, huge := collective.Alloc[int](c, 1<<50)
	_, pointers := collective.Alloc[string](c, 1)
	if err := errors.Join(oldErr, otherErr, says(negative, "-1 elements"), says(huge, "alloc"), says(pointers, "pointer"),
		says(collective.Release(c, make([]int, 1)), "not one that Alloc returned"),
		says(collective.Release(c, [][]int{old, other}[c.Rank()%2]), "different calls of Alloc"),
		collective.Release(c, old), says(collective.Release(c, old), "released before")); err != nil {
		return err
	}
	c, err := c.Dup()
	if err != nil {
		return err
	}
	fresh, err := collective.Alloc[int](c, 10_000)
	for i := range old {
		old[i] = -1
	}
	if err := errors.Join(err, collective.Barrier(c), collective.Allreduce(c, fresh, fresh, collective.Or)); err != nil {
		return err
	}
	return errors.Join(same("the least element", slices.Min(fresh), 0), same("the neighbour", other[0], 0), says(c.Free(), "Release them first"))
})

func TestAllocAndRelease(t *testing.T) { everywhere(t, allocs, 3, "plain", "denied") }

var sendsAtOnce = program("sends at once", func(c *collective.Comm) error {
	in := make([]int, 4096)
	for i := range 300 {
		out, err := collective.Alloc[int](c, len(in))
		if err != nil {
			return err
		}
		out[len(out)-1] = i
		err = collective.Sendrecv(c, in, (c.Rank()+c.Size()-1)%c.Size(), out, (c.Rank()+1)%c.Size(), 0)
		if err := errors.Join(err, same("the message", in[len(in)-1], i), collective.Release(c, out)); err != nil {
			return err
		}
	}
	return nil
})

func TestSendFromAFreshAlloc(t *testing.T) { underMPI(t, sendsAtOnce, 8, "plain") }

var releasesTooSoon = program("releases too soon", func(world *collective.Comm) error {
	x, err := collective.Alloc[int](world, 1000)
	c, dupErr := world.Dup()
	if err := errors.Join(err, dupErr); err != nil {
		return err
	}
	var request *collective.Request
	if c.Rank() == 0 {
		request = collective.Irecv(c, x[500:501], 1, 0)
	}
	if err = says(collective.Release(world, x), "unfinished send or receive"); c.Rank() == 1 {
		err = errors.Join(err, collective.Send(c, []int{1}, 0, 0))
	}
	if err := errors.Join(err, request.Wait()); err != nil {
		return err
	}

	// Rank 0's started work is in its operator during Release.
	inside, proceed := make(chan struct{}), make(chan struct{})
	waits := collective.NewOp(func(a, _ int) int {
		close(inside)
		<-proceed
		return a
	})
	own := [][]int{x[:1], {0}}[c.Rank()]
	request = c.Start(func(c *collective.Comm) error {
		return collective.Allreduce(c, own, own, waits, collective.Using(naive.Allreduce))
	})
	if c.Rank() == 0 {
		<-inside
	}
	err = says(collective.Release(world, x), "started work")
	close(proceed)

	sum := func(c *collective.Comm) error { return collective.Allreduce(c, x, x, collective.Sum) }
	handle, prepareErr := c.Prepare(sum)
	return errors.Join(err, prepareErr, request.Wait(), handle.Run(), collective.Release(world, x),
		says(handle.Run(), "passed to Release"), says(c.Start(sum).Wait(), "passed to Release"))
})

func TestReleaseRefusesASliceInUse(t *testing.T) { everywhere(t, releasesTooSoon, 2, "plain") }

func transportIs(want tuning.Transport) body {
	return func(c *collective.Comm) error {
		return errors.Join(works(c), same("the transport", inner(c).Last().Transport, want))
	}
}

var (
	bySharedMemory = program("by shm", transportIs(tuning.Shm))
	byMPI          = program("by p2p", transportIs(tuning.P2P))
)

func TestTransportIsTheFastestAtHand(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		launch(t, l, bySharedMemory, "plain", 2).RequireComplete(t, 2)
		launch(t, l, byMPI, "denied", 2).RequireComplete(t, 2)
		launch(t, l, byMPI, "plain", 2, "TUTTI_TRANSPORT=p2p").RequireComplete(t, 2)
	})
}

var tuned = program("tuned", func(c *collective.Comm) error {
	return errors.Join(works(c), same("the algorithm", inner(c).Last().Algorithm, "naive"))
})

func TestTuningTable(t *testing.T) {
	good, bad := filepath.Join(t.TempDir(), "good"), filepath.Join(t.TempDir(), "bad")
	const text = "tutti-tuning 1\nallreduce local any 2+ max naive - - -\nallreduce shm any 2+ max naive - - -\n"
	require.NoError(t, errors.Join(os.WriteFile(good, []byte(text), 0o600), os.WriteFile(bad, []byte(text+"allreduce shm\n"), 0o600)))
	require.NoError(t, collective.Run(programs[tuned], collective.Tuning(good)))
	require.ErrorContains(t, collective.Run(works, collective.Tuning(bad)), "line 4")
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		job := launch(t, l, tuned, "table on rank 2", 3, "TUTTI_TUNING="+good, "TUTTI_DEBUG=1")
		job.RequireComplete(t, 3)
		require.Contains(t, job.Output, "allreduce of 8 bytes on 3 ranks")
		require.Contains(t, job.Output, "line 3 of the table")
		for path, want := range map[string]string{bad: "line 4", good + "-missing": "no such file"} {
			job := launch(t, l, tuned, "plain", 2, "TUTTI_TUNING="+path)
			require.Equal(t, 3, job.Status, job.Output)
			require.Contains(t, job.Output, want)
		}
	})
}
