// Package scattered holds the alltoall that posts all of its messages at once.
package scattered

import "github.com/tutti-hpc/tutti/plan"

// Alltoall posts all sends and receives in one step. Each rank begins with its
// next neighbour, so that no rank is everyone's first peer. It costs
// (P−1)α + fnβ.
var Alltoall = &plan.Algorithm{
	Name:       "scattered",
	Collective: plan.Alltoall,
	Summary:    "all messages posted at once, each rank starting at another peer; for medium blocks and one node",
	Cost:       "(P−1)α + fnβ",
	Record:     alltoall,
}

func alltoall(g plan.Group, out, in plan.Range) {
	ops := append(make([]plan.Op, 0, 2*g.Size()), plan.Copy(out.Block(g.Rank()), in.Block(g.Rank())))
	for d := 1; d < g.Size(); d++ {
		to, from := g.Peer(d), g.Peer(-d)
		ops = append(ops, plan.Send(to, in.Block(to)), plan.Recv(from, out.Block(from)))
	}
	g.Step(ops...)
}
