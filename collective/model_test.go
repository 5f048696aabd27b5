package collective_test

import (
	"slices"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/call"
)

// A model says what a call means, with no plan involved.
type model[T comparable] struct {
	kind        call.Kind
	ranks, root int
	// count is the length of the block that goes from one rank to another.
	count   func(from, to int) int
	value   func(rank, i int) T
	combine func(a, b T) T
}

func (m model[T]) counts(f func(peer int) int) (counts []int, total int) {
	for peer := range m.ranks {
		counts, total = append(counts, f(peer)), total+f(peer)
	}
	return counts, total
}

func (m model[T]) sent(rank int) ([]int, int) {
	return m.counts(func(peer int) int { return m.count(rank, peer) })
}

func (m model[T]) received(rank int) ([]int, int) {
	return m.counts(func(peer int) int { return m.count(peer, rank) })
}

func (m model[T]) scatters() bool {
	return slices.Contains([]call.Kind{call.ReduceScatter, call.ReduceScatterv, call.Scatter, call.Scatterv, call.Alltoall, call.Alltoallv}, m.kind)
}

// input returns a rank's src.
func (m model[T]) input(rank int) []T {
	n := m.count(rank, rank)
	if m.scatters() {
		_, n = m.sent(rank)
	}
	in := make([]T, n)
	for i := range in {
		in[i] = m.value(rank, i)
	}
	return in
}

func before(counts []int, rank int) (n int) {
	for _, count := range counts[:rank] {
		n += count
	}
	return n
}

// block returns what one rank contributes to another.
func (m model[T]) block(from, to int) []T {
	if !m.scatters() {
		return m.input(from)
	}
	counts, _ := m.sent(from)
	return m.input(from)[before(counts, to):][:counts[to]]
}

// output returns a rank's dst, and false if the call must leave that alone.
func (m model[T]) output(rank int) (out []T, written bool) {
	upTo := m.ranks
	switch m.kind {
	case call.Broadcast, call.Scatter, call.Scatterv:
		return m.block(m.root, rank), true
	case call.Allgather, call.Allgatherv, call.Gather, call.Gatherv, call.Alltoall, call.Alltoallv:
		for from := range m.ranks {
			out = append(out, m.block(from, rank)...)
		}
		return out, rank == m.root || m.kind != call.Gather && m.kind != call.Gatherv
	case call.Scan:
		upTo = rank + 1
	case call.Exscan:
		upTo = rank
	}
	out = m.block(0, rank)
	for from := 1; from < upTo; from++ {
		for i, x := range m.block(from, rank) {
			out[i] = m.combine(out[i], x)
		}
	}
	return out, upTo > 0 && (rank == m.root || m.kind != call.Reduce)
}

// offsets returns where src and dst begin in the one buffer of a call in place.
func (m model[T]) offsets(rank int) (src, dst int) {
	switch m.kind {
	case call.Allgather, call.Allgatherv, call.Gather, call.Gatherv:
		counts, _ := m.received(rank)
		src = before(counts, rank)
	case call.ReduceScatter, call.ReduceScatterv, call.Scatter, call.Scatterv:
		counts, _ := m.sent(rank)
		dst = before(counts, rank)
	}
	return src, dst
}

func (m model[T]) call(c *collective.Comm, dst, src []T, op collective.Op, o collective.CallOption) error {
	sent, _ := m.sent(c.Rank())
	received, _ := m.received(c.Rank())
	return map[call.Kind]func() error{
		call.Allreduce:      func() error { return collective.Allreduce(c, dst, src, op, o) },
		call.Reduce:         func() error { return collective.Reduce(c, dst, src, op, m.root, o) },
		call.ReduceScatter:  func() error { return collective.ReduceScatter(c, dst, src, op, o) },
		call.ReduceScatterv: func() error { return collective.ReduceScatterv(c, dst, src, sent, op, o) },
		call.Scan:           func() error { return collective.Scan(c, dst, src, op, o) },
		call.Exscan:         func() error { return collective.Exscan(c, dst, src, op, o) },
		call.Broadcast:      func() error { return collective.Broadcast(c, dst, m.root, o) },
		call.Allgather:      func() error { return collective.Allgather(c, dst, src, o) },
		call.Allgatherv:     func() error { return collective.Allgatherv(c, dst, received, src, o) },
		call.Gather:         func() error { return collective.Gather(c, dst, src, m.root, o) },
		call.Gatherv:        func() error { return collective.Gatherv(c, dst, received, src, m.root, o) },
		call.Scatter:        func() error { return collective.Scatter(c, dst, src, m.root, o) },
		call.Scatterv:       func() error { return collective.Scatterv(c, dst, src, sent, m.root, o) },
		call.Alltoall:       func() error { return collective.Alltoall(c, dst, src, o) },
		call.Alltoallv:      func() error { return collective.Alltoallv(c, dst, received, src, sent, o) },
	}[m.kind]()
}
