package collective_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/naive"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

func untiled(alg *plan.Algorithm) collective.CallOption {
	return collective.CallOption(call.Forcing(alg, tuning.Fastest, tuning.Unlimited, 0))
}

func all(x []byte, want byte) bool {
	return !slices.ContainsFunc(x, func(b byte) bool { return b != want })
}

type swap = func(c *collective.Comm, dst, src []byte, o ...collective.CallOption) error

var swaps = []swap{
	collective.Alltoall[byte],
	func(c *collective.Comm, dst, src []byte, o ...collective.CallOption) error {
		return collective.Sendrecv(c, dst, 1-c.Rank(), src, 1-c.Rank(), 0, o...)
	},
}

// A begun context lets a call begin, however late that is. A Sendrecv that never began would leave its peer waiting.
type begun struct {
	context.Context
	asked atomic.Bool
}

func (b *begun) Err() error {
	if !b.asked.Swap(true) {
		return nil
	}
	return b.Context.Err()
}

// giveUp has rank 0 give up an exchange after some time and reuse its slices, while rank 1 comes late or is in the middle of it.
func giveUp(world *collective.Comm, call swap, dst, src []byte, after time.Duration, late bool) error {
	c, err := world.Dup()
	if err != nil {
		return err
	}
	const sent, reused = 1, 2
	fill := func(x []byte, b byte) { copy(x, slices.Repeat([]byte{b}, len(x))) }
	fill(src, sent)
	fill(dst, 0)
	if err := collective.Barrier(world); err != nil {
		return err
	}
	if c.Rank() == 0 {
		ctx, cancel := context.WithTimeout(context.Background(), after)
		defer cancel()
		_ = call(c, dst, src, collective.WithContext(&begun{Context: ctx}))
		fill(src, reused)
		fill(dst, reused)
	}
	if late {
		err = collective.Barrier(world)
	}
	if c.Rank() == 1 && call(c, dst, src) == nil {
		err = errors.Join(err, same("the data of a call that succeeded", all(dst, sent), true))
	}
	err = errors.Join(err, collective.Barrier(world), collective.Barrier(world), c.Free())
	if c.Rank() == 0 {
		err = errors.Join(err, same("dst is as the caller left it", all(dst, reused), true))
	}
	return err
}

var givesUp = program("gives up", func(c *collective.Comm) error {
	const most = 6 << 20
	shared, err := collective.Alloc[byte](c, 2*most)
	for _, x := range [][]byte{make([]byte, 2*most), shared} {
		for i, call := range swaps {
			for _, n := range []int{16, 20 << 10, 200 << 10, most} {
				if err := errors.Join(err, giveUp(c, call, x[:n], x[most:][:n], 5*time.Millisecond, true)); err != nil {
					return fmt.Errorf("call %d of %d bytes: %w", i, n, err)
				}
			}
			for after := 50 * time.Microsecond; after < 2*time.Millisecond; after *= 2 {
				if err := giveUp(c, call, x[:most], x[most:], after, false); err != nil {
					return fmt.Errorf("call %d after %v: %w", i, after, err)
				}
			}
		}
	}
	return nil
})

func TestSlicesOfAFailedCallAreTheCallersAgain(t *testing.T) {
	everywhere(t, givesUp, 2, "plain")
	underMPI(t, givesUp, 2, "p2p", "apart")
}

func TestLenderWaitsForItsBorrower(t *testing.T) {
	reading, stopped := make(chan struct{}), false
	slow := collective.NewOp(func(a, _ int) int {
		if !stopped {
			close(reading)
			time.Sleep(300 * time.Millisecond)
			stopped = true
		}
		return a
	})
	require.NoError(t, collective.Run(func(c *collective.Comm) error {
		x := make([]int, 1<<15)
		if c.Rank() == 0 {
			return says(collective.Reduce(c, x, x, slow, 0, collective.Using(naive.Reduce)), "canceled")
		}
		ctx, cancel := context.WithCancel(context.Background())
		go func() { <-reading; cancel() }()
		err := collective.Reduce(c, nil, x, slow, 0, collective.Using(naive.Reduce), collective.WithContext(ctx))
		return errors.Join(says(err, "canceled"), same("the peer has stopped", stopped, true))
	}, collective.Ranks(2)))
}

// The receiver has asked for the parcels, and then does not come for them.
var neverLetsGo = program("never lets go", func(c *collective.Comm) error {
	long := make([]byte, 8<<20)
	if c.Rank() == 0 {
		request := collective.Isend(c, long, 1, 0)
		time.Sleep(time.Second)
		return request.Wait(soon())
	}
	_, err := collective.Probe[byte](c, 0, 0)
	_, _ = collective.Irecv(c, long, 0, 0).Test()
	time.Sleep(time.Minute)
	return err
})

func TestJobEndsIfMPIKeepsASlice(t *testing.T) {
	t.Parallel()
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		job := launch(t, l, neverLetsGo, "p2p+impatient", 2)
		require.NotZero(t, job.Status, job.Output)
		require.Contains(t, job.Output, "MPI has not let go of that call's memory within 300ms, since rank 1")
	})
}

var forgets = program("forgets", func(world *collective.Comm) error {
	for i, call := range swaps {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		x := make([]byte, 2<<20)
		gone := weak.Make(&x[0])
		if c.Rank() == 0 {
			err = says(call(c, x[:1<<20], x[1<<20:], soon()), "canceled")
		}
		for range 100 {
			if runtime.GC(); gone.Value() == nil {
				break
			}
		}
		if err := errors.Join(err, same("the buffer", gone.Value(), nil), lateBarrier(world), c.Free()); err != nil {
			return fmt.Errorf("call %d: %w", i, err)
		}
	}
	return nil
})

// lateBarrier keeps the other ranks out of Tutti, where they would take in mail, until rank 0 has given up.
func lateBarrier(c *collective.Comm) error {
	if c.Rank() != 0 {
		time.Sleep(300 * time.Millisecond)
	}
	return collective.Barrier(c)
}

func TestCancelledCallKeepsNoBuffer(t *testing.T) { everywhere(t, forgets, 2, "plain", "p2p") }

// Rank 1 has dropped its slice, but must go on mapping rank 0's.
var outlivesItsParent = program("outlives its parent", func(world *collective.Comm) error {
	parent, parentErr := world.Dup()
	child, childErr := parent.Dup()
	x, err := collective.Alloc[byte](parent, 1<<20)
	if err := errors.Join(parentErr, childErr, err); err != nil {
		return err
	}
	copy(x, slices.Repeat([]byte{7}, len(x)))
	if world.Rank() == 1 {
		x = make([]byte, len(x))
	}
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	err = errors.Join(collective.Barrier(world), says(collective.Barrier(parent, collective.WithContext(cancelled)), "canceled"), parent.Free())
	for range 3 {
		runtime.GC()
		time.Sleep(10 * time.Millisecond) // for the finalizers
	}
	return errors.Join(err, collective.Broadcast(child, x, 0), same("the bytes", all(x, 7), true), child.Free())
})

func TestSliceOfADeadCommunicatorServesItsChild(t *testing.T) {
	underMPI(t, outlivesItsParent, 2, "plain")
}
