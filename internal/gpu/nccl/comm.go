package nccl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// Comm is one rank of a communicator. One goroutine at a time may use it, so
// that none is inside the library when another aborts it.
type Comm struct {
	lib        *Library
	team       bootstrap.Team
	device     *cuda.Device
	rank, size int
	handle     uintptr
	mode       Mode
	thread     thread // nil if it is blocking
	dead       error  // why there is no handle any more
}

// Mode says whether calls of the library may block.
type Mode int

const (
	// Blocking is NCCL's default, and what to measure. A time-out or a context ends a wait
	// for the stream, but not a call that is setting up connections to a peer.
	Blocking Mode = iota
	// NonBlocking lets them end that too, but NCCL may start a thread for each call.
	NonBlocking
)

// seat is what a member of the team tells the others.
type seat struct {
	Version Version
	Forced  string
	GPUs    []gpu
	ID      *id `json:",omitempty"` // from the first
}

type gpu struct{ UUID, Name string }

// Connect loads the library that suits the devices, and makes a communicator with a rank for each
// device of each member of the team, in that order. All members call it, each with at least one device.
// What they can find out beforehand, such as a missing library or a shared GPU, is a [bootstrap.Refusal].
func Connect(ctx context.Context, t bootstrap.Team, mode Mode, devices ...*cuda.Device) ([]*Comm, error) {
	own := seat{Forced: forced()}
	for _, d := range devices {
		own.GPUs = append(own.GPUs, gpu{d.UUID.String(), d.Name})
	}
	lib, err := Load(devices[0].Driver.Platform)
	if err == nil {
		if own.Version = lib.Version; t.Rank == 0 {
			own.ID = new(id)
			err = devices[0].With(func() error { return lib.failure(lib.newID(own.ID)) })
		}
	}
	seats, err := bootstrap.Gather(t, own, err)
	if err != nil {
		return nil, err
	}
	if err := lib.admit(seats); err != nil {
		return nil, bootstrap.Refusal{Reason: err}
	}
	first, size := 0, 0
	for member, s := range seats {
		if size += len(s.GPUs); member < t.Rank {
			first = size
		}
	}
	// Each rank waits for all others, so those of one member cannot take turns.
	comms, errs := make([]*Comm, len(devices)), make([]error, len(devices))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var joining sync.WaitGroup
	for i, d := range devices {
		comms[i] = &Comm{lib: lib, team: t, device: d, rank: first + i, size: size, mode: mode}
		waiter := t
		if i > 0 {
			waiter.Progress, waiter.Check = nil, nil
		}
		joining.Go(func() {
			if errs[i] = comms[i].join(ctx, waiter, seats[0].ID); errs[i] != nil {
				cancel(errs[i])
			}
		})
	}
	joining.Wait()
	if cmp.Or(errs...) != nil {
		return nil, abort(fmt.Errorf("starting %s: %w", lib.Name, context.Cause(ctx)), comms...)
	}
	return comms, nil
}

// admit refuses ranks that cannot make a communicator, with a better reason than the library's, and no hang.
func (l *Library) admit(seats []seat) error {
	var gpus []gpu
	for member, s := range seats {
		switch first := seats[0]; {
		case s.Version != first.Version:
			return fmt.Errorf("rank 0 has %s %v, but rank %d has %v", l.Name, first.Version, member, s.Version)
		case s.Forced != first.Forced:
			const neither = "neither NCCL_ALGO nor NCCL_PROTO"
			return fmt.Errorf("rank 0 has %s, but rank %d has %s; have the launcher pass the same to all",
				cmp.Or(first.Forced, neither), member, cmp.Or(s.Forced, neither))
		}
		gpus = append(gpus, s.GPUs...)
	}
	if l.Version >= sharesGPUs && os.Getenv("NCCL_MULTI_RANK_GPU_ENABLE") == "1" {
		return nil
	}
	for rank, g := range gpus {
		if other := slices.Index(gpus, g); other < rank {
			return because(ErrSharedGPU, "%s needs a GPU for each rank, but ranks %d and %d share one (%s, %s); start no more ranks on a node than it has GPUs",
				l.Name, other, rank, g.Name, g.UUID)
		}
	}
	return nil
}

func (c *Comm) join(ctx context.Context, waiter bootstrap.Team, id *id) error {
	var handle uintptr
	if c.mode == NonBlocking {
		c.thread = newThread()
	}
	err := waiter.Await(ctx, func() error {
		err := c.call(func() error {
			var code int
			// A non-blocking start that has failed already leaves a communicator too, which has the error and needs an abort.
			if handle, code = c.lib.init(id, c.rank, c.size, c.mode == Blocking); code == inProgress || handle != 0 && c.mode == NonBlocking {
				return nil
			}
			return c.lib.failure(code)
		})
		if err != nil {
			c.thread.end()
		}
		return err
	})
	if err != nil {
		return err
	}
	c.handle = handle
	return waiter.Until(ctx, c.ready)
}

