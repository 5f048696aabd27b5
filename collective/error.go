package collective

import "github.com/tutti-hpc/tutti/internal/fault"

// Error is the error of a call that has failed on this rank. [errors.As] finds it. Its fields are:
//
//	Op   string // the call, such as "allreduce" or "recv"
//	Rank int    // in the call's communicator; -1 if the call has not got that far
//	Peer int    // the rank that the call was sending to or receiving from, or -1
//	Step int    // of the algorithm, counted from 1; 0 if the call was not in one
//	Err  error  // the cause
type Error = fault.Error

// The causes that [errors.Is] can find in the error of a call.
var (
	// ErrTimeout says that a call was stuck for longer than [Timeout] allows.
	ErrTimeout = fault.ErrTimeout
	// ErrDeadlock says that a call waited for what provably can never come, such as a message from a rank that has returned.
	ErrDeadlock = fault.ErrDeadlock
	// ErrMismatch says that the ranks disagree on the arguments of a call.
	ErrMismatch = fault.ErrMismatch
	// ErrPeerFailed says that another rank has failed. The error's text ends with that rank's.
	ErrPeerFailed = fault.ErrPeerFailed
	// ErrDead says that an earlier failure on this rank has killed the communicator. The cause of that failure matches too.
	ErrDead = fault.ErrDead
	// ErrBusy says that another goroutine is in a collective on the communicator, which lives on.
	ErrBusy = fault.ErrBusy
	// ErrFreed says that the communicator has been freed, or that the function which [Run] gave it to has returned.
	ErrFreed = fault.ErrFreed
)
