package prove

import (
	"math/big"

	"github.com/tutti-hpc/tutti/internal/plan/form"
)

// Symbol is what an element holds in a [Ledger]: a positive number that stands
// for an input element, or for two symbols combined.
type Symbol = value

// Ledger judges a call that was carried out on symbols by something other than
// plans. It takes the operator to be commutative.
type Ledger struct{ m *machine }

// NewLedger returns the ledger of c before the call.
func NewLedger(c Case) Ledger {
	plans := make([]*form.Plan, c.Size)
	for rank := range plans {
		plans[rank] = new(form.Plan)
	}
	return Ledger{newMachine(plans, c)}
}

// Memory returns a rank's input or output, to read before the call and to write
// after it. In place the output is the one buffer. What holds no symbol is 0.
func (l Ledger) Memory(rank int, place form.Place) []Symbol { return l.m.ranks[rank].memory[place] }

// Combine returns the symbol of a ∘ b.
func (l Ledger) Combine(a, b Symbol) Symbol { return l.m.values.combine(min(a, b), max(a, b)) }

// Last returns the highest symbol so far.
func (l Ledger) Last() Symbol { return Symbol(len(l.m.values.origins) + len(l.m.values.operands) - 1) }

// Judge returns the first mistake in the memory of the ranks, or nil. For a
// barrier, heard has the set of ranks that each knows to have entered it.
func (l Ledger) Judge(heard []*big.Int) *Finding {
	for rank, set := range heard {
		l.m.ranks[rank].heard = set
	}
	f := l.m.judge(false)
	if f != nil {
		f.Case = l.m.call
	}
	return f
}
