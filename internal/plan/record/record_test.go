package record_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

func TestRangesAndOffsets(t *testing.T) {
	counts := []int{1, 4, 0}
	for _, test := range []struct {
		call record.Call
		want string // out, in, and where in and out begin in place
	}{
		{record.Call{Collective: plan.Allreduce}, "out[0:2] in[0:2] 0 0"},
		{record.Call{Collective: plan.Broadcast}, "out[0:2] out[0:2] 0 0"},
		{record.Call{Collective: plan.Reduction}, "out[0:0] in[0:2] 0 0"},
		{record.Call{Collective: plan.Reduction, Root: 1}, "out[0:2] in[0:2] 0 0"},
		{record.Call{Collective: plan.Alltoall}, "out[0:6] in[0:6] 0 0"},
		{record.Call{Collective: plan.Allgather}, "out[0:6] in[0:2] 2 0"},
		{record.Call{Collective: plan.ReduceScatter}, "out[0:2] in[0:6] 0 2"},
		{record.Call{Collective: plan.Gather}, "out[0:0] in[0:2] 0 0"},
		{record.Call{Collective: plan.Gather, Root: 1}, "out[0:6] in[0:2] 2 0"},
		{record.Call{Collective: plan.Scatter}, "out[0:2] in[0:0] 0 0"},
		{record.Call{Collective: plan.Scatter, Root: 1}, "out[0:2] in[0:6] 0 2"},
		{record.Call{Collective: plan.Alltoall, Uneven: true, OutCounts: counts, InCounts: []int{3, 4, 5}}, "out[0:5] in[0:12] 0 0"},
		{record.Call{Collective: plan.Allgather, Uneven: true, OutCounts: counts}, "out[0:5] in[0:4] 1 0"},
		{record.Call{Collective: plan.ReduceScatter, Uneven: true, InCounts: counts}, "out[0:4] in[0:5] 0 1"},
		{record.Call{Collective: plan.Gather, Uneven: true}, "out[0:0] in[0:2] 0 0"},
	} {
		test.call.Rank, test.call.Size, test.call.Count = 1, 3, 2
		out, in := test.call.Ranges()
		inOff, outOff := test.call.Offsets()
		assert.Equal(t, test.want, fmt.Sprint(out.Ref(), in.Ref(), inOff, outOff), "%+v", test.call)
	}
}

func TestServes(t *testing.T) {
	alg := &plan.Algorithm{
		Name: "picky", Collective: plan.ReduceScatter, Needs: plan.Commutative | plan.PowerOfTwo | plan.EqualBlocks,
		Record: func(plan.Group, plan.Range, plan.Range) {},
	}
	assert.NoError(t, record.Serves(alg, record.Call{Collective: plan.ReduceScatter, Size: 4}))
	assert.ErrorContains(t, record.Serves(nil, record.Call{}), "no Record function")
	for want, call := range map[string]record.Call{
		"algorithm picky is for reduce_scatter, not scan":      {Collective: plan.Scan, Size: 4},
		"algorithm picky needs a commutative operator":         {Collective: plan.ReduceScatter, Size: 4, Ordered: true},
		"algorithm picky needs a power of two of ranks, not 6": {Collective: plan.ReduceScatter, Size: 6},
		"algorithm picky needs blocks of equal length":         {Collective: plan.ReduceScatter, Size: 4, Uneven: true},
	} {
		_, err := record.Plan(alg, call)
		assert.EqualError(t, err, want)
	}
}

func TestAnAlgorithmsOwnPanicIsNotHidden(t *testing.T) {
	alg := &plan.Algorithm{Collective: plan.Barrier, Record: func(plan.Group, plan.Range, plan.Range) { panic("mine") }}
	assert.PanicsWithValue(t, "mine", func() { _, _ = record.Plan(alg, record.Call{Collective: plan.Barrier, Size: 1}) })
}
