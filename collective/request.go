package collective

import (
	"errors"

	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/mail"
)

// Request is work that has been started. If it could not start, it is over at
// once, with that error. A nil Request is over, with no error.
type Request struct {
	messages [2]mail.Transfer
	task     *comm.Task
	err      error
}

// Wait returns when the work is over, with its error. It takes [WithContext].
func (r *Request) Wait(options ...CallOption) error {
	switch {
	case r == nil:
		return nil
	case r.err != nil:
		return r.err
	case r.task != nil:
		return r.task.Wait(contextOf(options))
	}
	for _, m := range r.messages {
		if m != nil {
			if err := m.Wait(contextOf(options)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Test reports, without waiting, whether the work is over, and if so with what error.
func (r *Request) Test() (over bool, err error) {
	switch {
	case r == nil:
		return true, nil
	case r.err != nil:
		return true, r.err
	case r.task != nil:
		return r.task.Test()
	}
	for _, m := range r.messages {
		if m != nil {
			if over, err := m.Test(); !over || err != nil {
				return over, err
			}
		}
	}
	return true, nil
}

// Envelope describes the message that an [Irecv] or [Isendrecv] has received. Until then it is zero.
func (r *Request) Envelope() Envelope {
	if r == nil || r.messages[1] == nil {
		return Envelope{}
	}
	return envelopeOf(r.messages[1].Received())
}

// WaitAll waits for every request, and returns the first error.
func WaitAll(requests ...*Request) (first error) {
	for _, r := range requests {
		if err := r.Wait(); first == nil {
			first = err
		}
	}
	return first
}

var errNilFunction = errors.New("the function is nil")

// Start runs f on a goroutine, so that its collectives advance while the caller
// computes. f gets a communicator of the same ranks that is kept for started
// work, and must use that one; c stays free for other calls.
//
// All ranks must start the same work in the same order, in which it then runs.
// If f fails, so does all work that is started on c later.
// The first Start on a communicator waits for all ranks to call it, and raises
// GOMAXPROCS to 2 in a rank under MPI that has 1.
func (c *Comm) Start(f func(c *Comm) error) *Request {
	if f == nil {
		return &Request{err: fault.Nowhere("start", errNilFunction)}
	}
	task, err := c.inner().Start(func(c *comm.Comm) error { return f((*Comm)(c)) })
	return &Request{task: task, err: err}
}

// Prepared is a persistent handle for collectives that are repeated on the same slices.
type Prepared comm.Prepared

// Prepare calls f once, with a communicator on which collectives are checked and
// planned but not run. The handle then runs them, in order, on whatever their
// slices hold at that time, the counts of a "v" form included; so f must not change
// counts that it has passed. All ranks must prepare their handles in the same order.
func (c *Comm) Prepare(f func(c *Comm) error) (*Prepared, error) {
	if f == nil {
		return nil, fault.Nowhere("prepare", errNilFunction)
	}
	p, err := c.inner().Prepare(func(c *comm.Comm) error { return f((*Comm)(c)) })
	return (*Prepared)(p), err
}

// Run runs the collectives, and allocates nothing. It takes [WithContext].
func (p *Prepared) Run(options ...CallOption) error {
	return (*comm.Prepared)(p).Run(contextOf(options))
}

// Start runs the collectives as [Comm.Start] does.
func (p *Prepared) Start() *Request {
	task, err := (*comm.Prepared)(p).Start()
	return &Request{task: task, err: err}
}
