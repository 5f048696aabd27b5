package crosscheck

import (
	"fmt"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/call/agree"
	"github.com/tutti-hpc/tutti/internal/fault"
)

// Tickets counts the calls that a communicator has prepared, by what the ranks compare of them. Its zero value is ready.
type Tickets struct{ issued map[claim]*atomic.Int64 }

// Issue gives a prepared call its ticket.
func (t *Tickets) Issue(c *call.Call) {
	if t.issued == nil {
		t.issued = map[claim]*atomic.Int64{}
	}
	like := claimOf(c)
	if t.issued[like] == nil {
		t.issued[like] = new(atomic.Int64)
	}
	c.Ticket = &call.Ticket{Number: t.issued[like].Add(1), Issued: t.issued[like]}
}

// A stub is what the other ranks see of a ticket. It is zero for a call that was not prepared.
type stub struct{ Number, Issued int64 }

// compareTickets makes all ranks fail if they run different prepared calls. A plain call matches any
// prepared one. So do the calls of two ranks that have not prepared equally many, whose numbers mean nothing.
func compareTickets(r agree.Ranks, t *call.Ticket) error {
	var own stub
	if t != nil {
		own = stub{t.Number, t.Issued.Load()}
	}
	if holder, err := r.Lowest(t != nil); holder < 0 {
		return err
	}
	all, err := agree.Gather(r, own)
	if err != nil {
		return err
	}
	firsts := map[int64]int{}
	for rank, s := range all {
		first, seen := firsts[s.Issued]
		if !seen {
			firsts[s.Issued] = rank
		} else if all[first] != s {
			return fmt.Errorf("%w on the order of prepared calls: of %d with these arguments, %s runs number %d, %s runs number %d",
				fault.ErrMismatch, s.Issued, r.Name(first), all[first].Number, r.Name(rank), s.Number)
		}
	}
	return nil
}
