package comm

import (
	"slices"
	"sync/atomic"
)

// maxCached bounds the instructions in a communicator's cache, each entry counting for at least 64.
const maxCached = 1 << 14

// A cache holds the entries of the calls that a communicator has made, and what else they keep for the next time.
type cache struct {
	recent  [numKinds]*entry
	entries map[key]*entry
	weight  int

	scratch []line                   // for the widened terms of averages
	ballot  *entry                   // of [Comm.anyRank]
	flags   [2]uint8                 // its output and input
	tickets map[uint64]*atomic.Int64 // how many calls have been prepared, by the hash of their claim
}

func (e *entry) fits(call *Call) bool {
	return e != nil && e.equals(&call.key) && (!e.uneven || e.hasCounts(call))
}

func (e *entry) hasCounts(call *Call) bool {
	return slices.Equal(e.dstCounts, call.DstCounts) && slices.Equal(e.srcCounts, call.SrcCounts)
}

// lookup returns the entry of a call, which it checks and compiles if it is new.
func (c *Comm) lookup(call *Call) (*entry, error) {
	k := &c.cache
	if e := k.recent[call.kind]; e.fits(call) {
		return e, nil
	}
	old := k.entries[call.key]
	if old.fits(call) {
		return old, nil
	}
	e, err := c.build(call)
	if err != nil {
		return nil, err
	}
	if old != nil {
		k.evict(old)
	}
	// Map order makes the victim random, which a loop over many sizes cannot defeat.
	for _, victim := range k.entries {
		if k.weight+e.weight() <= maxCached || len(k.entries) < 8 {
			break
		}
		k.evict(victim)
	}
	k.entries[call.key], k.weight = e, k.weight+e.weight()
	return e, nil
}

func (k *cache) evict(e *entry) {
	delete(k.entries, e.key)
	k.weight -= e.weight()
}
