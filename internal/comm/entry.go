package comm

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/tutti-hpc/tutti/internal/engine"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

// An entry is a call that has been checked and compiled. A long vector passes
// through one program tile by tile, and its rest through another.
type entry struct {
	key
	uneven               bool
	located              bool // it matters whether the buffers come from Alloc
	mayPanic             bool // it runs a user's function
	withinSrc            bool // in place, and dst is a part of src
	usesOut, usesIn      bool
	average              *Average // nil unless the call is one
	widened              bool     // the programs add its widened terms, and are otherwise its shortcut
	detour               *entry   // the widened form of a shortcut, once that has been needed
	name                 *string
	signature            uint64
	rest, tile           *engine.Program
	tiles                int
	tileBytes, restBytes int
	traffic              engine.Traffic
	dstCounts, srcCounts keptCounts
	choice               tuning.Choice
	duel                 *duel // nil unless another algorithm may stand in
	race                 *race // nil unless the way of its long messages is open
}

// weight is about the bytes that e takes.
func (e *entry) weight() int {
	n := e.rest.Bytes() + len(e.dstCounts.many) + len(e.srcCounts.many)
	if e.tile != nil {
		n += e.tile.Bytes()
	}
	return max(n, leastWeight)
}

// admit checks all that one rank can check of a call.
func (c *Comm) admit(call *Call) (s record.Call, reduce kernel.Func, err error) {
	if err = elementOf(call.elemType).err; err == nil {
		s, err = c.shape(call)
	}
	if err == nil && record.Reduces(s.Collective) {
		reduce, err = call.op.kernelFor(call.elemType)
	}
	if err == nil && call.algorithm != nil {
		err = record.Serves(call.algorithm, s)
	}
	return s, reduce, err
}

func (c *Comm) build(call *Call) (*entry, error) {
	s, reduce, err := c.admit(call)
	if err != nil {
		return nil, c.blame(call.kind.String(), err)
	}
	a := averageOf(call, s)
	return c.compile(call, s, reduce, a != nil && !c.takesShortcut(a, call))
}

// compile makes the entry of a call that has been admitted. A widened average brings its own kernel.
func (c *Comm) compile(call *Call, s record.Call, reduce kernel.Func, widened bool) (*entry, error) {
	if c.proc.hasDesks() {
		c.proc.job.planning <- struct{}{}
		defer func() { <-c.proc.job.planning }()
	}
	elem, average := elementOf(call.elemType), averageOf(call, s)
	width := elem.size // of an element as it travels
	if widened {
		reduce, _ = kernel.For(kernel.Sum, average.Lane())
		width, s.InPlace = width*average.Growth(), false
	}
	length := commonLength(call, s)
	bytes := length
	if length != tuning.Unlimited {
		bytes *= width
	}
	alg, choice, err := c.choose(call, s, bytes)
	if err != nil {
		return nil, c.blame(call.kind.String(), err)
	}
	e := &entry{
		key: call.key, name: &kinds[call.kind].name, choice: choice, average: average, widened: widened,
		uneven: s.Uneven, dstCounts: keepCounts(call.DstCounts), srcCounts: keepCounts(call.SrcCounts),
		signature: hashOf(fmt.Sprint(call.kind, elem.name, call.op, call.root, length, alg.Name, c.mesh.ID, commonCounts(call))),
		mayPanic:  call.op != nil && call.op.user != nil, located: c.locates(call), withinSrc: s.InPlace && call.shift < 0,
	}
	out, in := s.Ranges()
	e.usesOut, e.usesIn, e.restBytes = out.Ref().Len > 0, in.Ref().Len > 0, out.Ref().Len*elem.size
	target := c.target(call, choice, max(width, 1), reduce)
	if widened { // its programs see only scratch, which is read again at once
		target.Foreign, target.Shared, target.Stream = [2]bool{}, [2]bool{}, false
	}
	if choice.Direct == 0 && c.mesh.Readable && c.mesh.Board != nil && call.dstLen*elem.size/c.Size() >= racedBytes {
		target.Hinted, e.race = racedBytes, &race{lend: c.mesh.Board.Hint(e.signature)}
	}
	compile := func(s record.Call) (*engine.Program, error) {
		var program *engine.Program
		p, err := record.Plan(alg, s)
		if err == nil {
			if elem.size == 0 && call.kind != Barrier {
				p.Steps = nil
			}
			program, err = c.exec.Compile(p, target)
		}
		if err != nil {
			// The plans of other ranks may be sound, and waiting for this one.
			return nil, c.mesh.Fail(c.blame(*e.name, err))
		}
		return program, nil
	}
	if perTile := max(choice.Tile/target.ElemBytes, 1); record.Elementwise(s.Collective) && s.Count > perTile {
		tile := s
		tile.Count, e.tiles = perTile, (s.Count-1)/perTile
		s.Count -= e.tiles * perTile
		e.tileBytes, e.restBytes = perTile*elem.size, s.Count*elem.size
		if e.tile, err = compile(tile); err != nil {
			return nil, err
		}
		e.traffic.Add(e.tile.Traffic, int64(e.tiles))
	}
	if e.rest, err = compile(s); err != nil {
		return nil, err
	}
	e.traffic.Add(e.rest.Traffic, 1)
	if widened {
		return e, nil
	}
	return e, c.arrangeDuel(e, call, alg)
}

