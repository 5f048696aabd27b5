package call

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/job/topology"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/record"
)

func describe[T any](kind Kind, dst, src []T, op kernel.Op) *Call {
	c := new(Call)
	Describe(c, kind, dst, src, Builtin(op), 0)
	return c
}

func TestCacheBuildsACallOnceAndKeepsToItsLimit(t *testing.T) {
	cache, builds := Cache[int]{Limit: 10 * leastWeight}, 0
	lookup := func(c *Call) int {
		e, err := cache.Lookup(c, func(e *int) (int, error) { builds++; *e = builds; return 0, nil })
		require.NoError(t, err)
		return e.Entry
	}
	for _, ranks := range []int{3, 2 * fewCounts} {
		c := describe[byte](Alltoallv, nil, nil, kernel.Sum)
		c.SrcCounts, c.DstCounts = make([]int, ranks), make([]int, ranks)
		first := lookup(c)
		lookup(describe[byte](Alltoallv, nil, nil, kernel.Max))
		require.Equal(t, first, lookup(c))
		c.DstCounts[ranks-1] = 300
		require.NotEqual(t, first, lookup(c), "the counts have changed in the caller's slice")
	}
	for n := range 100 {
		lookup(describe(Broadcast, make([]byte, n), nil, kernel.Sum))
	}
	require.Len(t, cache.entries, 10)
}

// A diary is a [Machine] that writes down what it is asked for. A program is a count, and an address a number.
type diary []string

func (d *diary) note(format string, args ...int) error {
	*d = append(*d, fmt.Sprint(format, args))
	return nil
}

func (*diary) Add(address, bytes int) int          { return address + bytes }
func (*diary) Lanes(outBytes, _ int) (out, in int) { return 9000, 9000 + outBytes }
func (d *diary) Run(count, out, in int) error      { return d.note("run", count, out, in) }
func (d *diary) Widen(_ *Average, lanes, src, bytes int) error {
	return d.note("widen", lanes, src, bytes)
}
func (d *diary) Narrow(_ *Average, dst, lanes, bytes int) error {
	return d.note("narrow", dst, lanes, bytes)
}
func (d *diary) Divide(_ *Average, dst, bytes int) error { return d.note("divide", dst, bytes) }

func TestReplayGoesTileByTile(t *testing.T) {
	dst, src := make([]float32, 10), make([]float32, 10)
	for _, test := range []struct {
		call  *Call
		widen bool
		want  string
	}{
		{describe(Allreduce, dst, src, kernel.Sum), false, "run[4 1000 2000] run[4 1016 2016] run[2 1032 2032]"},
		{describe(Reduce, nil, src[:8], kernel.Avg), false, "run[4 1000 2000] run[4 1000 2016]"},
		{describe(Allreduce, dst[:5], src[:5], kernel.Avg), false, "run[4 1000 2000] divide[1000 16] run[1 1016 2016] divide[1016 4]"},
		{describe(Allreduce, dst[:3], src[:3], kernel.Avg), true,
			"widen[9016 2000 8] run[2 9000 9016] narrow[1000 9000 8] widen[9016 2008 4] run[1 9000 9016] narrow[1008 9000 4]"},
		{describe(ReduceScatter, src[5:], src, kernel.Sum), false, "run[5 2000 2000]"},
	} {
		a, err := test.call.Admit(1, new(topology.OfNodes([]int{0, 0})))
		require.NoError(t, err)
		if test.widen {
			a.Widen()
		}
		tiling, err := Cut(&a, 16, func(shape record.Call) (int, error) { return shape.Count, nil })
		require.NoError(t, err)
		var d diary
		require.NoError(t, Replay(&tiling, &d, 1000, 2000))
		require.Equal(t, test.want, strings.Join(d, " "))
	}
}
