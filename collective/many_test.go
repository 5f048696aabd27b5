package collective_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/naive"
	"github.com/tutti-hpc/tutti/algo/pairwise"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/job"
)

// atDesks runs a few ranks in the way of a job of very many.
func atDesks(f body, ranks int, more ...collective.RunOption) error {
	few := collective.RunOption(job.Configure(func(cfg *job.Config) { cfg.MaxRinged = 1 }))
	return collective.Run(f, append(more, few, collective.Ranks(ranks))...)
}

// exchange makes an alltoallv with the given counts, and checks its result.
func exchange(c *collective.Comm, inPlace bool, count func(from, to int) int, options ...collective.CallOption) error {
	var (
		src, want            []int32
		srcCounts, dstCounts = make([]int, c.Size()), make([]int, c.Size())
	)
	for peer := range c.Size() {
		srcCounts[peer], dstCounts[peer] = count(c.Rank(), peer), count(peer, c.Rank())
		src = append(src, slices.Repeat([]int32{int32(c.Rank()<<16 | peer)}, srcCounts[peer])...)
		want = append(want, slices.Repeat([]int32{int32(peer<<16 | c.Rank())}, dstCounts[peer])...)
	}
	dst := make([]int32, max(len(src), len(want)))
	if inPlace {
		src = dst[:copy(dst, src)]
	}
	dst = dst[:len(want)]
	return errors.Join(collective.Alltoallv(c, dst, dstCounts, src, srcCounts, options...), same("agreement", slices.Equal(dst, want), true))
}

func oneEach(_, _ int) int { return 1 }

func liveHeap() int {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func TestManyRanksKeepLittleForEachPair(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs hundreds of ranks")
	}
	const ranks, mostForAPair = 300, 200 // bytes; a ring alone would take ten times that
	for name, test := range map[string]struct {
		setup string
		run   body
	}{
		"alltoallv": {"plain", func(c *collective.Comm) error { return exchange(c, false, oneEach) }},
		"in place, with zeros": {"plain", func(c *collective.Comm) error {
			return exchange(c, true, func(from, to int) int { return (from + 2*to) % 3 })
		}},
		"pairwise": {"plain", func(c *collective.Comm) error {
			return exchange(c, false, oneEach, collective.Using(pairwise.Alltoall))
		}},
		"checked": {"check", func(c *collective.Comm) error { return errors.Join(works(c), exchange(c, false, oneEach)) }},
		"many small communicators": {"plain", func(c *collective.Comm) error {
			row, err := c.Split(c.Rank()/20, 0)
			if err != nil {
				return err
			}
			return exchange(row, false, oneEach)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			before, during := liveHeap(), 0
			require.NoError(t, collective.Run(func(c *collective.Comm) error {
				err := errors.Join(test.run(c), collective.Barrier(c))
				if c.Rank() == 0 {
					during = liveHeap()
				}
				return errors.Join(err, collective.Barrier(c))
			}, collective.Ranks(ranks), setup(test.setup)))
			require.Less(t, (during-before)/(ranks*ranks), mostForAPair)
		})
	}
}

// The lengths stay the same, so only the counts tell the calls apart.
func TestManyRanksChangeTheirCounts(t *testing.T) {
	require.NoError(t, collective.Run(func(c *collective.Comm) (err error) {
		for _, long := range []int{1, 1, 2, 1} {
			err = errors.Join(err, exchange(c, false, func(from, to int) int {
				if to == (from+long)%c.Size() {
					return 200
				}
				return 1
			}))
		}
		return err
	}, collective.Ranks(130)))
}

func TestCheckNamesAWrongCountAtDesks(t *testing.T) {
	err := atDesks(func(c *collective.Comm) error {
		return exchangeUnchecked(c, func(peer int) (out, in int) {
			if c.Rank() == 1 && peer == 2 {
				return 3, 1
			}
			return 1, 1
		})
	}, 4, setup("check"))
	require.ErrorIs(t, err, collective.ErrMismatch)
	require.ErrorContains(t, err, "rank 1 has 3 for the block between them, rank 2 has 1")
}

func TestRandomCallsAtDesks(t *testing.T) {
	for _, ranks := range []int{2, 3, 5, 8} {
		for _, names := range []string{"plain", "lopsided+check"} {
			require.NoError(t, atDesks(func(c *collective.Comm) error {
				return randomCalls(c, mix(seed(), uint64(ranks), uint64(len(names)))>>40, 150)
			}, ranks, setup(names)), "%d ranks, %s", ranks, names)
		}
	}
}

func TestRepeatedCallsAtDesksAllocateNothing(t *testing.T) {
	require.NoError(t, atDesks(programs[repeats], 2))
}

