// Package comm is the state of a communicator on one rank, and the untyped form
// of every call on it. Package collective is its public face.
package comm

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/engine"
	"github.com/tutti-hpc/tutti/internal/mail"
	"github.com/tutti-hpc/tutti/internal/trace"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// Comm is one rank's end of a communicator.
type Comm struct {
	state   uint64 // whoever changes it from idle to busy owns all but mesh, box and background
	mesh    *mesh.Mesh
	proc    *process
	serial  uint64     // counts the calls, which all ranks make in the same order
	last    *entry     // of the user's latest collective
	streak  int64      // how often in a row that has run
	counted Counters   // before the streak
	log     *trace.Log // nil unless the job is traced
	careful bool       // no call may take the short way
	cache   cache
	exec    engine.Executor

	box        *mail.Box
	layout     Layout
	segment    *shm.Segment // under the board, if that is mapped
	vendor     *mpi.Comm    // nil until it is asked for
	background background
	recording  *Prepared // set in the stand-in that Prepare hands out
	isWorld    bool
	tape       trace.Tape
	collector  *collector // of the trace, where Attach returned this communicator
}

// The states of a communicator.
const (
	unmade = iota
	idle
	busy
	freed
	preparing
	standIn
)

// Layout says where the ranks of a communicator are. It is the same on all of them.
type Layout struct {
	Node      []int // of each rank, numbered from 0 in order of appearance
	Nodes     int
	Crowded   bool // some machine has more ranks than cores
	InProcess bool // the ranks are goroutines
	// Shared says that the ranks of a node talk through shared memory. Otherwise WhyNotShared is the reason.
	Shared       bool
	WhyNotShared string
}

// Job returns the key under which a tuning table lists the layout.
func (l Layout) Job() tuning.Job {
	job := tuning.Job{Setting: tuning.Unshared, Load: tuning.Roomy, Ranks: len(l.Node)}
	switch {
	case l.Nodes > 1 && l.Nodes == job.Ranks:
		job.Setting = tuning.Network
	case l.Nodes > 1:
		job.Setting = tuning.Nodes
	case l.InProcess:
		job.Setting = tuning.InProcess
	case l.Shared:
		job.Setting = tuning.Shared
	}
	if l.Crowded {
		job.Load = tuning.Crowded
	}
	return job
}

// Rank returns this rank's number.
func (c *Comm) Rank() int { return c.mesh.Rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return len(c.mesh.Peers) }

// Layout says where the ranks are. The caller must not change it.
func (c *Comm) Layout() Layout { return c.layout }

// Last says what the latest collective really ran, with the defaults filled in.
func (c *Comm) Last() tuning.Choice {
	if c.last == nil {
		return tuning.Choice{}
	}
	return c.last.choice
}

// Counters count a rank's work on a communicator.
type Counters struct {
	Calls int64 // collectives
	engine.Traffic
}

// Counters returns the totals so far. No collective may be running on c meanwhile, except started ones.
func (c *Comm) Counters() Counters {
	total, started := c.total(), c.background.counters()
	total.Calls += started.Calls
	total.Add(started.Traffic, 1)
	total.Add(c.box.Traffic(), 1)
	return total
}

// total counts the collectives that were called on c itself.
func (c *Comm) total() Counters {
	total := c.counted
	if c.last != nil {
		total.Calls += c.streak
		total.Add(c.last.traffic, c.streak)
	}
	return total
}

// Vendor returns the MPI communicator of the same ranks, for calling the library's
// own collectives. All ranks must call it, with no other goroutine in Tutti.
// It is nil for ranks that are goroutines.
func (c *Comm) Vendor() (*mpi.Comm, error) {
	if err := c.enter("vendor"); err != nil {
		return nil, err
	}
	defer c.exit()
	if c.layout.InProcess {
		return nil, nil
	}
	if c.vendor != nil {
		return c.vendor, nil
	}
	members := make([]int, c.Size())
	for i, peer := range c.mesh.Peers {
		members[i] = int(peer.World)
	}
	// MPI lets nothing else of this rank advance meanwhile, so the ranks meet first.
	err := c.barrier("vendor")
	if err == nil {
		c.vendor, err = c.proc.hub.Subset(members)
	}
	return c.vendor, err
}

var (
	errNil = errors.New("the communicator is nil")
	// ErrBusy is the error of a collective on a communicator that is in another.
	ErrBusy    = errors.New("another goroutine is in a collective on this communicator: give each goroutine its own, from Dup")
	errStandIn = errors.New("only collectives can be part of a prepared call")
)

// enter takes the communicator for a call other than [Comm.Do].
func (c *Comm) enter(name string) error {
	if c == nil || !atomic.CompareAndSwapUint64(&c.state, idle, busy) {
		return c.refusal(name)
	}
	if err := c.mesh.Dead(); err != nil {
		c.exit()
		return c.blame(name, err)
	}
	return nil
}

func (c *Comm) exit() { shm.Publish(&c.state, idle) }

func (c *Comm) refusal(name string) error {
	if c == nil || c.mesh == nil {
		return fmt.Errorf("%s: %w", name, errNil)
	}
	switch atomic.LoadUint64(&c.state) {
	case freed:
		return c.blame(name, mail.ErrClosed)
	case preparing:
		return c.blame(name, errors.New("inside Prepare, use the communicator that its function gets"))
	case standIn:
		c.box.Refuse(name, nil)
		return c.blame(name, errStandIn)
	}
	return c.blame(name, ErrBusy)
}

func (c *Comm) blame(name string, err error) error {
	return fmt.Errorf("%s on %s: %w", name, c.mesh.Name(c.Rank()), err)
}
