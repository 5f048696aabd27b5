package collective_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/bruck"
	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/plan"
)

var badArguments = program("bad arguments", func(c *collective.Comm) error {
	x, ones := make([]int32, 40), []int{1, 1, 1, 1}
	freed, err := c.Dup()
	if err := errors.Join(err, freed.Free()); err != nil {
		return err
	}
	sent := c.Counters().MessagesSent
	_, splitErr := freed.Split(0, 0)
	_, prepareErr := c.Prepare(func(c *collective.Comm) error { return collective.Send(c, x, 0, 0) })
	_, outerErr := c.Prepare(func(*collective.Comm) error { return collective.Barrier(c) })
	return errors.Join(
		says(outerErr, "inside Prepare"), says((*collective.Prepared)(nil).Run(), "nil"),
		says(collective.Allreduce(c, x[:3], x[10:14], collective.Sum), "allreduce on rank", "len(dst) is 3", "len(src) is 4"),
		says(collective.Alltoall(c, x[:10], x[10:20]), "len(src) is 10, not a multiple of 4 ranks"),
		says(collective.Allgather(c, x[:7], x[10:12]), "len(dst) is 7", "is 8"),
		says(collective.ReduceScatter(c, x[:2], x[10:19], collective.Sum), "len(src) is 9"),
		says(collective.Allgatherv(c, x[:3], ones[:3], x[10:11]), "len(counts) is 3, but there are 4 ranks"),
		says(collective.Allgatherv(c, x[:4], ones, x[10:12]), "len(src) is 2, but counts["),
		says(collective.Alltoallv(c, x[:4], []int{3, -1, 1, 1}, x[10:14], ones), "dstCounts[1] is -1"),
		says(collective.Alltoallv(c, x[:5], ones, x[10:14], ones), "dstCounts adds up to 4"),
		says(collective.Allreduce(c, x[:4], x[1:5], collective.Sum), "overlap in part"),
		says(collective.Allgather(c, x[:8], x[1:3]), "overlap in part", "own block of dst"),
		says(collective.Sendrecv(c, x[:4], 0, x[3:7], 0, 0), "overlap"),
		says(collective.Broadcast(c, x, 4), "root is 4"),
		says(collective.Gather(c, x[:4], x[10:11], -1), "root is -1"),
		says(collective.Send(c, x, collective.AnyRank, 0), "a send names its peer"),
		says(collective.Recv(c, x, -1, 0), "the peer is -1"), says(collective.Recv(c, x, 0, -1), "the tag is -1"),
		says(collective.Recv(c, x, collective.AnyTag, collective.AnyRank), "swapped"),
		says(collective.Recv(c, x, 4, 0), "the peer is 4"),
		says(collective.Isend(c, x, 0, -1).Wait(), "the tag is -1"),
		says(collective.Allreduce(c, x, x, collective.Op{}), "zero Op"),
		says(collective.Allreduce(c, x, x, collective.MinLoc), "minloc does not fit", "int32"),
		says(collective.Allreduce(c, x, x, collective.NewOp(compose)), "affine", "int32"),
		says(collective.Allreduce[float32](c, nil, nil, collective.Xor), "xor does not fit", "float32"),
		says(collective.Allreduce[complex64](c, nil, nil, collective.Min), "min does not fit"),
		says(collective.Allreduce[collective.BFloat16](c, nil, nil, collective.And), "and does not fit"),
		says(collective.Allreduce[affine](c, nil, nil, collective.Sum), "sum does not fit", "NewOp"),
		says(collective.Broadcast(c, []struct{ Name [2]string }{{}}, 0), "a pointer", "string holds one"),
		says(collective.Send(c, []*int{nil}, 0, 0), "a pointer"),
		says(collective.Allreduce(c, x, x, collective.Sum, collective.Using(bruck.Alltoall)), "bruck is for alltoall"),
		says(collective.Allreduce[affine](c, nil, nil, collective.NewOp(compose), collective.Using(ring.Allreduce)), "needs a commutative"),
		says(collective.Barrier(freed), "freed"), says(collective.Send(freed, x, 0, 0), "freed"), says(freed.Free(), "freed"), says(splitErr, "freed"),
		says(collective.Barrier(nil), "nil"), says(collective.Recv(nil, x, 0, 0), "nil"), says(collective.Barrier(new(collective.Comm)), "nil"),
		says(c.Free(), "belongs to Run"), says(prepareErr, "only collectives"),
		same("messages sent", c.Counters().MessagesSent, sent), works(c),
	)
})

func TestBadArgumentsAreRefusedAndHarmless(t *testing.T) { everywhere(t, badArguments, 4, "plain") }

var twoGoroutines = program("two goroutines", func(c *collective.Comm) error {
	side, err := c.Dup()
	if err != nil {
		return err
	}
	if c.Rank() != 0 {
		return errors.Join(collective.Barrier(side), works(c))
	}
	// Whichever comes first waits for the other ranks, which wait until the second has been refused.
	results := make(chan error)
	for range 2 {
		go func() { results <- works(c) }()
	}
	return errors.Join(says(<-results, "another goroutine", "Dup"), collective.Barrier(side), <-results)
})