// ready reports whether the library has done all that it was doing for c in the background, or why it cannot.
func (c *Comm) ready() (bool, error) {
	code := c.lib.state(c.handle)
	if code == inProgress {
		return false, nil
	}
	return true, c.lib.failure(code)
}

// Library returns the library that the communicator belongs to.
func (c *Comm) Library() *Library { return c.lib }

// Rank returns this rank's number.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.size }

// Wait returns when all work on a stream is done, which may depend on any of at least one communicator of its device.
// If the library reports an error meanwhile, or the time-out or the context ends the wait, it aborts them all.
func Wait(ctx context.Context, s *cuda.Stream, comms ...*Comm) error {
	lanes := make([]lane, 0, 2)
	for _, c := range comms {
		lanes = append(lanes, lane{c, s})
	}
	return wait(ctx, lanes)
}

// Wait is [Wait] for one communicator.
func (c *Comm) Wait(ctx context.Context, s *cuda.Stream) error { return Wait(ctx, s, c) }

// A lane is where operations go.
type lane struct {
	*Comm
	stream *cuda.Stream
}

// wait polls, since a blocking synchronisation would never return from a kernel whose peer has failed.
func wait(ctx context.Context, lanes []lane) error {
	if err := alive(lanes); err != nil {
		return err
	}
	next := 0
	err := lanes[0].team.Until(ctx, func() (bool, error) {
		for ; next < len(lanes); next++ {
			if done, err := lanes[next].stream.Done(); err != nil {
				return false, err
			} else if !done {
				break
			}
		}
		// After the streams, since an error can also be why a kernel has ended.
		ready, err := allReady(lanes)
		return ready && next == len(lanes), err
	})
	if err != nil {
		return abortLanes(fmt.Errorf("waiting for %s: %w", lanes[0].lib.Name, err), lanes)
	}
	return nil
}

func alive(lanes []lane) error {
	for _, l := range lanes {
		if l.dead != nil {
			return l.dead
		}
	}
	return nil
}

func allReady(lanes []lane) (bool, error) {
	all := true
	for _, l := range lanes {
		ready, err := l.ready()
		if err != nil {
			return false, err
		}
		all = all && ready
	}
	return all, nil
}

func abortLanes(why error, lanes []lane) error {
	comms := make([]*Comm, len(lanes))
	for i, l := range lanes {
		comms[i] = l.Comm
	}
	return abort(why, comms...)
}

// abortGrace is how long an abort may take. It waits for the device, which may be what is stuck.
const abortGrace = 10 * time.Second

// abort ends communicators and their kernels, all at once since each may wait for the others, and returns why.
func abort(why error, comms ...*Comm) error {
	var ending sync.WaitGroup
	for _, c := range comms {
		if handle := c.handle; handle != 0 {
			c.handle, c.dead = 0, fmt.Errorf("the %s communicator has been aborted: %w", c.lib.Name, why)
			ending.Go(func() { _ = c.release(handle, true) }) // why is the error to report
		}
	}
	if (bootstrap.Team{Timeout: abortGrace}).Await(context.Background(), func() error { ending.Wait(); return nil }) != nil {
		return fmt.Errorf("%w; the GPU is still busy %v after the abort", why, abortGrace)
	}
	return why
}

func (c *Comm) release(handle uintptr, abort bool) error {
	defer c.thread.end()
	return c.call(func() error {
		if code := c.lib.end(handle, abort); code != inProgress {
			return c.lib.failure(code)
		}
		return nil
	})
}

// Abort ends the communicator and its kernels without waiting for the other ranks. It is for a rank that has failed.
func (c *Comm) Abort() { _ = abort(errors.New("this rank gave up"), c) }

// Close releases the communicator, whose streams must be idle. All ranks call it. It does nothing after an abort.
func (c *Comm) Close() error {
	handle := c.handle
	if handle == 0 {
		return nil
	}
	c.handle, c.dead = 0, fmt.Errorf("the %s communicator has been closed", c.lib.Name)
	return c.team.Await(context.Background(), func() error { return c.release(handle, false) })
}

// Leave is [Comm.Close] for a rank that the others may follow much later, or never. The library
// can wait for them, so once the patience is spent it is left to finish in the background.
func (c *Comm) Leave(patience time.Duration) error {
	c.team.Timeout, c.team.Check = patience, nil
	if err := c.Close(); !errors.Is(err, fault.ErrTimeout) {
		return err
	}
	return nil
}
