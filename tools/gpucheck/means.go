package main

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

func checkMeans(m mirror) error {
	for t := range kernel.Complex128 + 1 {
		if err := cmp.Or(m.tryLanes(t), m.tryShortcut(t)); err != nil {
			return fmt.Errorf("averaging %v, %w", t, err)
		}
	}
	m.say("averages: every type, at the ends of its range")
	return nil
}

// tryLanes widens two vectors, adds the second twice to the first, and narrows the sums.
func (m mirror) tryLanes(t kernel.Type) error {
	const terms = 3
	e, mean := elementOf(kernel.Avg, t), kernel.NewMean(t, terms)
	add, _ := kernel.For(kernel.Sum, mean.Lane())
	room := (long(m.Device()) + 2*guard) * mean.Growth()
	sums, err := m.Device().Alloc(2 * room)
	if err != nil {
		return err
	}
	term, host := sums.Add(room), make([]byte, 2*room)
	hostSums, hostTerm := unsafe.Pointer(&host[0]), unsafe.Pointer(&host[room])
	err = m.try(e, func(p placement) error {
		wide := p.bytes * mean.Growth()
		return cmp.Or(m.Widen(mean, sums, m.device.Add(p.a), p.bytes), m.Widen(mean, term, m.device.Add(p.b), p.bytes),
			m.Reduce(kernel.Sum, mean.Lane(), sums, sums, term, wide), m.Reduce(kernel.Sum, mean.Lane(), sums, sums, term, wide),
			m.Narrow(mean, m.device.Add(p.dst), sums, p.bytes, terms))
	}, func(p placement) {
		mean.Widen(hostSums, m.at(p.a), p.bytes)
		mean.Widen(hostTerm, m.at(p.b), p.bytes)
		for range terms - 1 {
			add(hostSums, hostSums, hostTerm, p.bytes*mean.Growth())
		}
		mean.Narrow(m.at(p.dst), hostSums, p.bytes, terms)
	})
	return cmp.Or(err, m.Device().Free(sums))
}

func (m mirror) tryShortcut(t kernel.Type) error {
	e, mean := elementOf(kernel.Avg, t), kernel.NewMean(t, 300)
	if !mean.HasShortcut() {
		return nil
	}
	terms := func(p placement) int { return []int{3, 1, 2, 7, 300}[p.bytes/t.Size()%5] }
	err := m.try(e, func(p placement) error {
		if p.dst != p.a {
			if err := m.Copy(m.device.Add(p.dst), m.device.Add(p.a), p.bytes); err != nil {
				return err
			}
		}
		return m.Divide(mean, m.device.Add(p.dst), p.bytes, terms(p))
	}, func(p placement) {
		copy(m.host[p.dst:], m.host[p.a:][:p.bytes])
		mean.Divide(m.at(p.dst), p.bytes, terms(p))
	})
	if err != nil {
		return err
	}
	return m.trySearch(e, mean)
}

// trySearch puts each value at which arithmetic has special cases into the head, the body and the tail of a harmless vector.
func (m mirror) trySearch(e element, mean kernel.Mean) error {
	const flag, start, bytes = 0, guard + 8, 4 * vectorBytes
	m = m.first(start + bytes + guard)
	for value := range slices.Chunk(e.pools[1][:len(e.edges())*e.bytes], e.bytes) {
		for _, at := range []int{0, bytes / 2, bytes - e.bytes} {
			repeat(m.host, guardPattern, 0)
			copy(m.host[start+at:], value)
			i, err := m.apply(func() error { return m.FlagHuge(mean, m.device.Add(flag), m.device.Add(start), bytes) }, func() {
				if mean.Huge(m.at(start), bytes) {
					m.host[flag] = 1
				}
			}, nil)
			if err == nil && i >= 0 {
				err = fmt.Errorf("the search for huge terms differs from the CPU's for the bytes %x at offset %d", value, at)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