func TestTwoGoroutinesInOneCommunicator(t *testing.T) {
	everywhere(t, twoGoroutines, 3, "plain", "p2p")
}

// One rank has a shorter count than the rest, at sizes on both sides of every change of protocol.
var shortCount = program("short count", func(world *collective.Comm) error {
	calls := map[string]func(c *collective.Comm, dst, src []byte) error{
		"allreduce": func(c *collective.Comm, dst, src []byte) error {
			return collective.Allreduce(c, dst, src, collective.Sum)
		},
		"alltoall": func(c *collective.Comm, dst, src []byte) error { return collective.Alltoall(c, dst, src) },
		"sendrecv": func(c *collective.Comm, dst, src []byte) error {
			return collective.Sendrecv(c, dst, 1-c.Rank(), src, 1-c.Rank(), 0)
		},
	}
	for _, name := range []string{"allreduce", "alltoall", "sendrecv"} {
		for _, n := range []int{8, 1 << 10, 16 << 10, 512 << 10, 8 << 20} {
			c, err := world.Dup()
			if err != nil {
				return err
			}
			whole, count := make([]byte, n), n>>c.Rank()
			err = calls[name](c, whole[:count], slices.Repeat([]byte{1}, count))
			mismatches := []int{0}
			if errors.Is(err, collective.ErrMismatch) {
				mismatches[0] = 1
			}
			if err := errors.Join(says(err, "rank"), says(collective.Barrier(c), "dead"),
				collective.Allreduce(world, mismatches, mismatches, collective.Max), same("a rank named the cause", mismatches[0], 1),
				same("the first byte written past dst", slices.IndexFunc(whole[count:], func(b byte) bool { return b != 0 }), -1), c.Free(),
			); err != nil {
				return fmt.Errorf("%s of %d bytes: %w", name, n, err)
			}
		}
	}
	return nil
})

func TestCountsThatDisagreeNeverOverrun(t *testing.T) {
	everywhere(t, shortCount, 2, "plain", "p2p")
}

var disagreements = program("disagreements", func(c *collective.Comm) error {
	x, y, ones := make([]int32, 8), make([]int32, 8), []int{1, 1, 1}
	sum := func() error { return collective.Allreduce(c, x[:4], y[:4], collective.Sum) }
	for _, d := range []struct {
		most, odd func() error // odd is rank 2's
		want      []string
	}{
		{sum, func() error { return collective.Barrier(c) }, []string{"collective", "rank 0 has allreduce", "rank 2 has barrier"}},
		{sum, func() error { _, err := c.Dup(); return err }, []string{"collective", "rank 2 has dup"}},
		{sum, func() error { return collective.Allreduce(c, x, y, collective.Sum) }, []string{"count", "rank 0 has 4", "rank 2 has 8"}},
		{sum, func() error { return collective.Allreduce(c, x[:4], y[:4], collective.Max) }, []string{"operator", "has sum", "has max"}},
		{sum, func() error { return collective.Allreduce(c, make([]float32, 4), make([]float32, 4), collective.Sum) }, []string{"type", "int32", "float32"}},
		{sum, func() error {
			return collective.Allreduce(c, x[:4], y[:4], collective.Sum, collective.Using(recdoubling.Allreduce))
		}, []string{"algorithm", "auto", "recdoubling"}},
		{sum, func() error { return collective.Allreduce(c, x[:5], y[:4], collective.Sum) }, []string{"wrong on rank 2", "len(dst) is 5"}},
		{
			func() error { return collective.Broadcast(c, x, 0) }, func() error { return collective.Broadcast(c, x, 1) },
			[]string{"root", "rank 0 has 0", "rank 2 has 1"},
		},
		{
			func() error { return collective.Gatherv(c, x[:3], ones, y[:1], 1) }, func() error { return collective.Gatherv(c, nil, nil, y[:7], 1) },
			[]string{"count", "rank 2 has 7", "rank 1 has 1"},
		},
		{
			func() error { return collective.Alltoallv(c, x[:3], ones, y[:3], ones) },
			func() error { return collective.Alltoallv(c, x[:3], ones, y[:7], []int{5, 1, 1}) },
			[]string{"count", "rank 2 has 5", "rank 0 has 1"},
		},
	} {
		call := d.most
		if c.Rank() == 2 {
			call = d.odd
		}
		if err := errors.Join(says(call(), d.want...), works(c)); err != nil {
			return err
		}
	}
	return nil
})

func TestCheckNamesBothValuesOnEveryRank(t *testing.T) { everywhere(t, disagreements, 3, "check") }

func TestFaultyAlgorithmIsAnError(t *testing.T) {
	faulty := &plan.Algorithm{Name: "faulty", Collective: plan.Allreduce, Record: func(g plan.Group, out, in plan.Range) {
		g.Step(plan.Send(g.Rank()+1, in), plan.Recv(g.Peer(-1), out))
	}}
	err := collective.Run(func(c *collective.Comm) error {
		return collective.Allreduce(c, make([]int, 1), make([]int, 1), collective.Sum, collective.Using(faulty))
	})
	require.ErrorContains(t, err, "algorithm faulty is faulty on rank 3 of 4: there is no rank 4")
}

