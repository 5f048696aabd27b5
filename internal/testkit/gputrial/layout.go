package gputrial

import (
	"fmt"

	"github.com/tutti-hpc/tutti/internal/call"
)

// A layout places the arguments of a trial in one memory, with guards around them.
type layout struct {
	dst, dstLen, src, srcLen, total int
	dstCounts, srcCounts            []int
}

func sum(counts []int) (n int) {
	for _, count := range counts {
		n += count
	}
	return n
}

func (t Trial) layout(rank, size int) (l layout) {
	block := func(int, int) int { return t.Count }
	if name := t.Kind.String(); name[len(name)-1] == 'v' {
		block = func(from, to int) int { return t.Count * ((from + 2*to + 1) % 3) }
	}
	var counts []int
	for r := range size {
		counts = append(counts, block(r, 0))
		l.dstCounts, l.srcCounts = append(l.dstCounts, block(r, rank)), append(l.srcCounts, block(rank, r))
	}
	const guard = 3 // odd, so that no buffer is aligned to more than its element
	var dstShift, srcShift int
	switch l.dstLen, l.srcLen = t.Count, t.Count; t.Kind {
	case call.Alltoall, call.Alltoallv:
		l.dstLen, l.srcLen = sum(l.dstCounts), sum(l.srcCounts)
	case call.Allgather, call.Allgatherv, call.Gather, call.Gatherv:
		l.dstCounts, l.dstLen, l.srcLen, srcShift = counts, sum(counts), counts[rank], sum(counts[:rank])
	case call.ReduceScatter, call.ReduceScatterv, call.Scatter, call.Scatterv:
		l.srcCounts, l.srcLen, l.dstLen, dstShift = counts, sum(counts), counts[rank], sum(counts[:rank])
	}
	if l.dst, l.src = guard, 2*guard+l.dstLen; t.InPlace {
		l.dst, l.src = guard+dstShift, guard+srcShift
	}
	l.total = max(l.dst+l.dstLen, l.src+l.srcLen) + guard
	return l
}

// name says where an element of the memory lies.
func (l layout) name(i int) string {
	switch {
	case i >= l.dst && i < l.dst+l.dstLen:
		return fmt.Sprintf("dst[%d]", i-l.dst)
	case i >= l.src && i < l.src+l.srcLen:
		return fmt.Sprintf("src[%d]", i-l.src)
	}
	return fmt.Sprintf("the guard at dst[%d]", i-l.dst)
}
