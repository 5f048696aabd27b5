package collective_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/naive"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

// What one mistake leaves behind must never pass for the data of a later call.
var leftovers = program("leftovers", func(world *collective.Comm) error {
	c, err := world.Dup()
	x := []int{111}
	if err = errors.Join(err, collective.Send(c, x, 1-c.Rank(), 0), collective.Barrier(world), c.Free()); err != nil {
		return err
	}
	if c, err = world.Dup(); err != nil {
		return err
	}
	err = errors.Join(collective.Sendrecv(c, x, 1-c.Rank(), []int{222}, 1-c.Rank(), 0), same("the message", x[0], 222),
		collective.Broadcast(c, x, c.Rank()), collective.Barrier(world))
	if next := collective.Broadcast(c, x, 0); c.Rank() == 1 {
		err = errors.Join(err, says(next, "the ranks disagree"))
	}
	return errors.Join(err, collective.Barrier(world))
})

func TestUnreceivedMessagesReachNoLaterCall(t *testing.T) {
	everywhere(t, leftovers, 2, "plain", "p2p")
}

func TestCountsWithTheSameSumDisagree(t *testing.T) {
	require.ErrorIs(t, collective.Run(func(c *collective.Comm) error {
		counts := []int{2, 3, 3, 2}
		if c.Rank() == 3 {
			counts = []int{3, 2, 3, 2}
		}
		return collective.Allgatherv(c, make([]int, 10), counts, make([]int, counts[c.Rank()]))
	}), collective.ErrMismatch)
}

func TestDeadlockSparesOtherCommunicators(t *testing.T) {
	require.NoError(t, collective.Run(func(world *collective.Comm) error {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		err = says(collective.Broadcast(c, []int{0}, 1-c.Rank()), "deadlock")
		if c.Rank() == 0 {
			time.Sleep(600 * time.Millisecond)
		}
		return errors.Join(err, collective.Barrier(world))
	}, collective.Ranks(2)))
}

var polling = program("polling", func(c *collective.Comm) error {
	other, err := c.Dup()
	long := make([]byte, 1<<20)
	if err != nil || c.Rank() == 1 {
		return errors.Join(err, collective.Recv(other, long, 0, 0), collective.Send[byte](c, nil, 0, 0))
	}
	send, answer := collective.Isend(other, long, 1, 0), collective.Irecv[byte](c, nil, 1, 0)
	for over := false; !over; runtime.Gosched() {
		over, err = answer.Test()
	}
	return errors.Join(err, send.Wait())
})

func TestPollingAdvancesOtherCommunicators(t *testing.T) { everywhere(t, polling, 2, "tiny", "apart") }

func TestContextIsHarmlessToFinishedWork(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	require.NoError(t, collective.Run(func(c *collective.Comm) (err error) {
		for range 20 {
			request := c.Start(works)
			err = errors.Join(err, request.Wait(), request.Wait(collective.WithContext(ctx)))
		}
		x := []int{1}
		return errors.Join(err, collective.Allreduce(c, x, x, collective.Sum, collective.Using(ring.Allreduce), collective.CallOption{}),
			same("the algorithm", inner(c).Last().Algorithm, "ring"))
	}))
}

var panicsInBackground = program("panics in the background", func(c *collective.Comm) error {
	c.Start(func(c *collective.Comm) error {
		if c.Rank() == 1 {
			panic(errBoom)
		}
		return nil
	})
	return collective.Recv[byte](c, nil, collective.AnyRank, 0)
})

func TestPanicInStartedWorkEndsTheJob(t *testing.T) {
	require.ErrorContains(t, inProcess(panicsInBackground, "plain", 2), "panic: boom")
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		job := launch(t, l, panicsInBackground, "p2p", 2)
		require.NotZero(t, job.Status)
		require.Contains(t, job.Output, "started work on rank 1: panic: boom")
	})
}

func TestPanicInAnOperatorKillsTheCommunicator(t *testing.T) {
	op := collective.NewOp(func(int, int) int { panic(errBoom) })
	require.NoError(t, collective.Run(func(c *collective.Comm) (err error) {
		defer func() {
			_ = recover()
			err = says(collective.Barrier(c), "dead", "the operator has panicked")
		}()
		return collective.Allreduce(c, []int{0}, []int{0}, op)
	}, collective.Ranks(2)))
}

// strays are mistakes in which no rank waits in vain, and none receives a wrong message.
var strays = map[string]body{
	"roots": func(c *collective.Comm) error { return collective.Broadcast(c, []int{1}, c.Rank()) },
	"counts": func(c *collective.Comm) error {
		return collective.Gatherv(c, make([]int, 1), []int{1, 0}, []int{1}, 0)
	},
}

var untakenAtFree = program("untaken at Free", func(world *collective.Comm) error {
	for _, name := range []string{"roots", "counts"} {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		if err := errors.Join(strays[name](c), collective.Barrier(world)); err != nil {
			return err
		}
		if err := c.Free(); c.Rank() == 0 {
			if err := errors.Join(is(err, collective.ErrMismatch), says(err, "rank 1", "rank 0 never took")); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
})

func TestUntakenMessageIsAnErrorOfFree(t *testing.T) { everywhere(t, untakenAtFree, 2, "plain", "p2p") }

var (
	untakenAtTheEnd = program("untaken at the end", strays["counts"])
	// Rank 1 sends only after rank 0 has freed the communicator.
	untakenAfterFree = program("untaken after Free", func(world *collective.Comm) (err error) {
		c, err := world.Dup()
		for turn := range 2 {
			if err == nil && turn == world.Rank() {
				err = errors.Join(strays["counts"](c), c.Free())
			}
			err = errors.Join(err, collective.Barrier(world))
		}
		return err
	})
)

func TestUntakenMessageIsAnErrorOfRun(t *testing.T) {
	for _, name := range []string{untakenAtTheEnd, untakenAfterFree} {
		require.ErrorIs(t, inProcess(name, "plain", 2), collective.ErrMismatch)
		mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
			for _, s := range []string{"plain", "p2p"} {
				job := launch(t, l, name, s, 2)
				require.NotZero(t, job.Status, job.Output)
				require.Contains(t, job.Output, "rank 0 never took")
			}
		})
	}
}

// No rank gets as far as a message that would show the mistake.
var allRoots = program("all roots", func(world *collective.Comm) error {
	for _, distance := range []int{0, 1} { // all send, or all receive
		c, err := world.Dup()
		if err != nil {
			return err
		}
		err = collective.Broadcast(c, make([]byte, 4<<20), (c.Rank()+distance)%c.Size(), untiled(naive.Broadcast))
		if err := errors.Join(says(err, "the ranks disagree"), c.Free()); err != nil {
			return err
		}
	}
	return nil
})

func TestLongMessagesOfDifferentRootsDoNotHang(t *testing.T) {
	underMPI(t, allRoots, 3, "plain", "p2p", "striped")
}
