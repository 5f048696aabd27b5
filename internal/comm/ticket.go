package comm

import (
	"fmt"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/engine"
)

// A ticket tells apart, under TUTTI_CHECK, prepared calls that differ only in their slices.
// It numbers a call among those like it, which all ranks prepare in the same order.
type ticket struct {
	number int64
	issued *atomic.Int64 // started work reads it while more is being prepared
}

func (k *cache) issueTicket(like claim) *ticket {
	if k.tickets == nil {
		k.tickets = map[uint64]*atomic.Int64{}
	}
	key := hashOf(fmt.Sprint(like))
	if k.tickets[key] == nil {
		k.tickets[key] = new(atomic.Int64)
	}
	return &ticket{k.tickets[key].Add(1), k.tickets[key]}
}

// A stub is what the other ranks see of a ticket. It is zero for a call that was not prepared.
type stub struct{ Number, Issued int64 }

// compareTickets makes all ranks fail if they run different prepared calls. A plain call matches any
// prepared one. So do the calls of two ranks that have not prepared equally many, whose numbers mean nothing.
func (c *Comm) compareTickets(call *Call) error {
	var own stub
	if t := call.ticket; t != nil {
		own = stub{t.number, t.issued.Load()}
	}
	var all []stub
	holder, err := c.lowestRank(checking, call.ticket != nil)
	if holder >= 0 {
		all, err = gather(c, checking, own)
	}
	if err != nil {
		return c.blame(call.kind.String(), err)
	}
	firsts := map[int64]int{}
	for r, s := range all {
		first, seen := firsts[s.Issued]
		if !seen {
			firsts[s.Issued] = r
		} else if all[first] != s {
			return c.blame(call.kind.String(), fmt.Errorf("%w on the order of prepared calls: of %d with these arguments, %s runs number %d, %s runs number %d",
				engine.ErrMismatch, s.Issued, c.mesh.Name(first), all[first].Number, c.mesh.Name(r), s.Number))
		}
	}
	return nil
}
