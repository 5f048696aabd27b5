package comm

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tutti-hpc/tutti/algo/bruck"
	"github.com/tutti-hpc/tutti/algo/scattered"
	"github.com/tutti-hpc/tutti/internal/engine"
)

// A claim is what a rank says of its call, for the others to compare with their own.
type claim [len(claimed)]statement

var claimed = [...]string{"collective", "element type", "layout of the element type", "operator", "root", "count", "algorithm"}

// A statement is a text that can be sent and compared.
type statement struct {
	Hash uint64 // the text may be cut short
	Text label
}

func statementOf(text string) statement { return statement{hashOf(text), labelOf(text)} }

func newClaim(values ...string) (cl claim) {
	for i, v := range values {
		cl[i] = statementOf(v)
	}
	return cl
}

func claimOf(call *Call) claim {
	count, algorithm := "", "auto"
	if !kinds[call.kind].uneven {
		count = strconv.Itoa(call.srcLen)
		if call.kind == ReduceScatter || call.kind == Scatter {
			count = strconv.Itoa(call.dstLen)
		}
	}
	if call.algorithm != nil {
		algorithm = call.algorithm.Name
	}
	layout := fmt.Sprintf("%d bytes of %s", call.elemBytes, layoutOf(call.elemType))
	return newClaim(call.kind.String(), elementOf(call.elemType).name, layout, call.op.String(), strconv.Itoa(call.root), count, algorithm)
}

const checking = "the comparison of arguments"

// compare makes all ranks fail if they disagree on a call, or if any of them would refuse it.
func (c *Comm) compare(call *Call) error {
	name := call.kind.String()
	s, _, refusal := c.admit(call)
	if err := c.compareClaims(name, claimOf(call)); err != nil {
		return err
	}
	if text, rank, err := c.firstComplaint(checking, complaint(refusal)); err != nil {
		return c.blame(name, err)
	} else if rank >= 0 {
		return c.blame(name, fmt.Errorf("the call is wrong on %s: %s", c.mesh.Name(rank), text))
	}
	if err := c.compareTickets(call); err != nil {
		return err
	}
	if s.Uneven {
		if err := c.compareCounts(call); err != nil {
			return err
		}
	}
	// A call on a GPU has no input that the host can read, and is about to be refused.
	if call.op != nil && call.op.user != nil && (call.src != nil || call.srcLen == 0) {
		return c.compareOperators(call)
	}
	return nil
}

// compareName is compare for a call that has no arguments to compare.
func (c *Comm) compareName(name string) error {
	if !c.proc.check {
		return nil
	}
	return c.compareClaims(name, newClaim(name))
}

func (c *Comm) compareClaims(name string, own claim) error {
	d, err := findDissent(c, checking, 0, own, func(first claim) bool { return own != first })
	if err != nil {
		return c.blame(name, err)
	}
	for i, what := range claimed {
		if d.rank >= 0 && d.given[i] != d.other[i] {
			return c.blame(name, fmt.Errorf("%w on the %s: %s has %v, %s has %v",
				engine.ErrMismatch, what, c.mesh.Name(0), d.given[i].Text, c.mesh.Name(d.rank), d.other[i].Text))
		}
	}
	return nil
}

// compareCounts makes all ranks fail if two take the block between them to have different lengths.
func (c *Comm) compareCounts(call *Call) error {
	const unknown = -1
	each := func(n int) []int { return slices.Repeat([]int{n}, c.Size()) }
	told, expected := call.SrcCounts, call.DstCounts
	switch root := c.Rank() == call.root; call.kind {
	case Allgatherv:
		told, expected = each(call.srcLen), call.DstCounts
	case ReduceScatterv:
		told, expected = each(call.dstLen), call.SrcCounts
	case Gatherv:
		told, expected = each(unknown), each(unknown)
		if told[call.root] = call.srcLen; root {
			expected = call.DstCounts
		}
	case Scatterv:
		told, expected = each(unknown), each(unknown)
		if told[call.root] = call.dstLen; root {
			expected = call.SrcCounts
		}
	}
	// Both ends digest each block. If they agree, the digests cancel, and no rank has had to hear from all others.
	name, digest := call.kind.String(), uint64(0)
	for r := range told {
		digest ^= digestBlock(c.Rank(), r, told[r]) ^ digestBlock(r, c.Rank(), expected[r])
	}
	switch rest, err := combine(c, checking, exclusiveOr, digest); {
	case err != nil:
		return c.blame(name, err)
	case rest == 0:
		return nil
	}
	return c.findWrongCount(name, told, expected)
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
func (c *Comm) findWrongCount(name string, told, expected []int) error {
	heard, alg := make([]int, c.Size()), bruck.Alltoall
	if c.proc.hasDesks() { // a peer costs nothing there, and Bruck's scratch is several times the counts
		alg = scattered.Alltoall
	}
	if err := own(c, checking, Alltoall, alg, heard, told, 0); err != nil {
		return c.blame(name, err)
	}
	var finding error
	for r := range slices.Backward(heard) {
		if heard[r] != expected[r] {
			finding = fmt.Errorf("%s has %d for the block between them, %s has %d", c.mesh.Name(r), heard[r], c.mesh.Name(c.Rank()), expected[r])
		}
	}
	text, rank, err := c.firstComplaint(checking, complaint(finding))
	if err == nil && rank >= 0 {
		err = fmt.Errorf("%w on a count: %s", engine.ErrMismatch, text)
	}
	if err != nil {
		return c.blame(name, err)
	}
	return nil
}