func TestBadSettings(t *testing.T) {
	for _, variable := range []string{"TUTTI_CHECK", "TUTTI_DEBUG", "TUTTI_TIMEOUT", "TUTTI_TRANSPORT", "TUTTI_MPI_THREADS"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "perhaps")
			require.ErrorContains(t, collective.Run(works), variable+` is "perhaps"`)
		})
	}
	require.ErrorContains(t, collective.Run(works, collective.Ranks(0)), "cannot run 0 ranks")
	require.ErrorContains(t, collective.Run(works, collective.Timeout(-time.Second)), "negative")
	require.ErrorContains(t, collective.Run(nil), "nil")
	_, err := collective.Attach()
	require.ErrorContains(t, err, "no MPI library")
}

// fromScratch moves rank 0's block for rank 1. MPI may have scratch before the receiver has agreed to the message.
var fromScratch = &plan.Algorithm{Name: "scratch", Collective: plan.Alltoall, Record: func(g plan.Group, out, in plan.Range) {
	if g.Rank() == 1 {
		g.Step(plan.Recv(0, out))
		return
	}
	aside := g.ScratchLike(in)
	g.Step(plan.Copy(aside, in))
	g.Step(plan.Send(1, aside))
}}

// The signature of an Alltoallv cannot cover its counts, so only the length of each message shows that they disagree.
var longerBlock = program("longer block", func(world *collective.Comm) error {
	for _, n := range []int{8, 1000, 6000, 100 << 10, 1 << 20} {
		for i, more := range []int{1, 7 * n, 1, 7 * n} {
			how := collective.Using([]*plan.Algorithm{nil, fromScratch}[i/2])
			c, err := world.Dup()
			if err != nil {
				return err
			}
			whole, src := make([]byte, 8*n), slices.Repeat([]byte{1}, n+more)
			if c.Rank() == 0 {
				_ = collective.Alltoallv(c, nil, []int{0, 0}, src, []int{0, len(src)}, how) // it may be over before rank 1 has looked
			} else {
				err = is(collective.Alltoallv(c, whole[:n], []int{n, 0}, nil, []int{0, 0}, how), collective.ErrMismatch)
			}
			if err := errors.Join(err, collective.Barrier(world), same("an untouched dst", all(whole, 0), true), c.Free(), works(world)); err != nil {
				return fmt.Errorf("%d bytes for %d: %w", len(src), n, err)
			}
		}
	}
	return nil
})

func TestVCountsThatDisagreeNeverOverrun(t *testing.T) {
	everywhere(t, longerBlock, 2, "plain")
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		launch(t, l, longerBlock, "p2p", 2, strictMPI(t, l), "TUTTI_TEST_BLIND=3").RequireComplete(t, 2)
	})
}

// causes provokes each cause that a caller may look for, and checks what the error says of its call.
var causes = program("causes", func(c *collective.Comm) error {
	rank, peer := c.Rank(), 1-c.Rank()
	is := func(err, cause error, op string, peer int) error {
		failed, ok := errors.AsType[*collective.Error](err)
		if !ok || !errors.Is(err, cause) || failed.Op != op || failed.Rank != rank || failed.Peer != peer {
			return fmt.Errorf("want %w in %s with peer %d, got: %w", cause, op, peer, err)
		}
		return nil
	}
	freed, _ := c.Dup()
	doomed, _ := c.Dup()
	errs := []error{
		freed.Free(),
		is(collective.Barrier(freed), collective.ErrFreed, "barrier", -1),
		is(collective.Send(freed, []int{1}, peer, 0), collective.ErrFreed, "send", peer),
	}
	x := []int{1}
	if rank == 0 {
		inside := collective.NewOp(func(a, b int) int {
			errs = append(errs, is(collective.Barrier(doomed), collective.ErrBusy, "barrier", -1))
			return a + b
		})
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		reduced := collective.Reduce(doomed, x, x, inside, 0)
		return errors.Join(append(errs, reduced, same("the number of checks", len(errs), 4),
			is(collective.Barrier(doomed, collective.WithContext(ctx)), context.Canceled, "barrier", -1),
			is(collective.Barrier(doomed), collective.ErrDead, "barrier", -1),
			is(collective.Recv(doomed, x, peer, 0), context.Canceled, "recv", peer),
		)...)
	}
	return errors.Join(append(errs, collective.Reduce(doomed, nil, x, collective.NewOp(func(a, b int) int { return a + b }), 0),
		is(collective.Recv(doomed, x, peer, 0), collective.ErrPeerFailed, "recv", peer),
		is(collective.Barrier(doomed), collective.ErrDead, "barrier", -1),
	)...)
})

func TestErrorsNameTheirCallAndCause(t *testing.T) { everywhere(t, causes, 2, "plain", "p2p") }
