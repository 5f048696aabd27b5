package comm

import (
	"errors"
	"fmt"
	"math"

	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// shape checks the lengths, counts, root and overlap of a call, and returns what its plan depends on.
func (c *Comm) shape(call *Call) (s record.Call, err error) {
	kind := kinds[call.kind]
	s = record.Call{Collective: kind.collective, Rank: c.Rank(), Size: c.Size(), Root: call.root, Uneven: kind.uneven}
	s.Ordered = call.op != nil && call.op.ordered
	if c.layout.Nodes > 1 {
		s.Nodes = c.layout.Node
	}
	if call.root < 0 || call.root >= s.Size {
		return s, fmt.Errorf("root is %d, but the ranks are 0 to %d", call.root, s.Size-1)
	}
	dst, src := buffer{"dst", call.dstLen}, buffer{"src", call.srcLen}
	root := s.Rank == s.Root
	switch s.Count = src.n; call.kind {
	case Reduce:
		if root {
			err = dst.equals(src)
		}
	case Allreduce, Scan, Exscan:
		err = dst.equals(src)
	case Allgather, Gather:
		if root || call.kind == Allgather {
			err = dst.holdsOneEach(src, s.Size)
		}
	case ReduceScatter, Scatter:
		if s.Count = dst.n; root || call.kind == ReduceScatter {
			err = src.holdsOneEach(dst, s.Size)
		}
	case Alltoall:
		if s.Count = src.n / s.Size; src.n%s.Size != 0 {
			return s, fmt.Errorf("len(src) is %d, not a multiple of %d ranks", src.n, s.Size)
		}
		err = dst.equals(src)
	case Allgatherv, Gatherv:
		if root || call.kind == Allgatherv {
			s.OutCounts, err = call.DstCounts, dst.holdsCounts("counts", call.DstCounts, s, &src)
		}
	case ReduceScatterv, Scatterv:
		if s.Count = dst.n; root || call.kind == ReduceScatterv {
			s.InCounts, err = call.SrcCounts, src.holdsCounts("counts", call.SrcCounts, s, &dst)
		}
	case Alltoallv:
		s.OutCounts, s.InCounts = call.DstCounts, call.SrcCounts
		err = errors.Join(dst.holdsCounts("dstCounts", s.OutCounts, s, nil), src.holdsCounts("srcCounts", s.InCounts, s, nil))
		if err == nil && s.OutCounts[s.Rank] != s.InCounts[s.Rank] {
			err = fmt.Errorf("the rank sends itself %d elements by srcCounts, but %d by dstCounts", s.InCounts[s.Rank], s.OutCounts[s.Rank])
		}
	}
	// Away from the root, a rooted call uses one buffer only.
	if err != nil || call.shift == apart || call.kind == Broadcast || record.Rooted(s.Collective) && !root {
		return s, err
	}
	s.InPlace = true
	if in, out := s.Offsets(); call.shift != (in-out)*call.elemBytes {
		return s, overlapError(call.kind)
	}
	return s, nil
}

func overlapError(kind Kind) error {
	how := "pass the same slice as both"
	switch kind {
	case Allgather, Allgatherv, Gather, Gatherv:
		how = "src must be this rank's own block of dst"
	case ReduceScatter, ReduceScatterv, Scatter, Scatterv:
		how = "dst must be this rank's own block of src"
	}
	return errors.New("dst and src overlap in part; to work in place, " + how)
}

// A buffer is an argument's name and length.
type buffer struct {
	name string
	n    int
}

func (b buffer) equals(other buffer) error {
	if b.n != other.n {
		return fmt.Errorf("len(%s) is %d, but len(%s) is %d; the lengths must be equal", b.name, b.n, other.name, other.n)
	}
	return nil
}

func (b buffer) holdsOneEach(block buffer, ranks int) error {
	if b.n != ranks*block.n {
		return fmt.Errorf("len(%s) is %d, but %d ranks times len(%s) of %d is %d", b.name, b.n, ranks, block.name, block.n, ranks*block.n)
	}
	return nil
}

// holdsCounts checks that counts divides b among the ranks, and gives this rank a block as long as own, if there is one.
func (b buffer) holdsCounts(name string, counts []int, s record.Call, own *buffer) error {
	if len(counts) != s.Size {
		return fmt.Errorf("len(%s) is %d, but there are %d ranks", name, len(counts), s.Size)
	}
	total := 0
	for i, n := range counts {
		if n < 0 || n > math.MaxInt-total {
			return fmt.Errorf("%s[%d] is %d, which is no length", name, i, n)
		}
		total += n
	}
	if total != b.n {
		return fmt.Errorf("len(%s) is %d, but %s adds up to %d", b.name, b.n, name, total)
	}
	if own != nil && own.n != counts[s.Rank] {
		return fmt.Errorf("len(%s) is %d, but %s[%d] is %d", own.name, own.n, name, s.Rank, counts[s.Rank])
	}
	return nil
}

// commonLength returns the elements of a valid call's longer buffer, or Unlimited if not all ranks know that.
func commonLength(call *Call, s record.Call) int {
	switch call.kind {
	case Alltoallv, Gatherv, Scatterv:
		return tuning.Unlimited
	case Allgatherv, ReduceScatterv:
		return max(call.dstLen, call.srcLen)
	case Allgather, Gather, ReduceScatter, Scatter, Alltoall:
		return s.Count * s.Size
	}
	return s.Count
}

// commonCounts returns the counts that all ranks must have alike.
func commonCounts(call *Call) []int {
	switch call.kind {
	case Allgatherv:
		return call.DstCounts
	case ReduceScatterv:
		return call.SrcCounts
	}
	return nil
}
