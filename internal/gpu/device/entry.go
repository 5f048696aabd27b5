package device

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

// An entry is a call that has been checked and compiled. A long vector passes
// through one program tile by tile, and its rest through another.
type entry struct {
	comm.Admitted
	dstCounts, srcCounts []int
	ran                  Ran
	signature            uint64
	rest, tile           *program // nil if the vendor gets the call
	tiles                int
	tileBytes, restBytes int // of the output
	scratch              int

	// An average's programs either add its widened terms, or are its shortcut.
	widened     bool
	sums, terms int    // where the widened output and input lie in scratch
	detour      *entry // the widened form of a shortcut, once that has been needed
}

// maxCached bounds the entries of a communicator.
const maxCached = 256

func (c *Comm) lookup(call *Call) (*entry, error) {
	key := call.Key()
	old := c.cache[key]
	if old != nil && slices.Equal(old.dstCounts, call.DstCounts) && slices.Equal(old.srcCounts, call.SrcCounts) {
		return old, nil
	}
	e, err := c.build(call)
	if err != nil {
		return nil, err
	}
	if old == nil && len(c.cache) >= maxCached {
		for victim := range c.cache { // map order makes it a random one
			delete(c.cache, victim)
			break
		}
	}
	c.cache[key] = e
	return e, nil
}

func (c *Comm) build(call *Call) (*entry, error) {
	a, err := c.host.Admit(&call.Call)
	if err != nil {
		return nil, err
	}
	return c.compileCall(call, a, a.Average != nil && !c.takesShortcut(&a))
}

// compileCall makes the entry of a call that has been admitted.
func (c *Comm) compileCall(call *Call, a comm.Admitted, widened bool) (_ *entry, err error) {
	e := &entry{Admitted: a, widened: widened, dstCounts: slices.Clone(call.DstCounts), srcCounts: slices.Clone(call.SrcCounts)}
	if widened {
		e.Shape.InPlace, e.WithinSrc, e.Bytes = false, false, a.Bytes*a.Average.Growth()
	}
	if c.toVendor && a.Algorithm == nil {
		err = c.admitToVendor(call.Kind(), e)
	} else {
		err = c.compilePlans(call.Kind(), e)
	}
	if err != nil {
		return nil, err
	}
	out, in := e.restShape().Ranges()
	e.restBytes = out.Ref().Len * a.Element.Size
	if widened {
		e.sums = roundUp(e.scratch, vectorBytes)
		e.terms = e.sums + roundUp(max(e.tileBytes, e.restBytes)*a.Average.Growth(), vectorBytes)
		e.scratch = e.terms + max(e.tileBytes*a.Average.Growth(), in.Ref().Len*e.width())
	}
	return e, nil
}

// width returns the bytes of an element as it travels.
func (e *entry) width() int {
	if e.widened {
		return e.Element.Size * e.Average.Growth()
	}
	return e.Element.Size
}

// number returns the type that is reduced.
func (e *entry) number() kernel.Type {
	if e.widened {
		return e.Average.Lane()
	}
	return e.Element.Number
}

// cut divides a vector into tiles of so many bytes as they travel, if it is longer and its collective allows that.
func (e *entry) cut(tile int) {
	if !record.Elementwise(e.Shape.Collective) {
		return
	}
	e.ran.Tile = tile
	if perTile := max(tile/max(e.width(), 1), 1); e.Shape.Count > perTile && e.width() > 0 {
		e.tiles, e.tileBytes = (e.Shape.Count-1)/perTile, perTile*e.Element.Size
	}
}

// restShape returns the shape of what the tiles leave over.
func (e *entry) restShape() record.Call {
	s := e.Shape
	if e.tiles > 0 {
		s.Count -= e.tiles * e.tileBytes / e.Element.Size
	}
	return s
}

func (c *Comm) compilePlans(kind comm.Kind, e *entry) error {
	if record.Reduces(e.Shape.Collective) && c.facts.NoKernels != nil {
		return fmt.Errorf("%w; with the option gpu.NCCL, the vendor's library takes the reductions that name no algorithm", c.facts.NoKernels)
	}
	alg, err := c.choose(kind, &e.Admitted)
	if err != nil {
		return err
	}
	e.signature, e.ran = e.Signature(alg.Name), Ran{Algorithm: alg.Name, Path: c.facts.Path}
	if e.cut(cmp.Or(e.Tile, defaultTile(alg, c.Size()))); e.tiles > 0 {
		tile := e.Shape
		tile.Count = e.tileBytes / e.Element.Size
		if e.tile, err = recordFor(alg, tile, e.width()); err != nil {
			return err
		}
		e.scratch = e.tile.scratch
	}
	if e.rest, err = recordFor(alg, e.restShape(), e.width()); err != nil {
		return err
	}
	e.scratch = max(e.scratch, e.rest.scratch)
	return nil
}

// A faulty plan fails on one rank alone, while those of the others may be sound, and waiting for it.
type faulty struct{ error }

func (f faulty) Unwrap() error { return f.error }

func recordFor(alg *plan.Algorithm, s record.Call, elemBytes int) (*program, error) {
	p, err := record.Plan(alg, s)
	if err != nil {
		return nil, faulty{err}
	}
	if elemBytes == 0 {
		p.Steps = nil
	}
	return compile(p, elemBytes), nil
}

// defaultTile is long, since each step costs launches and often a wait for the device. It is there to bound the scratch.
func defaultTile(alg *plan.Algorithm, ranks int) int {
	if alg.Pipelined {
		return 4 << 20
	}
	return min(ranks, 16) << 24
}

// choose goes by values that all ranks share. Every message between GPUs has a high price, as on a
// network. Tables that were measured on the host do not apply.
func (c *Comm) choose(kind comm.Kind, a *comm.Admitted) (*plan.Algorithm, error) {
	if a.Algorithm != nil {
		return a.Algorithm, nil
	}
	job := tuning.Job{Setting: tuning.Network, Load: tuning.Roomy, Ranks: c.Size()}
	if (*comm.Comm)(c.host).Layout().Job().Setting == tuning.Nodes {
		job.Setting = tuning.Nodes
	}
	d := tuning.Builtin().Choose(job, a.Shape.Collective, a.Bytes, func(alg *plan.Algorithm) bool { return record.Serves(alg, a.Shape) == nil })
	if d.Plan == nil {
		return nil, errors.New("no built-in algorithm can serve the call")
	}
	c.debug(kind, a, fmt.Sprintf("%s, %s: %s", d.Plan.Name, c.facts.Path, d.Why()))
	return d.Plan, nil
}

// debug says how a new call will run, if TUTTI_DEBUG asks for that.
func (c *Comm) debug(kind comm.Kind, a *comm.Admitted, how string) {
	if !c.host.Debugging() || c.Rank() != 0 {
		return
	}
	size := ""
	if a.Bytes != tuning.Unlimited {
		size = fmt.Sprintf(" of %d bytes", a.Bytes)
	}
	fmt.Fprintf(os.Stderr, "tutti: %v%s on the GPUs of %d ranks: %s\n", kind, size, c.Size(), how)
}
