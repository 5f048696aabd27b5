package comm

import (
	"context"
	"errors"
	"sync/atomic"
)

// Prepared is a sequence of collectives that have been checked and compiled, with their buffers and counts.
type Prepared struct {
	comm   *Comm
	calls  []Call
	held   []*entry // safe from the cache's evictions
	claims []claim  // under TUTTI_CHECK
	sealed bool
}

// Prepare hands f a stand-in for c, on which collectives are noted and not run.
func (c *Comm) Prepare(f func(*Comm) error) (*Prepared, error) {
	const name = "prepare"
	if err := c.enter(name); err != nil {
		return nil, err
	}
	defer c.exit()
	atomic.StoreUint64(&c.state, preparing)
	p := &Prepared{comm: c}
	err := f(&Comm{state: standIn, mesh: c.mesh, proc: c.proc, layout: c.layout, box: c.box, recording: p})
	if p.sealed = true; err != nil {
		return nil, err
	}
	for i := range p.calls {
		if call := &p.calls[i]; !p.held[i].fits(call) {
			return nil, c.blame(call.kind.String(), errCountsReused)
		}
	}
	for i, cl := range p.claims {
		p.calls[i].ticket = c.cache.issueTicket(cl)
	}
	return p, nil
}

var errCountsReused = errors.New("its counts have changed inside Prepare, and a handle runs on what they hold later: give each call a slice of its own")

func (p *Prepared) add(call *Call) error {
	if p.sealed {
		return p.comm.blame(call.kind.String(), errors.New("the communicator that Prepare hands out is of use only inside its function"))
	}
	kept := *call
	p.comm.locate(&kept)
	e, err := p.comm.lookup(&kept)
	if err != nil {
		return err
	}
	p.calls, p.held = append(p.calls, kept), append(p.held, e)
	if p.comm.proc.check {
		p.claims = append(p.claims, claimOf(call))
	}
	return nil
}

var errNilHandle = errors.New("the prepared handle is nil")

// Run makes the calls. ctx may be nil.
func (p *Prepared) Run(ctx context.Context) error {
	if p == nil {
		return errNilHandle
	}
	for i := range p.calls {
		call := p.calls[i]
		if ctx != nil {
			call.ctx = ctx
		}
		if err := p.comm.enter(call.kind.String()); err != nil {
			return err
		}
		if err := p.comm.doCarefully(&call, &p.held[i]); err != nil {
			return err
		}
	}
	return nil
}

// Start makes the calls in the background.
func (p *Prepared) Start() (*Task, error) {
	if p == nil {
		return nil, errNilHandle
	}
	return p.comm.Start(func(shadow *Comm) error {
		for _, call := range p.calls {
			call.memory = 0
			if err := shadow.Do(&call); err != nil {
				return err
			}
		}
		return nil
	})
}
