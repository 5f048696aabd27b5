package explain

import (
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
	"github.com/tutti-hpc/tutti/plan"
)

// An element is the inputs of some ranks at one position, combined. The zero element holds nothing.
type element struct {
	ranks, twice  uint64 // the ranks that are in it, and those that are more than once
	block, offset int32  // offset is within the block
	last          bool   // of its block
	mixed         bool   // it combines different positions, or something with nothing
}

func combine(a, b element) element {
	a.mixed = a.mixed || b.mixed || a.block != b.block || a.offset != b.offset || (a.ranks == 0) != (b.ranks == 0)
	a.ranks, a.twice = a.ranks|b.ranks, a.twice|b.twice|a.ranks&b.ranks
	return a
}

// follows reports whether e is the next element of the same data as before.
func (e element) follows(before element) bool {
	if before.ranks != 0 {
		before.offset, before.last = before.offset+1, e.last
	}
	return e == before
}

// A run is the plans of all ranks under way. Unlike the checker it goes on past a mistake, since that is what it has to show.
type run = prove.Lockstep[element]

func newRun(plans []*form.Plan, call workload.Call) *run {
	return prove.NewLockstep(plans, call.Case(nil), combine, func(rank int, input []element) {
		for block, n := range blockLengths(call, rank, len(input), inputHasBlocks(call)) {
			for offset := range n {
				input[offset] = element{ranks: 1 << rank, block: int32(block), offset: int32(offset), last: offset == n-1}
			}
			input = input[n:]
		}
	})
}

func inputHasBlocks(call workload.Call) bool {
	return call.Kind == plan.Alltoall || call.Kind == plan.ReduceScatter || call.Kind == plan.Scatter
}

func outputHasBlocks(call workload.Call) bool {
	return call.Kind == plan.Alltoall || call.Kind == plan.Allgather || call.Kind == plan.Gather
}

// blockLengths divides one of rank's buffers, which has n elements.
func blockLengths(call workload.Call, rank, n int, hasBlocks bool) []int {
	if hasBlocks && n > 0 {
		return call.Counts(rank)
	}
	return []int{n}
}
