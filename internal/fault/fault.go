// Package fault defines the error of a call, and the causes that a caller can tell apart.
package fault

import (
	"errors"
	"fmt"
)

// The causes. Package collective exports them, and says when each occurs.
var (
	ErrTimeout    = errors.New("timed out")
	ErrDeadlock   = errors.New("deadlock")
	ErrMismatch   = errors.New("the ranks disagree")
	ErrPeerFailed = errors.New("stopped by a failure elsewhere")
	ErrDead       = errors.New("the communicator is dead after an earlier failure")
	ErrBusy       = errors.New("another goroutine is in a collective on this communicator: give each goroutine its own, from Dup")
	ErrFreed      = errors.New("the communicator has been freed")
)

// Nobody is the rank or the peer of an [Error] that has none.
const Nobody = -1

// Error is the failure of one call on one rank.
type Error struct {
	Op   string // the call, such as "allreduce" or "recv"
	Rank int    // in the call's communicator; -1 if the call has not got that far
	Peer int    // the rank that the call was sending to or receiving from, or -1
	Step int    // of the algorithm, counted from 1; 0 if the call was not in one
	Err  error  // the cause

	heading string
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	if e.heading == "" {
		return fmt.Sprintf("%s: %v", e.Op, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.heading, e.Err)
}

// Headed returns e with the words that stand before its cause. They say more than the fields do, such as the rank in the job.
func Headed(heading string, e Error) *Error {
	e.heading = heading
	return &e
}

// Nowhere returns the error of a call that fails before it comes to a communicator.
func Nowhere(op string, err error) *Error {
	return &Error{Op: op, Rank: Nobody, Peer: Nobody, Err: err}
}

// ErrNilComm is the cause of such an error for a communicator that is nil, or was not made by Tutti.
var ErrNilComm = errors.New("the communicator is nil")
