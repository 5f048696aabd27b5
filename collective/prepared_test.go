package collective_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/collective"
)

var changingCounts = program("changing counts", func(c *collective.Comm) error {
	me := c.Rank()
	src, dst, out, in := []int{10 * me, 10*me + 1}, make([]int, 2), []int{1, 1}, []int{1, 1}
	// The first call gives the second its counts.
	handle, err := c.Prepare(func(c *collective.Comm) error {
		return errors.Join(collective.Alltoall(c, in, out), collective.Alltoallv(c, dst, in, src, out))
	})
	if err != nil {
		return err
	}
	for _, run := range []func() error{func() error { return handle.Run() }, func() error { return handle.Start().Wait() }} {
		for kept, want := range [][2]int{{10 - 10*me, 11 - 10*me}, {me, 10 + me}, {10 * me, 10*me + 1}} {
			out[me], out[1-me] = kept, 2-kept
			if err := errors.Join(run(), same(fmt.Sprint("dst with the counts ", out), [2]int(dst), want)); err != nil {
				return err
			}
		}
		out[me]++
		if err := says(run(), "srcCounts adds up to 3"); err != nil {
			return err
		}
	}
	return works(c)
})

func TestPreparedCallsFollowTheirCounts(t *testing.T) {
	require.NoError(t, inProcess(changingCounts, "plain", 2))
	require.NoError(t, inProcess(changingCounts, "check", 2))
}

func TestCountsMustNotChangeInsidePrepare(t *testing.T) {
	require.NoError(t, collective.Run(func(c *collective.Comm) error {
		x, counts := make([]int, 3), []int{1, 2}
		_, err := c.Prepare(func(c *collective.Comm) error {
			err := collective.Allgatherv(c, x, counts, make([]int, counts[c.Rank()]))
			counts[0], counts[1] = 2, 1
			return errors.Join(err, collective.Allgatherv(c, x, counts, make([]int, counts[c.Rank()])))
		})
		return errors.Join(says(err, "allgatherv", "a slice of its own"), works(c))
	}, collective.Ranks(2)))
}
