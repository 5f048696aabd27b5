package nccl

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// Prepared is one or more calls with their arguments ready. It can be started any number of times.
type Prepared struct {
	lanes      []lane
	operations []operation

	issue func() error // made once, so that a blocking start allocates nothing
	code  int          // of the latest issue
}

// Prepare checks and translates a call, to be queued on a stream of the communicator's device.
func (c *Comm) Prepare(call Call, s *cuda.Stream) (*Prepared, error) {
	if err := c.lib.Serves(call.Collective, call.Type, call.Op); err != nil {
		return nil, err
	}
	if s.Device() != c.device {
		return nil, fmt.Errorf("%s: the stream is of another GPU than the %s communicator", call.Collective, c.lib.Name)
	}
	t := translation{Call: call, rank: c.rank, size: c.size}
	if t.translate(c.lib.Native(call.Collective)); t.err != nil {
		return nil, t.err
	}
	for i := range t.operations {
		t.operations[i].comm, t.operations[i].stream = c.handle, s.Handle()
	}
	return &Prepared{lanes: []lane{{c, s}}, operations: t.operations}, nil
}

// Together makes one group of at least one call. That is how one goroutine drives several
// ranks, and how sends and receives that depend on each other get to run at the same time.
func Together(calls ...*Prepared) *Prepared {
	group := new(Prepared)
	for _, p := range calls {
		group.operations = append(group.operations, p.operations...)
		for _, l := range p.lanes {
			if !slices.Contains(group.lanes, l) {
				group.lanes = append(group.lanes, l)
			}
		}
	}
	return group
}

// Start queues the calls on their streams, with one call into C, and does not wait for the device.
// All ranks must start theirs in the same order. A failure aborts the communicator, but see [ErrRejected].
func (p *Prepared) Start(ctx context.Context) error {
	if err := alive(p.lanes); err != nil || len(p.operations) == 0 {
		return err
	}
	first := p.lanes[0]
	if p.issue == nil {
		p.issue = func() error {
			p.code = first.lib.issue(p.operations)
			return nil
		}
	}
	err := first.call(p.issue)
	code := p.code
	switch {
	case err != nil:
	case code == inProgress:
		// Until then the kernel is not on the stream, and later work would overtake it.
		err = first.team.Until(ctx, func() (bool, error) { return allReady(p.lanes) })
	default:
		err = first.lib.failure(code)
	}
	if err == nil || errors.Is(err, ErrRejected) && code != inProgress && first.mode == Blocking {
		return err
	}
	return abortLanes(err, p.lanes)
}

// Wait is [Comm.Wait] for all streams of the calls.
func (p *Prepared) Wait(ctx context.Context) error { return wait(ctx, p.lanes) }
