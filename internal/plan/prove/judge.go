package prove

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

// judge compares what a finished machine holds with what the collective means.
// It reports a wrong result anywhere before it minds the order of operands.
func (m *machine) judge(ordered bool) *Finding {
	var disorder *Finding
	for id := range m.ranks {
		wrong, order := m.judgeRank(id)
		if wrong != nil {
			return wrong
		}
		if ordered && disorder == nil {
			disorder = order
		}
	}
	switch m.call.Collective {
	case plan.Barrier:
		return m.judgeBarrier()
	case plan.Allreduce:
		if f := m.judgeGrouping(); f != nil {
			return f
		}
	}
	return disorder
}

func (m *machine) judgeRank(id int) (wrong, order *Finding) {
	var (
		r     = &m.ranks[id]
		terms []origin
		at    int
	)
	for _, s := range m.meaning(id) {
		for i := range s.len {
			v := r.result()[at]
			if v == undefined {
				return found(WrongResult, id, "rank %d's element %d is never written", id, at), nil
			}
			// What is the same as on rank 0 has been judged there.
			if id == 0 || m.call.Collective != plan.Allreduce || v != m.ranks[0].result()[at] {
				terms = m.values.terms(terms[:0], v)
				if !exact(terms, s, s.index+i) {
					if wrong = judgeTerms(id, at, terms, s, s.index+i); wrong != nil {
						wrong.Notes = m.misplacement(id)
						return wrong, nil
					}
					if order == nil {
						order = disordered(id, at, terms)
					}
				}
			}
			at++
		}
	}
	return m.judgeUntouched(id, at), order
}

// exact reports whether terms are just what s asks for, in order.
func exact(terms []origin, s span, index int) bool {
	for i, term := range terms {
		if term != (origin{s.first + i, index}) {
			return false
		}
	}
	return len(terms) == s.last-s.first+1
}

// judgeTerms checks that element at of a rank has each contribution once, in any order.
func judgeTerms(id, at int, terms []origin, s span, index int) *Finding {
	if got := terms[0]; s.first == s.last && len(terms) == 1 {
		return found(WrongResult, id, "rank %d's element %d holds rank %d's input element %d, but should hold rank %d's input element %d",
			id, at, got.rank, got.index, s.first, index)
	}
	seen := make([]bool, s.last+1)
	for _, term := range terms {
		switch {
		case term.rank < s.first || term.rank > s.last || term.index != index:
			return found(WrongResult, id, "rank %d's element %d includes rank %d's element %d, which does not belong there",
				id, at, term.rank, term.index)
		case seen[term.rank]:
			return found(WrongResult, id, "rank %d's element %d has rank %d's contribution more than once", id, at, term.rank)
		}
		seen[term.rank] = true
	}
	if i := slices.Index(seen[s.first:], false); i >= 0 {
		return found(WrongResult, id, "rank %d's element %d lacks rank %d's contribution", id, at, s.first+i)
	}
	return nil
}

// disordered describes terms that are complete but not in rank order.
func disordered(id, at int, terms []origin) *Finding {
	i := 1
	for terms[i-1].rank < terms[i].rank {
		i++
	}
	return found(Order, id, "rank %d's element %d has rank %d's contribution before rank %d's; "+
		"keep rank order, or declare that the algorithm needs a commutative operator",
		id, at, terms[i-1].rank, terms[i].rank)
}

// judgeUntouched checks all of the caller's memory but the n elements of the result.
func (m *machine) judgeUntouched(id, n int) *Finding {
	r := &m.ranks[id]
	for _, place := range [...]form.Place{form.In, form.Out} {
		for i, v := range r.memory[place] {
			if v != m.before[id][place][i] && (place == form.In || i < r.outOff || i >= r.outOff+n) {
				return found(Overwritten, id, "rank %d overwrites %v[%d], which it must leave alone", id, place, i)
			}
		}
	}
	return nil
}

func (m *machine) judgeGrouping() *Finding {
	for id := range m.ranks {
		for at, v := range m.ranks[id].result() {
			if first := m.ranks[0].result()[at]; v != first {
				return m.describeGrouping(id, first, v)
			}
		}
	}
	return nil
}

// describeGrouping compares rank 0's way to a sum with another rank's.
func (m *machine) describeGrouping(id int, first, other value) *Finding {
	f := found(Grouping, id, "ranks 0 and %d add in different orders, so floats will differ", id)
	sidesMatter := m.values.sum(first, true) == m.values.sum(other, true)
	if sidesMatter {
		f = found(Grouping, id, "ranks 0 and %d put the operands on different sides, so NaNs, and operators that do not commute, will differ", id)
	}
	f.Notes = []string{fmt.Sprintf("with xi from rank i, rank 0 computes %s and rank %d computes %s",
		m.values.sum(first, !sidesMatter), id, m.values.sum(other, !sidesMatter))}
	return f
}

// misplacement says so if a rank has all the right blocks in the wrong places.
func (m *machine) misplacement(id int) (notes []string) {
	spans, result := m.meaning(id), m.ranks[id].result()
	if len(spans) < 2 || m.call.Counts != nil {
		return nil
	}
	var senders []int
	for at, v := range result {
		if v == undefined || int(v) >= len(m.values.origins) {
			return nil
		}
		from := m.values.origins[v]
		if at%m.call.Count == 0 && !slices.Contains(senders, from.rank) {
			senders = append(senders, from.rank)
		}
		if block := at / m.call.Count; block >= len(senders) || from != (origin{senders[block], spans[from.rank].index + at%m.call.Count}) {
			return nil
		}
	}
	return []string{fmt.Sprintf("rank %d has all the right blocks, but those of ranks %v in that order; is the last rotation missing or wrong?", id, senders)}
}

func (m *machine) judgeBarrier() *Finding {
	for id := range m.ranks {
		for other := range m.ranks {
			if m.ranks[id].heard.Bit(other) == 0 {
				return found(EarlyExit, id, "rank %d can leave the barrier before rank %d has entered it", id, other)
			}
		}
	}
	return nil
}
