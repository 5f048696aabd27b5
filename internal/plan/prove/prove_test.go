package prove_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/algo/allpairs"
	"github.com/tutti-hpc/tutti/algo/binomial"
	"github.com/tutti-hpc/tutti/algo/naive"
	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/algo/ring"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
	"github.com/tutti-hpc/tutti/plan"
)

// doubling is recursive doubling that skips the peers it lacks.
func doubling(g plan.Group, out, in plan.Range) {
	g.Step(plan.Copy(out, in))
	for bit := 1; bit < g.Size(); bit *= 2 {
		if peer := g.Rank() ^ bit; peer < g.Size() {
			g.Step(plan.Send(peer, out), plan.RecvReduce(peer, out, out))
		}
	}
}

// disseminate is right only for a power of two of ranks, and rounds differently on each.
func disseminate(g plan.Group, out, in plan.Range) {
	g.Step(plan.Copy(out, in))
	for d := 1; d < g.Size(); d *= 2 {
		g.Step(plan.Send(g.Peer(d), out), plan.RecvReduce(g.Peer(-d), out, out))
	}
}

var mistakes = []struct {
	name       string
	collective plan.Collective
	needs      plan.Needs
	record     func(g plan.Group, out, in plan.Range)
	kind       prove.Kind
	want       string
}{
	{"powers of two assumed", plan.Allreduce, 0, doubling,
		prove.WrongResult, "3 ranks: rank 1's element 0 lacks rank 2's contribution"},
	{"counted twice", plan.Allreduce, plan.Commutative, disseminate,
		prove.WrongResult, "3 ranks: rank 0's element 0 has rank 0's contribution more than once"},
	{"grouping differs", plan.Allreduce, plan.Commutative | plan.PowerOfTwo, disseminate,
		prove.Grouping, "4 ranks: ranks 0 and 1 add in different orders, so floats will differ"},
	{"commutativity not declared", plan.Allreduce, 0, ring.Allreduce.Record,
		prove.Order, "3 ranks, 2 elements: rank 0's element 1 has rank 2's contribution before rank 1's; " +
			"keep rank order, or declare that the algorithm needs a commutative operator"},
	{"remainder dropped", plan.Allreduce, plan.Commutative, func(g plan.Group, out, in plan.Range) {
		n := in.Len() / g.Size() * g.Size()
		ring.Allreduce.Record(g, out.Slice(0, n), in.Slice(0, n))
	}, prove.WrongResult, "2 ranks: rank 0's element 0 is never written"},
	{"send before receive", plan.Alltoall, 0, func(g plan.Group, out, in plan.Range) {
		g.Step(plan.Copy(out.Block(g.Rank()), in.Block(g.Rank())))
		for d := 1; d < g.Size(); d++ {
			g.Step(plan.Send(g.Peer(d), in.Block(g.Peer(d))))
			g.Step(plan.Recv(g.Peer(-d), out.Block(g.Peer(-d))))
		}
	}, prove.Deadlock, "2 ranks: deadlock: 0 waits to send to 1, 1 waits to send to 0; " +
		"MPI hides this until messages outgrow its buffers"},
	{"receive before send", plan.Barrier, 0, func(g plan.Group, _, _ plan.Range) {
		g.Step(plan.Await(g.Peer(-1)))
		g.Step(plan.Signal(g.Peer(1)))
	}, prove.Deadlock, "2 ranks: deadlock: 0 waits to receive from 1, 1 waits to receive from 0"},
	{"receives in the wrong order", plan.Barrier, 0, func(g plan.Group, out, in plan.Range) {
		if g.Size() == 3 {
			switch g.Rank() {
			case 0:
				g.Step(plan.Signal(1))
				g.Step(plan.Signal(2))
			case 1:
				g.Step(plan.Await(2), plan.Await(0))
			case 2:
				g.Step(plan.Await(0))
				g.Step(plan.Signal(1))
			}
		}
		naive.Barrier.Record(g, out, in)
	}, prove.Deadlock, "3 ranks: deadlock: 0 waits to send to 1, 1 waits to receive from 2, 2 waits to receive from 0; " +
		"MPI hides this until messages outgrow its buffers"},
	{"nobody receives", plan.Broadcast, 0, func(g plan.Group, out, _ plan.Range) {
		if g.Rank() == 0 && g.Size() > 1 {
			g.Step(plan.Send(1, out))
		}
	}, prove.Unmatched, "2 ranks: rank 0 waits in step 1 to send to rank 1, which has finished"},
	{"root 0 assumed", plan.Broadcast, 0, func(g plan.Group, out, in plan.Range) {
		binomial.Broadcast.Record(g.WithRoot(0), out, in)
	}, prove.Undefined, "2 ranks, 3 elements, root 1: rank 0 reads out[0] in step 1, before anything has been put there"},
	{"scratch read too soon", plan.Scan, 0, func(g plan.Group, out, in plan.Range) {
		g.Step(plan.Reduce(out, g.Scratch(in.Len()), in))
	}, prove.Undefined, "1 rank: rank 0 reads scratch[0] in step 1, before anything has been put there"},
	{"lengths differ", plan.Allgather, 0, func(g plan.Group, out, in plan.Range) {
		g.Step(plan.Copy(out.Block(g.Rank()), in))
		if g.Size() > 1 {
			g.Step(plan.Send(g.Peer(1), in), plan.Recv(g.Peer(-1), out))
		}
	}, prove.Length, "2 ranks: rank 0 sends 1 element to rank 1, which expects 2 in step 1"},
	{"last rotation forgotten", plan.Alltoall, plan.EqualBlocks, func(g plan.Group, out, in plan.Range) {
		for d := range g.Size() {
			g.Step(plan.Send(g.Peer(d), in.Block(g.Peer(d))), plan.Recv(g.Peer(-d), out.Block(d)))
		}
	}, prove.WrongResult, "2 ranks: rank 1's element 0 holds rank 1's input element 1, but should hold rank 0's input element 1"},
	{"wrong block reduced", plan.ReduceScatter, plan.EqualBlocks, func(g plan.Group, out, in plan.Range) {
		recdoubling.Allreduce.Record(g, out, in.Block(0))
	}, prove.WrongResult, "2 ranks: rank 1's element 0 includes rank 0's element 0, which does not belong there"},
	{"input overwritten", plan.Allreduce, 0, func(g plan.Group, out, in plan.Range) {
		doubling(g, in, in)
		g.Step(plan.Copy(out, in))
	}, prove.Faulty, "1 rank: algorithm mine is faulty on rank 0 of 1: it overwrites in[0:1], but the input is read-only"},
	{"output not left alone", plan.Exscan, 0, recdoubling.Scan.Record,
		prove.Overwritten, "1 rank: rank 0 overwrites out[0], which it must leave alone"},
	{"barrier with neighbours only", plan.Barrier, 0, func(g plan.Group, _, _ plan.Range) {
		g.Step(plan.Signal(g.Peer(1)), plan.Await(g.Peer(-1)))
	}, prove.EarlyExit, "3 ranks: rank 0 can leave the barrier before rank 1 has entered it"},
	{"one node assumed", plan.Barrier, 0, func(g plan.Group, out, in plan.Range) {
		var near []int
		for rank := range g.Size() {
			if g.Node(rank) == g.Node(g.Rank()) {
				near = append(near, rank)
			}
		}
		allpairs.Barrier.Record(g.Sub(near), out, in)
	}, prove.EarlyExit, "2 ranks, on nodes [0 1]: rank 0 can leave the barrier before rank 1 has entered it"},
	{"no Record", plan.Barrier, 0, nil, prove.Faulty, "1 rank: the algorithm has no Record function"},
}

