package comm

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/tutti-hpc/tutti/internal/transport/shm"
)

// Split makes a communicator of the ranks of each color, in the order of their
// keys and then of their ranks. A negative color gives nil.
func (c *Comm) Split(name string, color, key int) (*Comm, error) {
	if err := c.enter(name); err != nil {
		return nil, err
	}
	defer c.exit()
	if err := c.compareName(name); err != nil {
		return nil, err
	}
	return c.split(name, color, key, c.proc.noShared)
}

// split gives the new communicator shared memory unless there is a reason why not.
func (c *Comm) split(name string, color, key int, whyNot string) (sub *Comm, err error) {
	type wish struct {
		Color, Key int
		ID         uint64
		Line       uint32
		Refuses    bool
	}
	p, own := c.proc, wish{Color: color, Key: key, ID: rand.Uint64() | 1}
	b := blueprint{ancestors: append(slices.Clip(c.mesh.Ancestors), c.mesh.ID), whyNot: whyNot}
	var refusal error
	if p.hub != nil && color >= 0 {
		if b.line, refusal = p.hub.Open(); refusal == nil {
			own.Line = b.line.Number()
			defer func() {
				if err != nil { // other ranks may have got the communicator
					b.line.Fail(err.Error())
					_ = b.line.Close()
				}
			}()
		}
		own.Refuses = refusal != nil
	}
	wishes, err := gather(c, name, own)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(wishes, func(w wish) bool { return w.Refuses }) {
		return nil, c.agree(name, refusal)
	}
	var ranks []int // of c, in their new order
	for r, w := range wishes {
		if w.Color == color && color >= 0 {
			ranks = append(ranks, r)
		}
	}
	slices.SortFunc(ranks, func(a, b int) int { return cmp.Or(cmp.Compare(wishes[a].Key, wishes[b].Key), a-b) })
	b.members, b.lines = make([]int, len(ranks)), make([]uint32, len(ranks))
	for i, r := range ranks {
		b.id, b.members[i], b.lines[i] = wishes[ranks[0]].ID, int(c.mesh.Peers[r].World), wishes[r].Line
	}
	if p.job == nil && b.whyNot == "" {
		local := slices.DeleteFunc(ranks, c.mesh.Remote)
		shape := p.shapeFor(len(local))
		if b.segment, b.whyNot, err = c.mapSegment(name, local, shape.Bytes(), nil); err != nil {
			return nil, err
		}
		if b.segment != nil {
			b.board = shm.MappedBoard(b.segment.Mem, shape)
		}
	}
	if color < 0 {
		return nil, nil
	}
	return p.adopt(p.newComm(b)), nil
}

// mapSegment has the ranks in each group of neighbours map a segment that the
// first of them creates. A group of one gets none. If any rank of c fails, all go without, and learn why.
// Each rank that has mapped it calls also, unless that is nil.
func (c *Comm) mapSegment(name string, group []int, bytes int, also func(*shm.Segment) error) (_ *shm.Segment, whyNot string, _ error) {
	for method := range shm.Methods {
		var (
			segment *shm.Segment
			ticket  shm.Ticket
			failure error
		)
		if len(group) > 1 && group[0] == c.Rank() {
			if segment, failure = shm.Create(method, bytes); failure == nil {
				ticket = segment.Ticket
			}
		}
		tickets, err := gather(c, name, ticket)
		if err == nil && len(group) > 1 && group[0] != c.Rank() && tickets[group[0]].ID != 0 {
			segment, failure = shm.Open(tickets[group[0]])
		}
		if segment != nil && also != nil {
			failure = also(segment)
		}
		if deny := c.proc.limits.DenyShared; deny != nil && deny(c.proc.rank) {
			failure = errors.New("mapping is denied")
		}
		if err == nil {
			whyNot, _, err = c.firstComplaint(name, complaint(failure))
		}
		if segment != nil {
			segment.Withdraw()
		}
		if err == nil && whyNot == "" {
			return segment, "", nil
		}
		if segment != nil {
			err = errors.Join(err, shm.Unmap(segment.Mem))
		}
		if err != nil {
			return nil, "", err
		}
	}
	return nil, whyNot, nil
}
