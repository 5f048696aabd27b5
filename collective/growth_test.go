package collective_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/collective"
)

// flood has rank 1 send 90 MB that rank 0 does not ask for until rank 2 has spoken, and checks how much of it rank 0 takes in.
func flood(c *collective.Comm, length int, send func([]byte) error, wait func() error) error {
	x, count := make([]byte, length), 90<<20/length
	before := footprint()
	err := collective.Barrier(c)
	switch c.Rank() {
	case 0:
		err = errors.Join(err, wait())
		after := footprint()
		if after[0]-before[0] > 20<<20 || inner(c).Layout().Nodes > 1 && after[1]-before[1] > 40<<20 {
			return fmt.Errorf("with messages of %d bytes, the heap and the resident set grew from %v to %v", length, before[:2], after[:2])
		}
		for i := 0; i < count && err == nil; i++ {
			err = collective.Recv(c, x, 1, 0)
		}
	case 1:
		for i := 0; i < count && err == nil; i++ {
			err = send(x)
		}
	case 2:
		time.Sleep(400 * time.Millisecond)
		err = errors.Join(err, collective.Send[byte](c, nil, 0, 1))
	}
	return errors.Join(err, collective.Barrier(c))
}

var floods = program("floods", func(c *collective.Comm) error {
	var requests []*collective.Request
	send := func(x []byte) error { return collective.Send(c, x, 0, 0) }
	isend := func(x []byte) error {
		requests = append(requests, collective.Isend(c, x, 0, 0))
		_, err := requests[0].Test()
		return err
	}
	from := func(rank int) func() error { return func() error { return collective.Recv[byte](c, nil, rank, 1) } }
	for i, part := range []func() error{
		func() error { return flood(c, 3000, send, from(2)) },
		func() error { return flood(c, 20_000, isend, from(2)) },
		func() error { return collective.WaitAll(requests...) },
		func() error { return flood(c, 3000, send, from(collective.AnyRank)) },
		func() error { return flood(c, 30<<20, send, from(collective.AnyRank)) },
	} {
		if err := part(); err != nil {
			return fmt.Errorf("part %d: %w", i, err)
		}
	}
	return nil
})

func TestUnaskedMessagesKeepToTheirLimit(t *testing.T) {
	if !testing.Short() {
		require.NoError(t, inProcess(floods, "plain", 3))
	}
	underMPI(t, floods, 3, "apart")
}

// The message that rank 0 wants lies behind more than the limit.
var digs = program("digs", func(c *collective.Comm) error {
	for _, length := range []int{100_000, 20 << 20} {
		for _, from := range []int{1, collective.AnyRank} {
			x, count := make([]byte, length), 40<<20/length
			var requests []*collective.Request
			var err error
			if c.Rank() == 0 {
				err = collective.Recv[byte](c, nil, from, 1)
			}
			for i := 0; i < count && err == nil; i++ {
				switch {
				case c.Rank() == 0:
					err = collective.Recv(c, x, 1, 0)
				case from == 1:
					err = collective.Send(c, x, 0, 0)
				default:
					requests = append(requests, collective.Isend(c, x, 0, 0))
				}
			}
			if c.Rank() == 1 {
				err = errors.Join(err, collective.Send[byte](c, nil, 0, 1), collective.WaitAll(requests...))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
})

func TestReceiveGetsPastTheLimit(t *testing.T) { everywhere(t, digs, 2, "timeout", "apart+timeout") }

// The root of a broadcast does not wait for the others, who must not have to hold all that it has sent.
var runsAhead = program("runs ahead", func(world *collective.Comm) error {
	c, err := world.Dup()
	x, before := make([]byte, 2000), footprint()
	if c.Rank() == 1 {
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		_, _ = collective.Probe[byte](world, 0, 0, collective.WithContext(ctx))
		if after := footprint(); after[1]-before[1] > 16<<20 {
			return fmt.Errorf("the resident set grew from %d to %d", before[1], after[1])
		}
	}
	for i := 0; i < 50_000 && err == nil; i++ {
		err = collective.Broadcast(c, x, 0)
	}
	return err
})

func TestCollectivesDoNotRunFarAhead(t *testing.T) { underMPI(t, runsAhead, 2, "apart") }

// If matching searched, each of these would take 10¹⁰ steps, and outlast the launch.
var manyRequests = program("many requests", func(c *collective.Comm) error {
	n := 200_000
	if os.Getenv(programVariable) == "" && testing.Short() {
		n = 2000
	}
	for _, receivesFirst := range []bool{true, false} {
		x, requests := make([]int, n), make([]*collective.Request, n)
		var err error
		for turn := range 2 {
			for i := 0; i < n && (turn == c.Rank()) == receivesFirst; i++ {
				if tag := n - 1 - i; c.Rank() == 0 {
					requests[i] = collective.Irecv(c, x[tag:][:1], []int{1, collective.AnyRank}[i%2], tag)
				} else {
					x[i] = i
					requests[i] = collective.Isend(c, x[i:][:1], 0, i)
				}
			}
			err = errors.Join(err, collective.Barrier(c))
		}
		err = errors.Join(err, collective.WaitAll(requests...))
		for i := 0; i < n && err == nil; i++ {
			err = same("a message", x[i], i)
		}
		if err != nil {
			return err
		}
	}
	return nil
})

func TestManyRequests(t *testing.T) { everywhere(t, manyRequests, 2, "apart") }

// There are more than MPICH has contexts, and than short tags have slots.
var manyDeaths = program("many deaths", flat(2500, func(world *collective.Comm, i int) error {
	c, err := world.Dup()
	if err != nil {
		return err
	}
	x := make([]byte, []int{8, 50_000, 300_000}[i%3])
	_, err = collective.Alloc[byte](c, 1)
	return errors.Join(err, says(collective.Allreduce(c, x, x, []collective.Op{collective.Min, collective.Max}[c.Rank()]), "disagree"), c.Free())
}))

func TestDeadCommunicatorsLeaveNothingBehind(t *testing.T) {
	underMPI(t, manyDeaths, 2, "apart+short tags")
}

func addressSpace() (pages int) {
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &pages)
	return pages * os.Getpagesize()
}

var largeAllocs = program("large allocs", func(c *collective.Comm) error {
	before := addressSpace()
	for range 500 {
		x, err := collective.Alloc[byte](c, 32<<20)
		if err := errors.Join(err, collective.Release(c, x)); err != nil {
			return err
		}
	}
	return same("growth by 4 GiB of addresses", addressSpace()-before > 4<<30, false)
})

func TestReleaseGivesAddressesBack(t *testing.T) { underMPI(t, largeAllocs, 2, "plain", "p2p") }
