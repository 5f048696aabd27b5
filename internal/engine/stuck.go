package engine

import (
	"fmt"
	"time"

	"github.com/tutti-hpc/tutti/internal/network"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
)

// A position is the transfer that a run is waiting for, or has failed in.
type position struct {
	peer    int
	step    int32
	sending bool
	// awaiting, in a wait for MPI, stands for the rest, which takes some work to find out.
	awaiting *instruction
}

// idle is one turn of a wait for a ring.
func (x *Executor) idle() error {
	if x.Tape != nil && x.traceIdle() || x.Tape == nil && x.sending() && x.pump() {
		x.waiter.Reset()
		return nil
	}
	if x.posted != nil {
		if _, moved, err := x.poll(network.All, 1); moved || err != nil {
			x.waiter.Reset()
			return err
		}
	}
	return x.waiter.Idle()
}

// Check implements [stall.Subject].
func (x *Executor) Check(waited time.Duration) error {
	if err := x.mesh.Check(); err != nil {
		return err
	}
	if !x.mesh.Suspicious(waited) {
		x.vigil = mesh.Vigil{}
		return nil
	}
	if time.Since(x.probed) < min(waited/4, 50*time.Millisecond) {
		return nil
	}
	x.probed = time.Now()
	if x.posted != nil {
		if err := x.posted.batch.Audit(); err != nil {
			return x.batchError(err)
		}
	}
	at := x.where()
	if x.desk != nil {
		if err := x.checkDesk(at); err != nil {
			return err
		}
	}
	if !x.mesh.InProcess && x.contradicted(at) { // among goroutines the watch has more to say
		return fmt.Errorf("%w: a rank is stuck in a call with another collective, count, type, operator, root or algorithm (%s)", ErrMismatch, checkAdvice)
	}
	return x.vigil.Check(x.mesh, at.peer, at.awaiting != nil, waited)
}

// contradicted says which call this rank is stuck in, and reports whether another has said that it was stuck in a different one.
// Where all ranks send, or all receive, no message ever shows that.
func (x *Executor) contradicted(at position) bool {
	m := x.mesh
	if m.Board != nil {
		m.Board.Stuck(m.Seat(m.Rank)).Store(x.Call.Signature)
	}
	if at.awaiting != nil {
		m.Reach(at.peer).Declare(x.Call.Signature)
	} else if x.Call.contradicts(m.Board.Stuck(m.Seat(at.peer)).Load()) {
		return true
	}
	return m.Line.Declared(x.Call.contradicts)
}

// Describe implements [stall.Subject].
func (x *Executor) Describe() stall.Wait {
	m, at := x.mesh, x.where()
	return stall.Wait{
		Rank: int(m.Peers[m.Rank].World), Circle: m.ID, Size: len(m.Peers),
		Text: fmt.Sprintf("%s waits to %s in %s, step %d of %d",
			m.Name(m.Rank), x.transferText(at, "send", "receive"), *x.Call.Name, at.step+1, x.program.steps),
	}
}

func (x *Executor) transferText(at position, send, receive string) string {
	if at.sending {
		return send + " to " + x.mesh.Name(at.peer)
	}
	return receive + " from " + x.mesh.Name(at.peer)
}

func (x *Executor) blame(err error) error {
	return fmt.Errorf("%s on %s: %w", *x.Call.Name, x.mesh.Name(x.mesh.Rank), err)
}

func (x *Executor) fail(err error) error {
	at := x.where()
	return x.Abandon(x.blame(fmt.Errorf("step %d of %d, %s: %w", at.step+1, x.program.steps, x.transferText(at, "sending", "receiving"), err)))
}

// Abandon kills the communicator in the middle of a run, and returns err once the call's buffers are the caller's again.
func (x *Executor) Abandon(err error) error {
	x.resume()
	x.mesh.Kill(err)
	x.withdraw()
	// Its own claims end first, since the lenders may be failing too.
	for _, l := range x.links {
		l.in.SetBorrowing(false)
	}
	for _, p := range x.pushes {
		x.mesh.Revoke(&p.link.out)
		p.Rest = nil
	}
	if x.posted != nil {
		x.posted.batch.Abandon(x.scratch.Mem)
		x.scratch, x.program = mesh.Scratch{}, nil
	}
	x.pushes, x.posted, x.stuck = nil, nil, position{}
	x.buffers[form.In], x.buffers[form.Out] = nil, nil
	return x.mesh.Fail(err)
}
