package crosscheck

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/algo/bruck"
	"github.com/tutti-hpc/tutti/algo/scattered"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/call/agree"
	"github.com/tutti-hpc/tutti/internal/fault"
)

// compareCounts makes all ranks fail if two take the block between them to have different lengths.
func compareCounts(r agree.Ranks, c *call.Call) error {
	const unknown = -1
	each := func(n int) []int { return slices.Repeat([]int{n}, r.Size()) }
	told, expected := c.SrcCounts, c.DstCounts
	switch root := r.Rank == c.Root; c.Kind {
	case call.Allgatherv:
		told, expected = each(c.SrcLen), c.DstCounts
	case call.ReduceScatterv:
		told, expected = each(c.DstLen), c.SrcCounts
	case call.Gatherv:
		told, expected = each(unknown), each(unknown)
		if told[c.Root] = c.SrcLen; root {
			expected = c.DstCounts
		}
	case call.Scatterv:
		told, expected = each(unknown), each(unknown)
		if told[c.Root] = c.DstLen; root {
			expected = c.SrcCounts
		}
	}
	// Both ends digest each block. If they agree, the digests cancel, and no rank has had to hear from all others.
	var digest uint64
	for peer := range told {
		digest ^= digestBlock(r.Rank, peer, told[peer]) ^ digestBlock(peer, r.Rank, expected[peer])
	}
	if rest, err := r.Xor(digest); err != nil || rest == 0 {
		return err
	}
	return findWrongCount(r, told, expected)
}

// digestBlock hashes the ends and the length of a block, by the mixing function of SplitMix64.
func digestBlock(from, to, count int) (h uint64) {
	for _, n := range [...]int{from, to, count} {
		h += uint64(n) + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}

// findWrongCount has each rank tell every other how long it takes their block to be.
func findWrongCount(r agree.Ranks, told, expected []int) error {
	heard, alg := make([]int, r.Size()), bruck.Alltoall
	if r.Board != nil && r.Board.Desk(0) != nil { // a peer costs nothing there, and Bruck's scratch is several times the counts
		alg = scattered.Alltoall
	}
	if err := agree.Move(r, call.Alltoall, alg, heard, told, 0); err != nil {
		return err
	}
	var finding error
	for peer := range slices.Backward(heard) {
		if heard[peer] != expected[peer] {
			finding = fmt.Errorf("%s has %d for the block between them, %s has %d", r.Name(peer), heard[peer], r.Name(r.Rank), expected[peer])
		}
	}
	text, rank, err := r.FirstComplaint(finding)
	if err == nil && rank >= 0 {
		err = fmt.Errorf("%w on a count: %s", fault.ErrMismatch, text)
	}
	return err
}