func TestDisagreementAtDesks(t *testing.T) {
	// counts has rank 1 send so many elements to rank 2, which expects so many. If mutual, rank 2 does the same to rank 1.
	counts := func(sent, expected int, mutual bool) body {
		return func(c *collective.Comm) error {
			return exchangeUnchecked(c, func(peer int) (out, in int) {
				out, in = 1, 1
				if c.Rank() == 1 && peer == 2 || mutual && c.Rank() == 2 && peer == 1 {
					out = sent
				}
				if c.Rank() == 2 && peer == 1 || mutual && c.Rank() == 1 && peer == 2 {
					in = expected
				}
				return out, in
			})
		}
	}
	for name, f := range map[string]body{
		"too long":           counts(3, 2, false),
		"too short":          counts(2, 3, false),
		"never sent":         counts(0, 1, false),
		"never taken":        counts(1, 0, false),
		"neither takes":      counts(1, 0, true),
		"each is the root":   func(c *collective.Comm) error { return collective.Broadcast(c, []int{1}, c.Rank()) },
		"only the root does": broadcastAlone,
		"types": func(c *collective.Comm) error {
			if c.Rank() == 3 {
				return collective.Alltoall(c, make([]float32, 4), make([]float32, 4))
			}
			return collective.Alltoall(c, make([]int32, 4), make([]int32, 4))
		},
	} {
		require.ErrorIs(t, atDesks(f, 4), collective.ErrMismatch, name)
	}
}

func broadcastAlone(c *collective.Comm) error {
	if c.Rank() != 0 {
		return nil
	}
	return collective.Broadcast(c, []int{1}, 0)
}

// exchangeUnchecked makes an alltoallv of ones, on whose counts the ranks may disagree. It panics if that overruns dst.
func exchangeUnchecked(c *collective.Comm, counts func(peer int) (out, in int)) error {
	srcCounts, dstCounts, srcLen, dstLen := make([]int, c.Size()), make([]int, c.Size()), 0, 0
	for peer := range c.Size() {
		srcCounts[peer], dstCounts[peer] = counts(peer)
		srcLen, dstLen = srcLen+srcCounts[peer], dstLen+dstCounts[peer]
	}
	dst := make([]int32, dstLen+1)
	err := collective.Alltoallv(c, dst[:dstLen], dstCounts, slices.Repeat([]int32{1}, srcLen), srcCounts)
	if dst[dstLen] != 0 {
		panic("dst was overrun")
	}
	return err
}

// A sender that gives up may change its buffer at once, so a receiver that comes later must not read it.
func TestAFailedSenderTakesBackItsOffers(t *testing.T) {
	gone := make(chan struct{})
	require.NoError(t, atDesks(func(c *collective.Comm) error {
		x := []int{7}
		if c.Rank() == 0 {
			defer close(gone)
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
			defer cancel()
			err := collective.Broadcast(c, x, 0, collective.WithContext(ctx))
			x[0] = -1
			return says(err, "sending to rank 1", "deadline exceeded")
		}
		<-gone
		return errors.Join(says(collective.Broadcast(c, x, 0), "failure elsewhere"), same("the buffer", x[0], 7))
	}, 2))
}

func TestDeadlockAtDesks(t *testing.T) {
	err := atDesks(func(c *collective.Comm) error {
		if c.Rank() == 0 {
			return nil
		}
		return collective.Broadcast(c, []int{1}, 0)
	}, 2)
	require.ErrorIs(t, err, collective.ErrDeadlock)
}

func TestDesksAreCounted(t *testing.T) {
	require.NoError(t, atDesks(func(c *collective.Comm) error {
		err := exchange(c, false, oneEach, collective.Using(naive.Alltoall))
		return errors.Join(err, same("the counters", c.Counters(), collective.Counters{
			Calls: 1, MessagesSent: 2, MessagesReceived: 2, BytesSent: 8, BytesReceived: 8,
		}))
	}, 3))
}

func TestDesksAreTraced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	traced := collective.RunOption(job.Configure(func(cfg *job.Config) { cfg.Trace.Path = path }))
	require.NoError(t, atDesks(programs[straggler], 3, traced))
	requireStragglerTrace(t, path)
}

// Among so many ranks the channels are short, and a message that does not fit is read where it lies.
func TestManyRanksPassMessagesOfAnyLength(t *testing.T) {
	require.NoError(t, collective.Run(func(c *collective.Comm) error {
		next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
		for _, n := range []int{0, 12, 13, 64, 65, 5000} {
			dst := make([]int32, n)
			err := collective.Sendrecv(c, dst, previous, slices.Repeat([]int32{int32(c.Rank())}, n), next, 0)
			if err != nil || !slices.Equal(dst, slices.Repeat([]int32{int32(previous)}, n)) {
				return errors.Join(err, fmt.Errorf("%d elements have not arrived", n))
			}
		}
		return nil
	}, collective.Ranks(600)))
}
