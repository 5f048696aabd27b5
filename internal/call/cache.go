package call

import (
	"encoding/binary"
	"slices"
)

const (
	// cacheBytes is the usual bound on the weight of a cache, which it may exceed while it has fewer than leastCached entries.
	cacheBytes  = 2 << 20
	leastCached = 8
	leastWeight = cacheBytes / 256
)

// Cache holds what an executor has made of the calls on one communicator. Its zero value is ready.
type Cache[E any] struct {
	// Limit, unless it is 0, lowers the bound on its bytes, and makes that strict.
	Limit int

	recent  [numKinds]*Cached[E]
	entries map[key]*Cached[E]
	weight  int
}

// Cached is an entry, with the call that it is for.
type Cached[E any] struct {
	Memo
	Entry E
}

// Memo is what a cache remembers of a call.
type Memo struct {
	key
	uneven               bool
	weight               int
	dstCounts, srcCounts keptCounts
}

// Fits reports whether c is carried out like the call of m, and so needs no checks.
func (m *Memo) Fits(c *Call) bool { return m.equals(&c.key) && (!m.uneven || m.hasCounts(c)) }

// Remember makes m that of a call. It allocates only the first time.
func (m *Memo) Remember(c *Call) {
	m.key, m.uneven = c.key, true
	m.dstCounts.few, m.srcCounts.few = append(m.dstCounts.few[:0], c.DstCounts...), append(m.srcCounts.few[:0], c.SrcCounts...)
}

// Loose returns a stand-in for a valid call of a "v" form, which is the same for all calls that
// one algorithm serves with one schedule. It is of use only for looking that up.
func (c *Call) Loose() Call { return Call{key: c.looseKey()} }

// FitsLoosely is [Memo.Fits] for that stand-in.
func (m *Memo) FitsLoosely(c *Call) bool { return m.equals(new(c.looseKey())) }

func (c *Call) looseKey() key {
	k := c.key
	if k.DstLen, k.SrcLen = c.commonLength(0, 0), 0; k.shift != apart {
		k.shift = min(max(k.shift, -1), 0)
	}
	return k
}

func (m *Memo) hasCounts(c *Call) bool {
	if m.dstCounts.many == nil && m.srcCounts.many == nil { // this spares a short call two calls
		return slices.Equal(m.dstCounts.few, c.DstCounts) && slices.Equal(m.srcCounts.few, c.SrcCounts)
	}
	return m.dstCounts.equal(c.DstCounts) && m.srcCounts.equal(c.SrcCounts)
}

// Recent returns the entry that was last looked up for a kind of call, or nil.
func (k *Cache[E]) Recent(kind Kind) *Cached[E] { return k.recent[kind] }

// Lookup returns the entry of a call. If that is new, build fills it in, and returns about how many bytes it takes.
func (k *Cache[E]) Lookup(c *Call, build func(*E) (weight int, err error)) (*Cached[E], error) {
	if e := k.recent[c.Kind]; e != nil && e.Fits(c) {
		return e, nil
	}
	e := k.entries[c.key]
	if e == nil || !e.Fits(c) {
		e = &Cached[E]{Memo: Memo{key: c.key, uneven: c.Kind.Uneven(), dstCounts: keepCounts(c.DstCounts), srcCounts: keepCounts(c.SrcCounts)}}
		weight, err := build(&e.Entry)
		if err != nil {
			return nil, err
		}
		e.weight = max(weight+len(e.dstCounts.many)+len(e.srcCounts.many), leastWeight)
		k.add(e)
	}
	k.recent[c.Kind] = e
	return e, nil
}

func (k *Cache[E]) add(e *Cached[E]) {
	if k.entries == nil {
		k.entries = map[key]*Cached[E]{}
	} else if old := k.entries[e.key]; old != nil {
		k.evict(old)
	}
	most, least := cacheBytes, leastCached
	if k.Limit > 0 {
		most, least = min(most, k.Limit), 0
	}
	// Map order makes the victim random, which a loop over many sizes cannot defeat.
	for _, victim := range k.entries {
		if k.weight+e.weight <= most || len(k.entries) < least {
			break
		}
		k.evict(victim)
	}
	k.entries[e.key], k.weight = e, k.weight+e.weight
}

func (k *Cache[E]) evict(e *Cached[E]) {
	delete(k.entries, e.key)
	k.weight -= e.weight
}

// Clear forgets all entries.
func (k *Cache[E]) Clear() { *k = Cache[E]{Limit: k.Limit} }

const fewCounts = 128

// keptCounts is a copy of a call's counts. A few stay as they are, which is the quickest
// to compare. Many become varints, since every entry on every rank has one for each rank.
type keptCounts struct {
	few  []int
	many []byte
}

func keepCounts(counts []int) (k keptCounts) {
	if len(counts) <= fewCounts {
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