// choose settles all that the call leaves open, from values that all ranks share.
func (c *Comm) choose(call *Call, s record.Call, bytes int) (*plan.Algorithm, tuning.Choice, error) {
	job := c.layout.Job()
	if call.transport == tuning.P2P && job.Setting == tuning.Shared {
		job.Setting = tuning.Unshared
	}
	var d tuning.Decision
	if call.algorithm != nil {
		d = c.proc.table.Complete(job, call.algorithm, bytes)
	} else {
		d = c.proc.table.Choose(job, s.Collective, bytes, func(alg *plan.Algorithm) bool { return record.Serves(alg, s) == nil })
		if d.Plan == nil {
			return nil, d.Choice, errors.New("no built-in algorithm can serve the call")
		}
	}
	choice := d.Choice
	switch {
	case c.layout.InProcess && call.transport != tuning.Fastest && call.transport != tuning.Local:
		return nil, choice, fmt.Errorf("ranks that are goroutines have no transport %v", call.transport)
	case c.layout.InProcess:
		choice.Transport = tuning.Local
	case call.transport == tuning.Local:
		return nil, choice, errors.New("the transport local is for ranks that are goroutines")
	case call.transport == tuning.Shm && !c.layout.Shared:
		return nil, choice, errors.New("there is no shared memory: " + c.layout.WhyNotShared)
	case !c.layout.Shared || cmp.Or(call.transport, choice.Transport) == tuning.P2P:
		choice.Transport = tuning.P2P
	default:
		choice.Transport = tuning.Shm
	}
	choice.Tile, choice.Direct = cmp.Or(call.tile, choice.Tile), cmp.Or(call.direct, choice.Direct)
	choice = tuning.Defaults(job, d.Plan, choice)
	if c.proc.debug && call.algorithm == nil && c.Rank() == 0 {
		fmt.Fprintf(os.Stderr, "tutti: %v of %s bytes on %d ranks (%s, %s): %s on %v, tile %s, direct %s: %s\n",
			call.kind, tuning.FormatSize(bytes), job.Ranks, job.Setting, job.Load, choice.Algorithm, choice.Transport,
			tuning.FormatSize(choice.Tile), tuning.FormatSize(choice.Direct), d.Why())
	}
	return d.Plan, choice, nil
}

func (c *Comm) target(call *Call, choice tuning.Choice, elemBytes int, reduce kernel.Func) engine.Target {
	direct := cmp.Or(choice.Direct, tuning.Unlimited)
	t := engine.Target{
		ElemBytes: elemBytes, Reduce: reduce, P2P: choice.Transport == tuning.P2P,
		Direct: direct, Mapped: min(direct, tuning.Mapped(c.layout.Job())), Eager: c.proc.eager,
		Stream: call.dstLen*elemBytes >= tuning.Streamed,
	}
	for i := range t.Foreign {
		t.Foreign[i], t.Shared[i] = call.memory&(foreignBit<<i) != 0, call.memory&(sharedBit<<i) != 0
	}
	return t
}
