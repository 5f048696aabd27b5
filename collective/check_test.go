package collective_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/collective"
)

func modulo(m int) collective.Op { return collective.NewOp(func(a, b int) int { return (a + b) % m }) }

func reduceBy[T any](c *collective.Comm, x T, ops ...collective.Op) error {
	return collective.Allreduce(c, make([]T, 1), []T{x}, ops[c.Rank()])
}

func mismatch(err error, parts ...string) error {
	return errors.Join(says(err, parts...), same("being ErrMismatch", errors.Is(err, collective.ErrMismatch), true))
}

var differentOperators = program("different operators", func(c *collective.Comm) error {
	type span struct {
		whole  bool
		lo, hi float32
	}
	sum, most := collective.NewOp(func(a, b int) int { return a + b }), collective.NewOp(func(a, b int) int { return max(a, b) })
	left, right := collective.NewOp(func(a, _ span) span { return a }), collective.NewOp(func(a, b span) span { return span{a.whole, a.lo, b.hi} })
	return errors.Join(
		mismatch(reduceBy(c, c.Rank()+1, sum, most), "on the operator", "rank 0 has collective_test.", "rank 1 has"),
		mismatch(reduceBy(c, 0, sum, most), "on the operator"),
		mismatch(reduceBy(c, span{}, left, right), "on the operator"),
		mismatch(reduceBy(c, 3, modulo(5), modulo(7)), "on the operator"),
		works(c))
})

var equalOperators = program("equal operators", func(c *collective.Comm) error {
	for range c.Rank() {
		modulo(3)
	}
	type padded struct {
		A uint8
		B float64
	}
	add := func(a, b padded) padded { return padded{a.A + b.A, a.B + b.B} }
	onlyZeros := []int{0}
	return errors.Join(
		reduceBy(c, 3, modulo(5), modulo(5)),
		reduceBy(c, 3, collective.NewOp(func(a, b int) int { return a + b }), collective.NewOp(func(a, b int) int { return b + a })),
		reduceBy(c, 0, collective.NewOp(func(a, _ int) int { return onlyZeros[a] }), collective.NewOp(func(a, _ int) int { return a })),
		reduceBy(c, padded{1, math.Float64frombits(0x7ff8<<48 + uint64(c.Rank()))},
			collective.NewOp(add), collective.NewOp(func(a, b padded) padded { return add(b, a) })),
		collective.Allreduce[int](c, nil, nil, modulo(5)))
})

var namesakes = program("namesakes", func(c *collective.Comm) error {
	type point struct{ X, Y int32 }
	longer := func() error { return collective.Broadcast(c, make([]point, 1), 0) }
	other := longer
	if c.Rank() == 1 {
		longer = func() error {
			type point struct{ X, Y, Z int32 }
			return collective.Broadcast(c, make([]point, 1), 0)
		}
		other = func() error {
			type point struct{ X float64 }
			return collective.Broadcast(c, make([]point, 1), 0)
		}
	}
	return errors.Join(mismatch(longer(), "rank 0 has 8 bytes", "rank 1 has 12 bytes"), mismatch(other(), "{int32 int32}", "{float64}"), works(c))
})

func prepareSum(c *collective.Comm, n int) *collective.Prepared {
	x := make([]int, n)
	handle, _ := c.Prepare(func(c *collective.Comm) error { return collective.Allreduce(c, x, x, collective.Sum) })
	return handle // a nil one fails when it is run
}

var handlesInOrder = program("handles in order", func(c *collective.Comm) error {
	me := c.Rank()
	// Handles that differ in more than their slices may be prepared in any order, and a plain call matches one.
	byLength := map[int]*collective.Prepared{}
	for _, n := range []int{2 + me, 3 - me} {
		byLength[n] = prepareSum(c, n)
	}
	alike := [2]*collective.Prepared{prepareSum(c, 1), prepareSum(c, 1)}
	plainly := []func() error{func() error { return alike[1].Run() }, func() error { return reduceBy(c, 0, collective.Sum, collective.Sum) }}
	return errors.Join(byLength[2].Run(), byLength[3].Run(), plainly[me](), alike[1].Run(), alike[0].Start().Wait(),
		mismatch(alike[me].Run(), "order of prepared calls", "rank 0 runs number 1", "rank 1 runs number 2"),
		mismatch(alike[1-me].Start().Wait(), "order of prepared calls"), works(c))
})

var subtleDisagreements = program("subtle disagreements", func(c *collective.Comm) error {
	return errors.Join(programs[differentOperators](c), programs[equalOperators](c), programs[namesakes](c), programs[handlesInOrder](c))
})

func TestCheckTellsApartOperatorsTypesAndHandles(t *testing.T) {
	everywhere(t, subtleDisagreements, 2, "check")
}

func TestCheckLeavesAPanicToTheCall(t *testing.T) {
	op := collective.NewOp(func(a, b int) int { return a / b })
	err := collective.Run(func(c *collective.Comm) error { return reduceBy(c, 0, op, op) }, collective.Ranks(2), setup("check"))
	require.ErrorContains(t, err, "panic")
}
