package onhost

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// takesShortcut reports whether an average is so long that a vote costs less than widening it. All ranks find the same.
func (r *Runner) takesShortcut(a *call.Average, c *call.Call) bool {
	least := 8 << 10
	if job := r.Layout.Job(); job.Load == tuning.Roomy && (job.Setting == tuning.Shared || job.Setting == tuning.InProcess) {
		least = 256
	}
	return a.HasShortcut() && c.SrcBytes() >= least
}

// vote returns the entry that runs a call for which e is the shortcut.
func (r *Runner) vote(e *entry, c *call.Call) (*entry, error) {
	huge, err := r.AnyRank(c.Kind, e.signature, e.Average.Huge(c.SrcAt, c.SrcBytes()))
	if err != nil || !huge {
		return e, err
	}
	if e.detour == nil {
		detour := new(entry)
		if err := r.build(detour, c, true); err != nil {
			return nil, err
		}
		e.detour = detour
	}
	return e.detour, nil
}

var anyFlag = call.Builtin(kernel.Or)

// AnyRank reports whether some rank has set a flag, as a part of the call with that kind and signature.
func (r *Runner) AnyRank(kind call.Kind, signature uint64, flag bool) (bool, error) {
	if r.flags[1] = 0; flag {
		r.flags[1] = 1
	}
	var c call.Call
	call.Describe(&c, call.Allreduce, r.flags[:1], r.flags[1:], anyFlag, 0)
	if r.ballot == nil {
		c.Algorithm, c.Transport = recdoubling.Allreduce, r.fastest()
		ballot := new(entry)
		if err := r.build(ballot, &c, false); err != nil {
			return false, err
		}
		r.ballot = ballot
	}
	r.ballot.name, r.ballot.signature = kind.Name(), ^signature
	err := r.replay(r.ballot, &c)
	return r.flags[0] != 0, err
}

// A line is a unit of scratch, which keeps its parts aligned alike.
type line [8]uint64

func (m *machine) Lanes(outBytes, inBytes int) (out, in unsafe.Pointer) {
	const size = int(unsafe.Sizeof(line{}))
	first := outBytes/size + 1
	if n := first + inBytes/size + 1; len(m.scratch) < n {
		m.scratch = make([]line, n)
	}
	return unsafe.Pointer(&m.scratch[0]), unsafe.Pointer(&m.scratch[first])
}

func (*machine) Widen(a *call.Average, lanes, src unsafe.Pointer, bytes int) error {
	a.Widen(lanes, src, bytes)
	return nil
}

func (*machine) Narrow(a *call.Average, dst, lanes unsafe.Pointer, bytes int) error {
	a.Narrow(dst, lanes, bytes, a.Terms)
	return nil
}

func (*machine) Divide(a *call.Average, dst unsafe.Pointer, bytes int) error {
	a.Divide(dst, bytes, a.Terms)
	return nil
}
