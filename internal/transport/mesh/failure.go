package mesh

import (
	"errors"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/fault"
)

// An echo is the error of a rank that only suffers from another's, with the text of the first failure.
type echo string

func (e echo) Error() string { return fault.ErrPeerFailed.Error() + ": " + string(e) }
func (e echo) Unwrap() error { return fault.ErrPeerFailed }

// Fail kills the communicator, tells the other ranks, and returns err.
// By then the network has let go of the memory of all calls but one that is in the middle of a step.
func (m *Mesh) Fail(err error) error {
	if m.Kill(err); m.Net != nil {
		m.Net.Reclaim()
	}
	return err
}

// Kill is the part of [Mesh.Fail] that does not wait.
func (m *Mesh) Kill(err error) {
	m.failure.CompareAndSwap(nil, &err)
	m.mourned.Do(func() {
		reason := m.Cause().Error()
		if first, ok := errors.AsType[echo](m.Cause()); ok { // so that the text does not grow from rank to rank
			reason = string(first)
		}
		if m.Board != nil {
			m.Board.Fail(reason)
		}
		if m.Net != nil {
			m.Net.Fail(reason)
		}
	})
}

// Failed reports whether this rank knows the communicator to be dead.
func (m *Mesh) Failed() bool { return m.failure.Load() != nil }

// Cause returns the error that killed the communicator, which must have [Mesh.Failed].
func (m *Mesh) Cause() error { return *m.failure.Load() }

// Dead returns the error for a call on a communicator that has failed on this rank, or nil.
func (m *Mesh) Dead() error {
	if err := m.failure.Load(); err != nil {
		return fmt.Errorf("%w: %w", fault.ErrDead, *err)
	}
	return nil
}

// Check returns an error if this or another rank has failed.
func (m *Mesh) Check() error {
	if err := m.Dead(); err != nil {
		return err
	}
	if err := m.Stopped.Load(); err != nil {
		return echo((*err).Error())
	}
	if m.Board != nil {
		if reason, failed := m.Board.Failure(); failed {
			return echo(reason)
		}
	}
	if m.Net != nil {
		if reason, failed := m.Net.Trouble(); failed {
			return echo(reason)
		}
	}
	return nil
}
