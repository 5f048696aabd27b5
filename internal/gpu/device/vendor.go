package device

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/nccl"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

func (c *Comm) vendorRan(collective string) Ran {
	lib := c.vendor.Library()
	return Ran{Algorithm: strings.ToLower(lib.Name), Path: ByVendor, Grouped: !lib.Native(collective)}
}

// admitToVendor completes the entry of a call that NCCL gets, or refuses it alike on all ranks.
func (c *Comm) admitToVendor(kind comm.Kind, e *entry) error {
	if err := c.vendor.Library().Serves(kind.String(), e.vendorType(), e.Op); err != nil {
		if c.facts.NoKernels != nil {
			return err
		}
		return fmt.Errorf("%w; name one of Tutti's algorithms with collective.Using", err)
	}
	// NCCL has no alltoall in place, so the input is first copied aside.
	if s := e.Shape; s.Collective == plan.Alltoall && s.InPlace {
		_, in := s.Ranges()
		e.scratch = in.Ref().Len * e.Element.Size
	}
	how := ", by its own function"
	if e.ran = c.vendorRan(kind.String()); e.ran.Grouped {
		how = ", by a group of its other calls"
	}
	if e.signature = e.Signature(e.ran.Algorithm); e.widened {
		e.cut(cmp.Or(e.Tile, vendorTile))
	}
	c.debug(kind, &e.Admitted, c.vendor.Library().String()+how)
	return nil
}

// vendorTile bounds the scratch of a widened average.
const vendorTile = 128 << 20

// vendorType returns the type in whose units the vendor is given an element.
func (e *entry) vendorType() kernel.Type {
	switch {
	case !record.Reduces(e.Shape.Collective):
		return kernel.Uint8
	case e.Average != nil:
		return e.Average.Lane() // of a shortcut, that is the type of the terms' parts
	}
	return e.Element.Number
}

func (c *Comm) runByVendor(kind comm.Kind, e *entry, dst, src cuda.Ptr, count int) error {
	units := e.width() / e.vendorType().Size()
	v := nccl.Call{
		Collective: kind.String(), Dst: dst, Src: src, Root: e.Shape.Root, Type: e.vendorType(), Op: e.Op,
		Count: count * units, DstCounts: times(e.dstCounts, units), SrcCounts: times(e.srcCounts, units),
	}
	if e.scratch > 0 && !e.widened {
		if err := c.exec.stream.Copy(c.exec.scratch, v.Src, e.scratch); err != nil {
			return err
		}
		v.Src = c.exec.scratch
	}
	return c.callVendor(func() error { return c.host.Meet(c.exec.context(), c.exec.name) }, v)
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
	for i, call := range calls {
		var err error
		if prepared[i], err = c.vendor.Prepare(call, c.exec.stream); err != nil {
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
