package collective_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/tutti-hpc/tutti/collective"
)

// shifting is one rank's buffers for "v" calls whose counts are new each time. Element i of the block from one rank to another is mark(from, to, i).
type shifting struct {
	c                    *collective.Comm
	round, scale         int
	dst, src, want       []int64
	dstCounts, srcCounts []int
	wrong                string
}

// count is 0 for one block in five.
func (s *shifting) count(from, to int) int {
	h := uint64(s.round*1_000_003+from*1009+to+1) * 0x9e3779b97f4a7c15
	if h = (h ^ h>>31) * 0xbf58476d1ce4e5b9 >> 33; h%5 == 0 {
		return 0
	}
	return int(h>>4) % s.scale
}

func (s *shifting) mark(from, to, i int) int64 { return int64(((s.round*64+from)*64+to)<<16 + i) }

// blocks fills counts and returns buf with a block for each rank. ends gives the sender and the receiver of a rank's block.
func (s *shifting) blocks(buf []int64, counts []int, ends func(rank int) (from, to int)) []int64 {
	buf = buf[:0]
	for rank := range counts {
		from, to := ends(rank)
		counts[rank] = s.count(from, to)
		for i := range counts[rank] {
			buf = append(buf, s.mark(from, to, i))
		}
	}
	return buf
}

func (s *shifting) verify(name string, err error, got, want []int64) {
	if s.wrong == "" && (err != nil || !slices.Equal(got, want)) {
		s.wrong = fmt.Sprintf("%s is wrong in round %d, with the error %v", name, s.round, err)
	}
	clear(got)
}

// own returns the rank's block.
func (s *shifting) own(buf []int64, counts []int) []int64 {
	for _, n := range counts[:s.c.Rank()] {
		buf = buf[n:]
	}
	return buf[:counts[s.c.Rank()]]
}

// next makes each call once. It allocates nothing itself.
func (s *shifting) next() {
	c, me, root := s.c, s.c.Rank(), s.c.Size()-1
	s.round++
	src := s.blocks(s.src, s.srcCounts, func(rank int) (int, int) { return me, rank })
	want := s.blocks(s.want, s.dstCounts, func(rank int) (int, int) { return rank, me })
	dst := s.dst[:len(want)]
	s.verify("alltoallv", collective.Alltoallv(c, dst, s.dstCounts, src, s.srcCounts), dst, want)

	counts := s.dstCounts
	all := s.blocks(s.want, counts, func(rank int) (int, int) { return rank, 0 })
	dst, mine := s.dst[:len(all)], s.own(all, counts)
	s.verify("allgatherv", collective.Allgatherv(c, dst, counts, mine), dst, all)
	copy(s.own(dst, counts), mine)
	s.verify("allgatherv in place", collective.Allgatherv(c, dst, counts, s.own(dst, counts)), dst, all)
	if err := collective.Gatherv(c, dst, counts, mine, root); me == root || err != nil {
		s.verify("gatherv", err, dst, all)
	}
	s.verify("scatterv", collective.Scatterv(c, dst[:len(mine)], all, counts, root), dst[:len(mine)], mine)
	s.verify("reduce_scatterv", collective.ReduceScatterv(c, dst[:len(mine)], all, counts, collective.Max), dst[:len(mine)], mine)
	copy(dst, all)
	s.verify("reduce_scatterv in place", collective.ReduceScatterv(c, s.own(dst, counts), dst, counts, collective.Max), s.own(dst, counts), mine)
}

func newShifting(c *collective.Comm, most int) *shifting {
	buffer := func() []int64 { return make([]int64, most*c.Size()) }
	return &shifting{c: c, dst: buffer(), src: buffer(), want: buffer(), dstCounts: make([]int, c.Size()), srcCounts: make([]int, c.Size())}
}

var shiftingCounts = program("shifting counts", func(c *collective.Comm) error {
	s := newShifting(c, 20_000)
	for round := range 120 {
		s.scale = []int{3, 40, 40, 900, 3, 20_000}[round%6]
		s.next()
	}
	// An alltoallv counts just the messages that it has sent.
	before := c.Counters()
	counts := make([]int, c.Size())
	err := collective.Alltoallv(c, s.dst[:0], counts, s.src[:0], counts)
	before.Calls++
	return errors.Join(err, same("the first mistake", s.wrong, ""), same("the counters", c.Counters(), before))
})

func TestCountsThatChangeAtEveryCall(t *testing.T) {
	everywhere(t, shiftingCounts, 4, "plain", "striped", "p2p+tiny")
}

// The rounds of the second pass have the same counts as those of the first, and there are too many for a cache of plans.
var frugalCounts = program("frugal counts", func(c *collective.Comm) error {
	const rounds = 600
	s := newShifting(c, 50)
	var before, after runtime.MemStats
	for pass := range 2 {
		if s.round, s.scale = 0, 50; pass == 1 {
			runtime.ReadMemStats(&before)
		}
		for range rounds {
			s.next()
		}
	}
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; n > rounds/2 { // the runtime, and a wait that grows long, make a few
		return fmt.Errorf("%d allocations in %d rounds", n, rounds)
	}
	return same("the first mistake", s.wrong, "")
})

func TestChangingCountsAllocateNothing(t *testing.T) { everywhere(t, frugalCounts, 2, "plain", "p2p") }
