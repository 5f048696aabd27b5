package plan_test

import (
	"fmt"

	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

// printPlan prints one rank's steps for a count of 6.
func printPlan(alg *plan.Algorithm, rank, size int) {
	p, err := record.Plan(alg, record.Call{Collective: alg.Collective, Rank: rank, Size: size, Count: 6})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(p)
}

// A send and a receive in one step cannot wait for each other.
func ExampleGroup_Step() {
	shift := func(g plan.Group, out, in plan.Range) {
		for d := range g.Size() {
			to, from := g.Peer(d), g.Peer(-d)
			g.Step(plan.Send(to, in.Block(to)), plan.Recv(from, out.Block(from)))
		}
	}
	printPlan(&plan.Algorithm{Collective: plan.Alltoall, Record: shift}, 0, 3) // rank 0 of 3
	// Output:
	// out[0:6] = in[0:6]; send(1, in[6:12]); out[12:18] = recv(2)
	// send(2, in[12:18]); out[6:12] = recv(1)
}

// An allreduce along the rows of a grid of ranks, and then along its columns.
func ExampleGroup_Sub() {
	grid := func(g plan.Group, out, in plan.Range) {
		first, column := g.Rank()/2*2, g.Rank()%2
		rowSum := g.Scratch(in.Len())
		recdoubling.Allreduce.Record(g.Sub([]int{first, first + 1}), rowSum, in)
		recdoubling.Allreduce.Record(g.Sub([]int{column, column + 2}), out, rowSum)
	}
	printPlan(&plan.Algorithm{Collective: plan.Allreduce, Record: grid}, 1, 4) // rank 1 of 4
	// Output:
	// send(0, in[0:6]); scratch[0:6] = recv(0) + in[0:6]
	// send(3, scratch[0:6]); out[0:6] = scratch[0:6] + recv(3)
}

// Split gives the remainder to the first blocks.
func ExampleRange_Split() {
	pieces := func(g plan.Group, out, _ plan.Range) {
		out = out.Split(4)
		for i := range 4 {
			if g.Rank() == g.Root() {
				g.Step(plan.Send(g.Peer(1), out.Block(i)))
			} else {
				g.Step(plan.Recv(g.Root(), out.Block(i)))
			}
		}
	}
	printPlan(&plan.Algorithm{Collective: plan.Broadcast, Record: pieces}, 0, 2) // rank 0 of 2
	// Output:
	// send(1, out[0:2])
	// send(1, out[2:4])
	// send(1, out[4:5])
	// send(1, out[5:6])
}