func TestSmallestFailingCase(t *testing.T) {
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			f, _ := prove.Smallest(&plan.Algorithm{Name: "mine", Collective: m.collective, Needs: m.needs, Record: m.record}, upTo(9))
			require.NotNil(t, f)
			assert.Equal(t, m.kind, f.Kind)
			assert.Equal(t, m.want, f.String())
		})
	}
}

func TestNeedsExcuseCases(t *testing.T) {
	alg := &plan.Algorithm{Collective: plan.Allreduce, Needs: plan.PowerOfTwo, Record: doubling}
	f, checked := prove.Smallest(alg, upTo(3))
	assert.Nil(t, f)
	assert.Equal(t, len(prove.Cases(plan.Allreduce, 1))+len(prove.Cases(plan.Allreduce, 2)), checked)
}

func TestRepeatsDoNotBlowUp(t *testing.T) {
	alg := &plan.Algorithm{Collective: plan.Allreduce, Record: func(g plan.Group, out, in plan.Range) {
		for range 200 {
			g.Step(plan.Reduce(out, in, in))
			in = out
		}
	}}
	f := prove.Check(alg, prove.Case{Collective: plan.Allreduce, Size: 1, Count: 1})
	require.NotNil(t, f)
	assert.Equal(t, "rank 0's element 0 has rank 0's contribution more than once", f.Text)
}

