package comm

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/algo/recdoubling"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/tuning"
)

// Average is what makes a mean of a sum.
//
// In general the terms are widened into scratch, tile by tile, and the algorithm adds them there. A long
// vector of float32 or float64 takes a shortcut: the ranks look through their terms and vote, and unless one
// has a term that could overflow the sum, they add the vectors as they are.
type Average struct {
	kernel.Mean
	Terms int // the ranks whose elements are in this rank's result; 0 if it has none
}

// averageOf returns nil unless a valid call is an average.
func averageOf(call *Call, s record.Call) *Average {
	if call.op == nil || call.op.user != nil || call.op.builtin != kernel.Avg {
		return nil
	}
	a := &Average{kernel.NewMean(elementOf(call.elemType).number, s.Size), s.Size}
	switch {
	case call.kind == Scan:
		a.Terms = s.Rank + 1
	case call.kind == Exscan:
		a.Terms = s.Rank
	case call.kind == Reduce && s.Rank != s.Root:
		a.Terms = 0
	}
	return a
}

// takesShortcut reports whether a vector is so long that a vote costs less than widening it. All ranks find the same.
func (c *Comm) takesShortcut(a *Average, call *Call) bool {
	least := 8 << 10
	if job := c.layout.Job(); job.Load == tuning.Roomy && (job.Setting == tuning.Shared || job.Setting == tuning.InProcess) {
		least = 256
	}
	return a.HasShortcut() && call.srcLen*call.elemBytes >= least
}

// vote returns the entry that runs a call for which e is the shortcut.
func (c *Comm) vote(e *entry, call *Call) (*entry, error) {
	huge, err := c.anyRank(e.name, e.signature, e.average.Huge(call.src, call.srcLen*call.elemBytes))
	if err != nil || !huge {
		return e, err
	}
	if e.detour == nil {
		s, _ := c.shape(call) // it has passed before
		e.detour, err = c.compile(call, s, nil, true)
	}
	return e.detour, err
}

var anyFlag = Builtin(kernel.Or)

// anyRank reports whether some rank has set a flag, as a part of the call with that name and signature.
func (c *Comm) anyRank(name *string, signature uint64, flag bool) (_ bool, err error) {
	k := &c.cache
	k.flags[1] = uint8(bit(flag))
	var call Call
	Describe(&call, Allreduce, k.flags[:1], k.flags[1:], anyFlag, 0)
	if k.ballot == nil {
		call.algorithm, call.transport = recdoubling.Allreduce, c.transport()
		if k.ballot, err = c.build(&call); err != nil {
			return false, err
		}
	}
	k.ballot.name, k.ballot.signature = name, ^signature
	err = c.run(k.ballot, &call)
	return k.flags[0] != 0, err
}

// runWidened is [Comm.run] for an entry whose programs work on widened terms.
func (c *Comm) runWidened(e *entry, call *Call) error {
	a, rest := e.average, call.srcLen*call.elemBytes-e.tiles*e.tileBytes
	out, in := c.cache.lanes(max(e.tileBytes, e.restBytes)*a.Growth(), max(e.tileBytes, rest)*a.Growth())
	for i := 0; i <= e.tiles; i++ {
		program, outBytes, inBytes, at := e.tile, e.tileBytes, e.tileBytes, i*e.tileBytes
		if i == e.tiles {
			program, outBytes, inBytes = e.rest, e.restBytes, rest
		}
		a.Widen(in, unsafe.Add(call.src, at), inBytes)
		if err := c.exec.Run(program, out, in); err != nil {
			return err
		}
		if a.Terms > 0 {
			a.Narrow(unsafe.Add(call.dst, at), out, outBytes, a.Terms)
		}
	}
	return nil
}

// A line is a unit of scratch, which keeps its parts aligned alike.
type line [8]uint64

// lanes returns scratch for an output and an input of so many bytes.
func (k *cache) lanes(outBytes, inBytes int) (out, in unsafe.Pointer) {
	const size = int(unsafe.Sizeof(line{}))
	first := outBytes/size + 1
	if n := first + inBytes/size + 1; len(k.scratch) < n {
		k.scratch = make([]line, n)
	}
	return unsafe.Pointer(&k.scratch[0]), unsafe.Pointer(&k.scratch[first])
}
