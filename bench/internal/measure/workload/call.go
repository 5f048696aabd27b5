package workload

import (
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

// Call is one call of a collective, as all of its ranks see it.
type Call struct {
	Collective
	Element
	Ranks, Root int
	// Count is the elements of one block (their mean in a "v" form), or of the whole vector.
	Count   int
	InPlace bool
	// Changing says that the call stands for a [Call.Cycle] of "v" calls with other counts each.
	Changing bool
	// turn numbers the calls of a cycle, from 1.
	turn int
}

// BlockBytes returns the bytes of Count elements.
func (c Call) BlockBytes() int64 { return int64(c.Count) * int64(c.Width()) }

// Bytes returns the size of the call as nccl-tests means it: that of the longest buffer.
func (c Call) Bytes() int64 {
	if c.HasBlocks() {
		return c.BlockBytes() * int64(c.Ranks)
	}
	return c.BlockBytes()
}

// Counts returns the lengths of the blocks in rank's buffers. In a "v" form
// they are by turns half as long again as Count and half as long, and add up to
// what equal blocks would. In alltoallv two ranks send each other equally much,
// as they must to work in place.
func (c Call) Counts(rank int) []int {
	counts := make([]int, c.Ranks)
	for i := range counts {
		counts[i] = c.blockLen(rank, i)
	}
	return counts
}

func (c Call) blockLen(rank, block int) int {
	if c.Kind == plan.Alltoall {
		block = (rank + block) % c.Ranks
	}
	if c.turn > 0 {
		return c.Count + c.shift(block) - c.shift((block+1)%c.Ranks)
	}
	switch half := (c.Count + 1) / 2; {
	case !c.Uneven, block%2 == 0 && block == c.Ranks-1:
		return c.Count
	case block%2 == 0:
		return c.Count + half
	default:
		return c.Count - half
	}
}

func (c Call) blockStart(rank, block int) int {
	if !c.Uneven {
		return block * c.Count
	}
	start := 0
	for i := range block {
		start += c.blockLen(rank, i)
	}
	return start
}

// Neighbours returns the peers of rank in a Sendrecv.
func (c Call) Neighbours(rank int) (from, to int) {
	return (rank + c.Ranks - 1) % c.Ranks, (rank + 1) % c.Ranks
}

// Span is a run of elements in a buffer.
type Span struct{ Start, Len int }

// End returns the index after the span's last element.
func (s Span) End() int { return s.Start + s.Len }

// OneBuffer reports whether input and output lie in the same buffer.
func (c Call) OneBuffer() bool { return c.InPlace || c.Kind == plan.Broadcast }

// Spans returns where rank's output and input lie in their buffers.
func (c Call) Spans(rank int) (out, in Span) {
	vector := Span{Len: c.Count}
	if !c.HasBlocks() {
		switch {
		case c.Kind == plan.Broadcast && rank != c.Root:
			return vector, Span{}
		case c.Kind == plan.Reduction && rank != c.Root:
			return Span{}, vector
		}
		return vector, vector
	}
	all, own := Span{Len: c.Ranks * c.Count}, Span{Len: c.blockLen(rank, rank)}
	if c.Rooted() && rank != c.Root {
		all = Span{}
	} else if c.InPlace {
		own.Start = c.blockStart(rank, rank)
	}
	if c.Changing {
		own = Span{Len: min(2, c.Ranks) * c.Count} // room for that of any call in the cycle
	}
	switch c.Kind {
	case plan.Allgather, plan.Gather:
		return all, own
	case plan.ReduceScatter, plan.Scatter:
		return own, all
	default:
		return all, all
	}
}

// A Piece is a run of the output that comes from one place in the inputs: the
// elements from Offset on of the ranks First to Last, combined if they are several.
type Piece struct {
	Span
	First, Last int
	Offset      int
}

// Pieces returns what the call must leave in rank's output. Rank 0 of an exscan has none.
func (c Call) Pieces(rank int) []Piece {
	out, _ := c.Spans(rank)
	whole := Piece{Span: Span{Len: out.Len}, Last: c.Ranks - 1}
	switch c.Kind {
	case plan.Alltoall, plan.Allgather, plan.Gather:
		return c.blockPieces(rank, out.Len)
	case plan.ReduceScatter:
		whole.Offset = c.blockStart(rank, rank)
	case plan.Scatter:
		whole.First, whole.Last, whole.Offset = c.Root, c.Root, c.blockStart(rank, rank)
	case plan.Broadcast:
		whole.First, whole.Last = c.Root, c.Root
	case plan.Scan:
		whole.Last = rank
	case plan.Exscan:
		whole.Last = rank - 1
	case Sendrecv:
		whole.First, _ = c.Neighbours(rank)
		whole.Last = whole.First
	}
	if whole.Len == 0 || whole.Last < 0 {
		return nil
	}
	return []Piece{whole}
}

func (c Call) blockPieces(rank, total int) []Piece {
	var pieces []Piece
	for from, start := 0, 0; start < total; from++ {
		piece := Piece{Span: Span{start, c.blockLen(rank, from)}, First: from, Last: from}
		if c.Kind == plan.Alltoall {
			piece.Offset = c.blockStart(from, rank)
		}
		pieces = append(pieces, piece)
		start = piece.End()
	}
	return pieces
}

// KeepsInput reports whether rank's input must be the same after the call.
func (c Call) KeepsInput(rank int) bool {
	return !c.InPlace || !c.Reduces() && c.Kind != plan.Alltoall || c.Kind == plan.Reduction && rank != c.Root
}

// Shape returns rank's side of the call as the recorder of plans takes it.
func (c Call) Shape(rank int) record.Call {
	shape := record.Call{Collective: c.Kind, Rank: rank, Size: c.Ranks, Root: c.Root, Count: c.Count, Uneven: c.Uneven, InPlace: c.InPlace}
	if c.Uneven {
		counts := c.Counts(rank)
		shape.Count, shape.OutCounts, shape.InCounts = counts[rank], counts, counts
	}
	return shape
}
