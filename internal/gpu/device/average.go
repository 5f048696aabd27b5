package device

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// An average goes the ways that [comm.Average] describes. NCCL only ever adds for it: its own average
// wraps integers around, and rounds floats when it scales them before it adds.

// shortcutBytes is the length from which a vote, which waits for the device and for all ranks, costs less than widening.
const shortcutBytes = 1 << 20

// takesShortcut gives the same on all ranks, since all have kernels or none.
func (c *Comm) takesShortcut(a *comm.Admitted) bool {
	return a.Average.HasShortcut() && a.Bytes >= shortcutBytes && c.facts.NoKernels == nil
}

// vote returns the entry that runs a call for which e is the shortcut.
func (c *Comm) vote(call *Call, e *entry) (*entry, error) {
	x := &c.exec
	if err := x.reserve(max(e.scratch, 1)); err != nil {
		return nil, err
	}
	if err := x.stream.Fill(x.scratch, 0, 1); err != nil {
		return nil, err
	}
	if err := x.stream.FlagHuge(e.Average.Mean, x.scratch, call.Src.Ptr(), e.Bytes); err != nil {
		return nil, err
	}
	flag := x.onHost(1)
	if err := x.download(flag, x.scratch); err != nil {
		return nil, err
	}
	huge, err := c.host.AnyRank(x.context(), call.Kind(), e.signature, flag[0] != 0)
	if err != nil || !huge {
		return e, err
	}
	if e.detour == nil {
		e.detour, err = c.compileCall(call, e.Admitted, true)
	}
	return e.detour, err
}

// onHost returns scratch in the host's memory, aligned for any lane.
func (x *executor) onHost(bytes int) []byte {
	if words := bytes/8 + 1; len(x.hostScratch) < words {
		x.hostScratch = make([]uint64, words)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&x.hostScratch[0])), bytes)
}

// download first waits for the stream in the way that can be ended.
func (x *executor) download(dst []byte, src cuda.Ptr) error {
	if err := x.finish(); err != nil {
		return err
	}
	return x.stream.Download(dst, src)
}

// widen leaves the work to the host where the device has no kernels, and so does narrow.
func (x *executor) widen(a *comm.Average, wide, src cuda.Ptr, bytes int) error {
	if x.hasKernels {
		return x.stream.Widen(a.Mean, wide, src, bytes)
	}
	lanes, terms := x.bothOnHost(a, bytes)
	if err := x.download(terms, src); err != nil {
		return err
	}
	a.Widen(start(lanes), start(terms), bytes)
	return x.stream.Upload(wide, lanes)
}

func (x *executor) narrow(a *comm.Average, dst, wide cuda.Ptr, bytes int) error {
	if x.hasKernels {
		return x.stream.Narrow(a.Mean, dst, wide, bytes, a.Terms)
	}
	lanes, means := x.bothOnHost(a, bytes)
	if err := x.download(lanes, wide); err != nil {
		return err
	}
	a.Narrow(start(means), start(lanes), bytes, a.Terms)
	return x.stream.Upload(dst, means)
}

func (x *executor) bothOnHost(a *comm.Average, bytes int) (lanes, elements []byte) {
	both := x.onHost(bytes * (a.Growth() + 1))
	return both[:len(both)-bytes], both[len(both)-bytes:]
}

func start(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
