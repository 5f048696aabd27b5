package prove

import (
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/plan"
)

// span says what a run of output elements must hold: the input of ranks first
// to last combined, from element index on.
type span struct {
	first, last int
	index, len  int
}

// meaning defines the collectives. It returns what a rank's output must hold,
// from its first element on; the rest must be left alone.
func (m *machine) meaning(id int) []span {
	last, root, n := len(m.ranks)-1, m.call.Root, m.ranks[id].out.Ref().Len
	start := func(r form.Range, block int) int { return r.Blocks(0, block).Ref().Len }
	switch c := m.call.Collective; {
	case c == plan.Allreduce, c == plan.Reduction && id == root:
		return []span{{0, last, 0, n}}
	case c == plan.Scan:
		return []span{{0, id, 0, n}}
	case c == plan.Exscan && id > 0:
		return []span{{0, id - 1, 0, n}}
	case c == plan.ReduceScatter:
		return []span{{0, last, start(m.ranks[id].in, id), n}}
	case c == plan.Broadcast:
		return []span{{root, root, 0, n}}
	case c == plan.Scatter:
		return []span{{root, root, start(m.ranks[root].in, id), n}}
	case c == plan.Allgather, c == plan.Alltoall, c == plan.Gather && id == root:
		spans := make([]span, len(m.ranks))
		for from := range spans {
			spans[from] = span{from, from, 0, m.ranks[id].out.Blocks(from, from+1).Ref().Len}
			if c == plan.Alltoall {
				spans[from].index = start(m.ranks[from].in, id)
			}
		}
		return spans
	}
	return nil
}
