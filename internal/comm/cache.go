package comm

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
)

const (
	// maxCached bounds the weight of a communicator's cache, unless that has fewer than leastCached entries.
	maxCached   = 2 << 20
	leastCached = 8
	leastWeight = maxCached / 256
	// maxCachedAtDesks is what the ranks of a job with desks divide among them, for each communicator that they are in.
	maxCachedAtDesks = 256 << 20
)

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
	if e.dstCounts.many == nil && e.srcCounts.many == nil { // this spares a short call two calls
		return slices.Equal(e.dstCounts.few, call.DstCounts) && slices.Equal(e.srcCounts.few, call.SrcCounts)
	}
	return e.dstCounts.equal(call.DstCounts) && e.srcCounts.equal(call.SrcCounts)
}

// keptCounts is a copy of a call's counts. A few stay as they are, which is the quickest
// to compare. Many become varints, since every entry on every rank has one for each rank.
type keptCounts struct {
	few  []int
	many []byte
}

func keepCounts(counts []int) (k keptCounts) {
	if len(counts) <= maxRinged {
		return keptCounts{few: slices.Clone(counts)}
	}
	k.many = make([]byte, 0, len(counts))
	for _, n := range counts {
		k.many = binary.AppendUvarint(k.many, uint64(n))
	}
	return k
}

func (k *keptCounts) equal(counts []int) bool {
	if k.many == nil {
		return slices.Equal(k.few, counts)
	}
	rest := k.many
	for _, want := range counts {
		n, width := binary.Uvarint(rest)
		if width == 0 || n != uint64(want) {
			return false
		}
		rest = rest[width:]
	}
	return len(rest) == 0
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
	most, least := maxCached, leastCached
	if c.proc.hasDesks() {
		most, least = min(most, maxCachedAtDesks/len(c.proc.places)), 0
	}
	// Map order makes the victim random, which a loop over many sizes cannot defeat.
	for _, victim := range k.entries {
		if k.weight+e.weight() <= most || len(k.entries) < least {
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
