// Package workload says what each benchmarked call is: how long its buffers
// are on each rank, and what it must leave in them. It states this apart from
// the library, so that the one can check the other.
package workload

import (
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

// Collective is an operation that the benchmark can time.
type Collective struct {
	// Kind is what it computes, or Sendrecv.
	Kind plan.Collective
	// Uneven marks the "v" form, whose blocks differ in length.
	Uneven bool
}

// Sendrecv is the shift around the ring of ranks: each sends to the next and
// receives from the previous. It has no algorithms.
const Sendrecv plan.Collective = "sendrecv"

// Collectives lists all that can be timed.
func Collectives() []Collective {
	return []Collective{
		{Kind: plan.Allreduce},
		{Kind: plan.Alltoall}, {plan.Alltoall, true},
		{Kind: plan.Allgather}, {plan.Allgather, true},
		{Kind: plan.ReduceScatter}, {plan.ReduceScatter, true},
		{Kind: plan.Broadcast}, {Kind: plan.Reduction},
		{Kind: plan.Gather}, {plan.Gather, true},
		{Kind: plan.Scatter}, {plan.Scatter, true},
		{Kind: plan.Scan}, {Kind: plan.Exscan},
		{Kind: plan.Barrier}, {Kind: Sendrecv},
	}
}

func (c Collective) String() string {
	if c.Uneven {
		return string(c.Kind) + "v"
	}
	return string(c.Kind)
}

// Reduces reports whether the collective takes an operator.
func (c Collective) Reduces() bool { return record.Reduces(c.Kind) }

// Rooted reports whether the collective takes a root.
func (c Collective) Rooted() bool { return record.Rooted(c.Kind) }

// HasData reports whether the collective has buffers.
func (c Collective) HasData() bool { return c.Kind != plan.Barrier }

// HasBlocks reports whether a buffer of the collective has a block for each rank.
func (c Collective) HasBlocks() bool {
	return c.HasData() && c.Kind != Sendrecv && !record.Elementwise(c.Kind)
}

// HasInPlace reports whether the collective has a form of its own that works in place.
func (c Collective) HasInPlace() bool {
	return c.HasData() && c.Kind != Sendrecv && c.Kind != plan.Broadcast
}
