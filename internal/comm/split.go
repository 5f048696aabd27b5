package comm

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/tutti-hpc/tutti/internal/call/agree"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
)

// Split makes a communicator of the ranks of each color, in the order of their
// keys and then of their ranks. A negative color gives nil. It waits as c does.
func (c *Comm) Split(name string, color, key int) (*Comm, error) {
	return c.SplitUnshared(name, color, key, "")
}

// SplitUnshared is [Comm.Split] for a communicator without shared memory, unless the reason for that is empty.
func (c *Comm) SplitUnshared(name string, color, key int, why string) (*Comm, error) {
	if err := c.EnterAll(name); err != nil {
		return nil, err
	}
	defer c.Exit()
	return c.split(name, color, key, why)
}

func (c *Comm) split(name string, color, key int, whyNot string) (sub *Comm, err error) {
	type wish struct {
		Color, Key int
		ID         uint64
		Line       uint32
		Refuses    bool
	}
	p, own := c.proc, wish{Color: color, Key: key, ID: rand.Uint64() | 1}
	b := Blueprint{Policy: c.policy, WhyNotShared: cmp.Or(p.NoShared, whyNot), ancestors: append(slices.Clip(c.mesh.Ancestors), c.mesh.ID)}
	b.Policy.Guest = nil // it may outlive the started work that makes it
	var refusal error
	if p.Hub != nil && color >= 0 {
		if b.Line, refusal = p.Hub.Open(); refusal == nil {
			own.Line = b.Line.Number()
			defer func() {
				if err != nil { // other ranks may have got the communicator
					b.Line.Fail(err.Error())
					_ = b.Line.Close()
				}
			}()
		}
		own.Refuses = refusal != nil
	}
	wishes, err := agree.Gather(c.Ranks(name), own)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(wishes, func(w wish) bool { return w.Refuses }) {
		return nil, c.Ranks(name).Consent(refusal)
	}
	var ranks []int // of c, in their new order
	for r, w := range wishes {
		if w.Color == color && color >= 0 {
			ranks = append(ranks, r)
		}
	}
	slices.SortFunc(ranks, func(a, b int) int { return cmp.Or(cmp.Compare(wishes[a].Key, wishes[b].Key), a-b) })
	b.Members, b.Lines = make([]int, len(ranks)), make([]uint32, len(ranks))
	for i, r := range ranks {
		b.ID, b.Members[i], b.Lines[i] = wishes[ranks[0]].ID, int(c.mesh.Peers[r].World), wishes[r].Line
	}
	if p.Local == nil && b.WhyNotShared == "" {
		local := slices.DeleteFunc(ranks, c.mesh.Remote)
		shape := p.shapeFor(len(local))
		if b.segment, b.WhyNotShared, err = c.MapSegment(name, local, shape.Bytes(), nil); err != nil {
			return nil, err
		}
		if b.segment != nil {
			b.board = shm.MappedBoard(b.segment.Mem, shape)
		}
	}
	if color < 0 {
		return nil, nil
	}
	return p.Adopt(p.New(b)), nil
}
