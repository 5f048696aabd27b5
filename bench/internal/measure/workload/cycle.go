package workload

import "math/rand/v2"

// Cycle returns the calls to make by turns: c itself, unless its counts are changing. Those are then the
// same on all ranks and in every run. A block has from nothing to twice Count, and the blocks add up as in c.
func (c Call) Cycle() []Call {
	if !c.Changing {
		return []Call{c}
	}
	// The cycle is too long for a cache of recent calls, but shorter where many ranks make each set of counts large.
	calls := make([]Call, 2*min(max(4096/c.Ranks, 32), 512))
	for i := range calls {
		calls[i] = c
		calls[i].Changing, calls[i].turn = false, i+1
	}
	return calls
}

// shift returns how many elements a block takes from the one before it, from 0 to Count.
func (c Call) shift(block int) int {
	n := rand.NewPCG(uint64(c.turn), uint64(block)).Uint64() >> 1
	// The first block is longer and shorter than Count by turns, so that no call is like the last.
	switch low := c.Count/2 + 1; {
	case block > 1 || c.Count == 0:
		return int(n % uint64(c.Count+1))
	case (block+c.turn)%2 == 0:
		return int(n % uint64(low))
	default:
		return low + int(n%uint64(c.Count+1-low))
	}
}