func TestPlansThatTheBuilderWouldRefuse(t *testing.T) {
	in, out := form.Ref{Place: form.In, Len: 2}, form.Ref{Place: form.Out, Len: 2}
	first, second := form.Ref{Place: form.In, Len: 1}, form.Ref{Place: form.In, Off: 1, Len: 1}
	for want, op := range map[string]form.Op{
		"rank 0 overwrites in[1], which it must leave alone":            {Kind: form.Copy, Dst: second, A: first},
		"rank 0 cannot have 1 as its peer in step 1":                    {Kind: form.Send, Peer: 1, A: in},
		"rank 0 uses scratch[0:2] in step 1, but that buffer has 0 ele": {Kind: form.Copy, Dst: form.Ref{Place: form.Tmp, Len: 2}, A: in},
		"rank 0 has operands in step 1 that differ from out[0:2]":       {Kind: form.Reduce, Dst: out, A: in, B: first},
	} {
		p := &form.Plan{Steps: [][]form.Op{{{Kind: form.Copy, Dst: out, A: in}, op}}}
		f := prove.Plans([]*form.Plan{p}, prove.Case{Collective: plan.Allreduce, Size: 1, Count: 2}, true)
		require.NotNil(t, f, want)
		assert.Contains(t, f.Text, want)
	}
}

func TestCaseString(t *testing.T) {
	for want, c := range map[string]prove.Case{
		"2 ranks, blocks of 3 elements, in place":      {Collective: plan.Alltoall, Size: 2, Count: 3, InPlace: []int{0, 1}},
		"2 ranks, blocks of [0 2], root 1":             {Collective: plan.Gather, Size: 2, Root: 1, Counts: []int{0, 2}},
		"3 ranks, 0 elements, in place on ranks [0 2]": {Collective: plan.Scan, Size: 3, InPlace: []int{0, 2}},
	} {
		assert.Equal(t, want, c.String())
	}
}

func TestTrace(t *testing.T) {
	trace, f := prove.Trace(naive.Reduce, prove.Case{Collective: plan.Reduction, Size: 28, Count: 1})
	require.Nil(t, f)
	assert.Equal(t, []string{"(a0+b0)+c0"}, trace[0][0][1].Data)
	assert.Equal(t, []string{"ab0"}, trace[27][0][0].Data)

	broken := &plan.Algorithm{Collective: plan.Allreduce, Record: doubling}
	_, f = prove.Trace(broken, prove.Case{Collective: plan.Allreduce, Size: 3, Count: 1})
	require.NotNil(t, f)
	assert.Equal(t, prove.WrongResult, f.Kind)
}

func TestFormsOfAFinding(t *testing.T) {
	f := &prove.Finding{Lead: "mine fails: ", Case: prove.Case{Size: 2, Count: 1}, Text: "it stops", Notes: []string{"at a.go:1", "why?"}}
	assert.Equal(t, []string{"mine fails: 2 ranks: it stops", "at a.go:1", "why?"}, prove.Lines(f))
	assert.Equal(t, "mine fails: 2 ranks: it stops; at a.go:1; why?", prove.OneLine(f))
	assert.Equal(t, "EOF", prove.OneLine(io.EOF))
}
