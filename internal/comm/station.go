package comm

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/host"
	"github.com/tutti-hpc/tutti/internal/network"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
)

// A station is all that a rank has under way. Under MPI a process has one, however often it attaches.
type station struct {
	hub     *network.Hub  // nil among goroutines
	meeting *network.Line // on which the ranks tell each other their first lines
	met     uint64        // the calls that have been made on it
	regions shm.Regions

	mu    sync.Mutex
	comms atomic.Pointer[[]*Comm] // the live ones; what a reader has seen never changes

	// attached says that the program makes MPI calls of its own, in which it may block.
	attached  bool
	escorting atomic.Bool
}

func (s *station) live() []*Comm {
	if list := s.comms.Load(); list != nil {
		return *list
	}
	return nil
}

// adopt makes c one of the communicators that the rank serves while it waits, and leaves when it returns.
func (s *station) adopt(c *Comm) *Comm {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := append(s.live(), c)
	s.comms.Store(&list)
	return c
}

func (s *station) disown(c *Comm) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := slices.DeleteFunc(slices.Clone(s.live()), func(live *Comm) bool { return live == c })
	s.comms.Store(&list)
}

// disownRegions leaves to the collector what some communicators have allocated, and could not release because they died.
// That must wait until no communicator is left on which a peer could lend a part of it.
func (s *station) disownRegions(owners []uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range owners {
		if s.regions.Owned(id) && !slices.ContainsFunc(s.live(), func(c *Comm) bool { return c.mesh.Descends(id) }) {
			s.regions.Disown(id)
		}
	}
}

// chores serves what else this rank has under way while it waits in one call:
// its messages on all communicators, and the program's own in MPI.
func (s *station) chores(waited time.Duration) (moved bool) {
	live := s.live()
	if s.hub != nil && (waited > 200*time.Microsecond || slices.ContainsFunc(live, func(c *Comm) bool { return c.box.UsesMPI() })) {
		_ = s.hub.Poll() // the calls that need MPI report its faults
	}
	for _, c := range live {
		moved = c.box.Serve() || moved
	}
	return moved
}

func (s *station) spread(flowed time.Time) {
	for _, c := range s.live() {
		c.box.Pulse(flowed)
	}
}

// escortedBytes is the length from which an attached rank lends a message, so that its receiver needs no help.
// The escort may share a core with an MPI call that spins, and then moves one ringful in each time slice.
const escortedBytes = 128 << 10

// escort has a goroutine advance the rank's requests for as long as there are any, if the program may block in MPI meanwhile.
func (s *station) escort() {
	if !s.attached || s.escorting.Load() || s.escorting.Swap(true) {
		return
	}
	go func() {
		for {
			time.Sleep(time.Millisecond) // most requests end without help
			open := true
			for last := time.Now(); open && time.Since(last) < 50*time.Microsecond; host.Yield() {
				var moved bool
				if moved, open = s.escortOnce(); moved {
					last = time.Now()
				}
			}
			if open {
				continue
			}
			// A request that began just now has counted on this goroutine.
			s.escorting.Store(false)
			if _, open = s.escortOnce(); !open || s.escorting.Swap(true) {
				return
			}
		}
	}()
}

func (s *station) escortOnce() (moved, open bool) {
	for _, c := range s.live() {
		some, unfinished := c.box.Escort(!s.hub.Unattended)
		moved, open = moved || some, open || unfinished
	}
	return moved, open
}

// retire ends the use of every communicator, once the rank's function has returned without an error.
// Their memory stays, since a stray goroutine may still be in one.
func (s *station) retire() error {
	var errs []error
	for _, c := range s.live() {
		errs = append(errs, c.background.settle())
	}
	for _, c := range s.live() {
		if err := c.box.Close(); err != nil {
			errs = append(errs, c.mesh.Fail(fmt.Errorf("the rank has come to its end, but %w", err)))
		}
		if !atomic.CompareAndSwapUint64(&c.state, idle, freed) {
			c.mesh.Kill(c.blame("a collective", errors.New("the rank has returned while another of its goroutines was in the call")))
		}
		errs = append(errs, c.leave())
	}
	return errors.Join(errs...)
}

// finish waits, under MPI, until all ranks have retired and no message is under way. It returns an error if some call has left one untaken.
func (s *station) finish() error {
	if s.hub != nil {
		// The others may compute for any time.
		waiter := stall.Waiter{Policy: &stall.Policy{Crowded: true, Chores: s.chores, Complain: stall.Never}, Subject: ending{}, Busy: true}
		from, err := s.hub.Finish(waiter.Idle)
		if waiter.Reset(); err != nil {
			return err
		}
		if from >= 0 {
			return untakenFrom(from, s.hub.Root().Rank())
		}
	}
	for _, c := range s.live() {
		if c.mesh.Failed() {
			continue
		}
		if err := c.untaken(); err != nil {
			return err
		}
	}
	return nil
}

// ending is the wait for the end of the job, which nothing cuts short.
type ending struct{}

func (ending) Check(time.Duration) error { return nil }
func (ending) Describe() stall.Wait      { return stall.Wait{} }
