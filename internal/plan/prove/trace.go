package prove

import (
	"strconv"

	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

// Event is an operation together with the data that it handles.
type Event struct {
	Op form.Op
	// Data is the elements sent or written. Input elements go by a letter for
	// the rank and their index, so rank 1's element 0 is "b0", and a
	// reduction reads "(a0+b0)+c0".
	Data []string
}

// Trace returns what alg does in c, by rank, step and operation. If alg has a
// mistake there, it returns that instead.
func Trace(alg *plan.Algorithm, c Case) ([][][]Event, *Finding) {
	plans, f := Record(alg, c)
	if f == nil {
		f = Plans(plans, c, alg.Needs&plan.Commutative == 0)
	}
	if f != nil {
		return nil, f
	}
	trace := make([][][]Event, c.Size)
	for id, p := range plans {
		for _, step := range p.Steps {
			trace[id] = append(trace[id], make([]Event, len(step)))
		}
	}
	m := newMachine(plans, c)
	m.watch = func(id, op int, data []value) {
		step := m.ranks[id].step
		event := &trace[id][step][op]
		event.Op = plans[id].Steps[step][op]
		for _, v := range data {
			event.Data = append(event.Data, m.values.name(v, false))
		}
	}
	return trace, m.run()
}

func (t *values) name(v value, nested bool) string {
	if int(v) < len(t.origins) {
		return letters(t.origins[v].rank) + strconv.Itoa(t.origins[v].index)
	}
	pair := t.operands[int(v)-len(t.origins)]
	sum := t.name(pair[0], true) + "+" + t.name(pair[1], true)
	if nested {
		return "(" + sum + ")"
	}
	return sum
}

// letters counts a to z, then aa, ab and so on.
func letters(n int) string {
	if n < 26 {
		return string(rune('a' + n))
	}
	return letters(n/26-1) + letters(n%26)
}
