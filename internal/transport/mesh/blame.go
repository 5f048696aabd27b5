package mesh

import (
	"fmt"

	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
)

// Blame returns the error of a call on this rank. If err comes from [Mesh.At], the error has its step and its peer.
func (m *Mesh) Blame(op string, err error) error {
	e, heading := fault.Error{Op: op, Rank: m.Rank, Peer: fault.Nobody, Err: err}, op+" on "+m.Name(m.Rank)
	switch cause := err.(type) { //nolint:errorlint // a step or a peer further down belongs to another call
	case *stepError:
		e.Step, e.Peer, e.Err, heading = cause.Step, cause.Peer, cause.err, heading+": "+cause.text
	case *fault.Error:
		e.Peer = cause.Peer // of a collective that the call has made by itself
	}
	return fault.Headed(heading, e)
}

// Position is how far a rank has come in a plan.
type Position struct {
	Step, Steps int // counted from 1
	Peer        int // of the message that the rank is at, or [fault.Nobody]
	Sending     bool
}

type stepError struct {
	Position
	text string
	err  error
}

func (e *stepError) Error() string { return e.text + ": " + e.err.Error() }
func (e *stepError) Unwrap() error { return e.err }

// At adds to an error where in its plan a call has failed.
func (m *Mesh) At(at Position, err error) error {
	text := fmt.Sprintf("step %d of %d", at.Step, at.Steps)
	if at.Peer != fault.Nobody {
		text += ", " + m.transfer(at, "sending", "receiving")
	}
	return &stepError{at, text, err}
}

// Waiting describes a rank that waits for a message of a collective. place follows the collective's name.
func (m *Mesh) Waiting(op, place string, at Position) stall.Wait {
	return stall.Wait{
		Rank: int(m.Peers[m.Rank].World), Op: op, Circle: m.ID, Size: len(m.Peers),
		Text: fmt.Sprintf("%s waits to %s in %s%s, step %d of %d", m.Name(m.Rank), m.transfer(at, "send", "receive"), op, place, at.Step, at.Steps),
	}
}

func (m *Mesh) transfer(at Position, send, receive string) string {
	if at.Sending {
		return send + " to " + m.Name(at.Peer)
	}
	return receive + " from " + m.Name(at.Peer)
}
