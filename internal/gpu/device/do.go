package device

import (
	"context"
	"errors"

	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/trace"
)

// Call is a collective on device buffers. [comm.DescribeExtents] fills in the inner call from their extents.
type Call struct {
	comm.Call
	Dst, Src Span
}

// enter takes the communicator for a call that ctx, which may be nil, can end.
func (c *Comm) enter(ctx context.Context, name string) error {
	if err := c.usable(name); err != nil {
		return err
	}
	if err := c.host.Enter(name); err != nil {
		if c.isClosed() {
			return c.host.Blame(name, errClosed)
		}
		return err
	}
	c.exec.begin(ctx, name)
	return nil
}

func (c *Comm) exit() {
	c.exec.begin(context.Background(), "") // lets go of the caller's context
	c.host.Exit()
}

// fail kills the communicator. The buffers are those that a peer or MPI may have been told of.
func (c *Comm) fail(err error, buffers ...Span) error {
	for _, b := range buffers {
		if b.of != nil && !b.foreign() {
			b.of.holds.Add(1)
			c.held = append(c.held, b.of)
		}
	}
	if !c.mesh.Failed() || !errors.Is(err, c.mesh.Cause()) { // or else the host's executor has done that
		err = c.mesh.Fail(c.host.Blame(c.exec.name, err))
	}
	if c.vendor != nil {
		c.vendor.Abort()
	}
	return err
}

// Do carries out a collective, and waits for its result.
func (c *Comm) Do(call *Call) error {
	name, ctx := call.Kind().String(), call.Context()
	if call.Kind() == comm.Barrier {
		return c.barrier(call)
	}
	if err := c.enter(ctx, name); err != nil {
		return err
	}
	defer c.exit()
	if ctx != nil && ctx.Err() != nil {
		return c.fail(context.Cause(ctx)) // other ranks may be in the call already
	}
	if err := c.vetBoth(call.Dst, call.Src); err != nil {
		return c.host.Blame(name, err)
	}
	if err := c.host.Compare(&call.Call); err != nil {
		return err
	}
	e, err := c.lookup(call)
	if _, isFaulty := errors.AsType[faulty](err); isFaulty {
		return c.fail(err)
	} else if err != nil {
		return c.host.Blame(name, err)
	}
	if e.Average != nil && !e.widened {
		if e, err = c.vote(call, e); err != nil {
			return c.fail(err, call.Src)
		}
	}
	if err := c.exec.reserve(e.scratch); err != nil {
		return c.fail(err)
	}
	c.serial++
	c.last = e.ran
	err = c.traced(c.serial, max(call.Dst.Len, call.Src.Len)*e.Element.Size, func() error { return c.runTiles(call, e) })
	if err != nil {
		return c.fail(err, call.Dst, call.Src)
	}
	return nil
}

// traced gives a call its slice in the trace, if the job has one. A plain message has the serial 0.
func (c *Comm) traced(serial uint64, bytes int, call func() error) error {
	label := trace.Label{Collective: c.exec.name, Algorithm: c.last.Algorithm, Transport: string(c.last.Path)}
	return (*comm.Comm)(c.host).Opaque(label, serial, int64(bytes), call)
}

func (c *Comm) runTiles(call *Call, e *entry) error {
	x := &c.exec
	x.signature, x.op, x.number = e.signature+c.serial, e.Op, e.number()
	x.foreign = call.Dst.foreign() || call.Src.foreign()
	for i := 0; i <= e.tiles; i++ {
		if err := c.runTile(call, e, i); err != nil {
			return err
		}
	}
	if e.rest == nil && e.Average == nil {
		return nil // the vendor's call has waited
	}
	return x.finish()
}

// runTile queues tile i. The one after the last is the rest.
func (c *Comm) runTile(call *Call, e *entry, i int) (err error) {
	x, a, at := &c.exec, e.Average, i*e.tileBytes
	p, outBytes, inBytes := e.tile, e.tileBytes, e.tileBytes
	if i == e.tiles {
		p, outBytes, inBytes = e.rest, e.restBytes, call.Src.Len*e.Element.Size-at
	}
	dst, src := call.Dst.Ptr().Add(at), call.Src.Ptr().Add(at)
	out, in := dst, src
	if e.widened {
		out, in = x.scratch.Add(e.sums), x.scratch.Add(e.terms)
		if err := x.widen(a, in, src, inBytes); err != nil {
			return err
		}
	}
	switch {
	case p == nil && e.tiles > 0:
		err = c.runByVendor(call.Kind(), e, out, in, inBytes/e.Element.Size)
	case p == nil:
		err = c.runByVendor(call.Kind(), e, out, in, e.Shape.Count)
	case e.WithinSrc:
		err = x.run(p, in, in)
	default:
		err = x.run(p, out, in)
	}
	switch {
	case err != nil || a == nil || a.Terms == 0:
		return err
	case e.widened:
		return x.narrow(a, dst, out, outBytes)
	}
	return x.stream.Divide(a.Mean, dst, outBytes, a.Terms)
}

// barrier moves no data, so once the device is idle it is the host's.
func (c *Comm) barrier(call *Call) error {
	if err := c.enter(call.Context(), comm.Barrier.String()); err != nil {
		return err
	}
	err := c.exec.finish()
	if err != nil {
		err = c.fail(err)
	}
	if c.exit(); err != nil {
		return err
	}
	host := (*comm.Comm)(c.host)
	if err := host.Do(&call.Call); err != nil {
		return err
	}
	c.last = Ran{Algorithm: host.Last().Algorithm, Path: OnHost}
	return nil
}
