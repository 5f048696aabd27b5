package prove_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/bruck"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i + 1) {
				return
			}
		}
	}
}

func TestCatalogue(t *testing.T) {
	ranks := 33
	if testing.Short() {
		ranks = 9
	}
	for _, alg := range append(catalog.All(), bruck.AlltoallRadix(3), bruck.AlltoallRadix(4), bruck.AlltoallRadix(16)) {
		t.Run(string(alg.Collective)+"/"+alg.Name, func(t *testing.T) {
			t.Parallel()
			finding, checked := prove.Smallest(alg, upTo(ranks))
			require.Nil(t, finding, "%v", finding)
			require.Greater(t, checked, ranks)
		})
	}
}

// withoutEmpty returns a copy of a bound plan as the engine runs it.
func withoutEmpty(p, first *form.Plan) *form.Plan {
	q := &form.Plan{Tmp: p.Tmp}
	for i, step := range p.Steps {
		var ops []form.Op
		for j, op := range step {
			if op.Len() > 0 || first.Steps[i][j].Len() == 0 {
				ops = append(ops, op)
			}
		}
		if ops != nil {
			q.Steps = append(q.Steps, ops)
		}
	}
	return q
}

// Some ranks record their plan for the very counts, as they do where a plan cannot follow them.
func TestElasticPlansFollowAnyCounts(t *testing.T) {
	for _, alg := range catalog.All() {
		tried, bound := 0, 0
		for size := range upTo(13) {
			for i, c := range prove.Cases(alg.Collective, size) {
				if c.Counts == nil || record.Serves(alg, c.Call(0)) != nil {
					continue
				}
				plans, finding := prove.Record(alg, c)
				require.Nil(t, finding)
				for rank := range plans {
					call := c.Call(rank)
					if i%2 == 1 && rank%2 == 1 || call.InPlace && c.Collective == plan.Alltoall && !slices.Equal(call.OutCounts, call.InCounts) {
						continue
					}
					e := record.NewElastic(alg, call)
					if tried++; e != nil && e.Bind(&call) {
						plans[rank], bound = withoutEmpty(e.Plan, record.NewElastic(alg, call).Plan), bound+1
					}
				}
				require.Nil(t, prove.Plans(plans, c, alg.Needs&plan.Commutative == 0), "%s", alg.Name)
			}
		}
		if alg != ring.ReduceScatter { // whose scratch is as long as the longest block
			assert.Equal(t, tried, bound, "%s by %s", alg.Collective, alg.Name)
		}
	}
}
