package workload

import (
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/plan"
)

func TestChangingCounts(t *testing.T) {
	for _, collective := range lo.Filter(Collectives(), func(c Collective, _ int) bool { return c.Uneven }) {
		for _, c := range lo.CrossJoin2([]int{2, 3, 8}, []int{1, 2, 1000}) {
			whole := Call{Collective: collective, Ranks: c.A, Count: c.B, Changing: true}
			cycle, rank, distinct := whole.Cycle(), c.A-1, map[string]bool{}
			roomOut, roomIn := whole.Spans(rank)
			for i, call := range cycle {
				counts := call.Counts(rank)
				distinct[fmt.Sprint(counts)] = true
				require.Equal(t, c.A*c.B, lo.Sum(counts))
				require.GreaterOrEqual(t, slices.Min(counts), 0)
				require.NotEqual(t, counts, cycle[(i+1)%len(cycle)].Counts(rank))
				if collective.Kind == plan.Alltoall {
					require.Equal(t, counts[0], call.Counts(0)[rank])
				} else {
					require.Equal(t, counts, call.Counts(0))
				}
				out, in := call.Spans(rank)
				require.True(t, out.End() <= roomOut.End() && in.End() <= roomIn.End())
			}
			if c.B == 1000 {
				require.Greater(t, len(distinct), len(cycle)/2)
			}
		}
	}
}
