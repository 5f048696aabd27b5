package device

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/nccl"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

func (c *Comm) vendorRan(collective string) Ran {
	lib := c.vendor.Library()
	return Ran{Algorithm: strings.ToLower(lib.Name), Path: ByVendor, Grouped: !lib.Native(collective)}
}

// admitToVendor completes the entry of a call that NCCL gets, or refuses it alike on all ranks.
func (c *Comm) admitToVendor(e *entry, args *Call) (err error) {
	a, kind := &e.admitted, e.kind
	if err := c.vendor.Library().Serves(kind.String(), e.vendorType(), a.Op); err != nil {
		if c.facts.NoKernels != nil {
			return err
		}
		return fmt.Errorf("%w; name one of Tutti's algorithms with collective.Using", err)
	}
	// NCCL has no alltoall in place, so the input is first copied aside.
	if s := a.Shape; s.Collective == plan.Alltoall && s.InPlace {
		_, in := s.Ranges()
		e.scratch = in.Ref().Len * a.Element.Size
	}
	how := ", by its own function"
	if e.ran = c.vendorRan(kind.String()); e.ran.Grouped {
		how = ", by a group of its other calls"
	}
	c.debug(kind, a, c.vendor.Library().String()+how)
	e.signature = a.Signature(&args.Call, c.mesh.ID, e.ran.Algorithm)
	e.dstCounts, e.srcCounts = times(args.DstCounts, e.vendorUnits()), times(args.SrcCounts, e.vendorUnits())
	if a.Widened && record.Elementwise(a.Shape.Collective) {
		e.ran.Tile = cmp.Or(args.Tile, vendorTile)
	}
	a.WithinSrc = false // the vendor takes both buffers as they are
	e.Tiling, err = call.Cut(a, cmp.Or(e.ran.Tile, tuning.Unlimited), func(shape record.Call) (work, error) { return work{count: shape.Count}, nil })
	return err
}

// vendorTile bounds the scratch of a widened average.
const vendorTile = 128 << 20

// vendorType returns the type in whose units the vendor is given an element.
func (e *entry) vendorType() kernel.Type {
	switch a := &e.admitted; {
	case !record.Reduces(a.Shape.Collective):
		return kernel.Uint8
	case a.Average != nil:
		return a.Average.Lane() // of a shortcut, that is the type of the terms' parts
	}
	return e.admitted.Number
}

// vendorUnits returns how many of those make an element as it travels.
func (e *entry) vendorUnits() int { return e.admitted.Width / e.vendorType().Size() }

func (c *Comm) runByVendor(e *entry, dst, src cuda.Ptr, count int) error {
	v := nccl.Call{
		Collective: e.kind.String(), Dst: dst, Src: src, Root: e.admitted.Shape.Root, Type: e.vendorType(), Op: e.admitted.Op,
		Count: count * e.vendorUnits(), DstCounts: e.dstCounts, SrcCounts: e.srcCounts,
	}
	if e.scratch > 0 && !e.Widened {
		if err := c.exec.stream.Copy(c.exec.scratch, v.Src, e.scratch); err != nil {
			return err
		}
		v.Src = c.exec.scratch
	}
	return c.callVendor(c.host.Ranks(c.exec.name).Barrier, v)
}

func times(counts []int, factor int) []int {
	var scaled []int
	for _, n := range counts {
		scaled = append(scaled, n*factor)
	}
	return scaled
}

func (c *Comm) exchangeByVendor(messages *form.Plan, dst, src Side, elemBytes int) error {
	send := nccl.Call{Collective: "send", Src: src.Ptr(), Count: src.Len * elemBytes, Type: kernel.Uint8, To: src.Peer}
	receive := nccl.Call{Collective: "recv", Dst: dst.Ptr(), Count: dst.Len * elemBytes, Type: kernel.Uint8, From: dst.Peer}
	// The peers meet by the same messages with no data. A side that the call lacks is empty, and so left out.
	meet := func() error { return c.exec.run(compile(messages, 0), 0, 0) }
	return c.callVendor(meet, send, receive)
}

// callVendor runs some calls as one group, and waits for them.
//
// The vendor's kernel waits on the device for those of its peers, and allocating or freeing waits for the
// kernels of all devices that a process has joined. A rank that did that while a peer's kernel waited for
// its own would hang the process. So ranks of one process meet before and after they launch.
func (c *Comm) callVendor(meet func() error, calls ...nccl.Call) error {
	prepared := make([]*nccl.Prepared, len(calls))
	for i, v := range calls {
		var err error
		if prepared[i], err = c.vendor.Prepare(v, c.exec.stream); err != nil {
			return err
		}
	}
	ctx, group := c.exec.context(), nccl.Together(prepared...)
	if !c.mesh.InProcess {
		meet = func() error { return nil }
	}
	if err := meet(); err != nil {
		return err
	}
	if err := group.Start(ctx); err != nil {
		return err
	}
	if err := meet(); err != nil {
		return err
	}
	return group.Wait(ctx)
}
