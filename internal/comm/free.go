package comm

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/engine"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
)

// wrapUp ends the use of c, or says why it cannot be freed.
func (c *Comm) wrapUp() error {
	if c.isWorld {
		return errors.New("this communicator belongs to Run, which frees it")
	}
	if err := c.background.settle(); err != nil {
		return err
	}
	if c.proc.regions.Owned(c.mesh.ID) && !c.mesh.Failed() {
		return errors.New("slices from Alloc on it are still in use: Release them first")
	}
	return c.box.Close()
}

// Free releases the communicator. It waits for no other rank, unless it ends the trace of an attached job.
func (c *Comm) Free() error {
	const name = "free"
	if c == nil || !atomic.CompareAndSwapUint64(&c.state, idle, busy) {
		return c.refusal(name)
	}
	if err := c.wrapUp(); err != nil {
		c.exit()
		return c.blame(name, err)
	}
	atomic.StoreUint64(&c.state, freed)
	c.proc.disown(c)
	errs := []error{c.leave(), c.untaken(), c.background.free()}
	if c.mesh.Line != nil {
		if from, found := c.mesh.Line.Stray(); found {
			errs = append(errs, untakenFrom(from, c.proc.rank))
		}
	}
	c.proc.disownRegions(append(slices.Clip(c.mesh.Ancestors), c.mesh.ID))
	c.exec.Close()
	c.cache = cache{}
	if k := c.collector; k != nil {
		if !c.mesh.Failed() {
			broken, unsaved := k.save()
			errs = append(errs, broken, unsaved)
		}
		errs = append(errs, k.control.Free())
	}
	if c.segment != nil {
		errs = append(errs, shm.Unmap(c.segment.Mem))
	}
	if c.vendor != nil {
		errs = append(errs, c.vendor.Free())
	}
	if err := errors.Join(errs...); err != nil {
		return c.blame(name, err)
	}
	return nil
}

// leave tells the other ranks that this one will make no more calls on c.
func (c *Comm) leave() error {
	m := c.mesh
	if err := m.Check(); err != nil {
		_ = m.Fail(err) // that excuses what the failure has left behind
	}
	if m.Board != nil {
		m.Board.Leave(m.Seat(m.Rank))
	}
	if m.Line == nil {
		return nil
	}
	return m.Line.Close()
}

// untaken returns an error if a collective's message lies in a ring of a communicator that this rank has left, and no failure explains it.
func (c *Comm) untaken() error {
	if from, to, found := c.exec.Untaken(); found && c.mesh.Check() == nil {
		return engine.Untaken(c.mesh.Name(from), c.mesh.Name(to))
	}
	return nil
}

// untakenFrom is that error for a message through MPI, of which only the ranks in the job are known.
func untakenFrom(from, to int) error {
	return engine.Untaken(fmt.Sprintf("rank %d of the job", from), fmt.Sprintf("rank %d", to))
}
