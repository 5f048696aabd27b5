package comm

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/engine"
)

// Do carries out a collective.
func (c *Comm) Do(call *Call) error {
	if c == nil || !atomic.CompareAndSwapUint64(&c.state, idle, busy) {
		if c != nil && c.recording != nil {
			return c.recording.add(call)
		}
		return c.refusal(call.kind.String())
	}
	// A repeat of the latest call of its kind needs no checks: its key has passed them.
	e := c.cache.recent[call.kind]
	if e == nil || e.mayPanic || call.ctx != nil || c.careful || c.mesh.Failed() {
		return c.doCarefully(call, nil)
	}
	if e.located && !c.mesh.Regions.Empty() {
		c.locate(call)
	}
	if !e.equals(&call.key) || e.uneven && !e.hasCounts(call) {
		return c.doCarefully(call, nil)
	}
	err := c.perform(e, call)
	c.exit()
	return err
}

// doCarefully is Do, on a communicator that has been entered, with every check. held, unless it is nil, keeps the call's entry from one time to the next.
func (c *Comm) doCarefully(call *Call, held **entry) error {
	defer c.exit()
	name := call.kind.String()
	if err := c.mesh.Dead(); err != nil {
		return c.blame(name, err)
	}
	if call.ctx != nil {
		if call.ctx.Err() != nil {
			// Other ranks may be in the call already.
			return c.mesh.Fail(c.blame(name, context.Cause(call.ctx)))
		}
		c.exec.SetContext(call.ctx)
		defer c.exec.SetContext(context.Background())
	}
	if c.proc.check {
		if err := c.compare(call); err != nil {
			return err
		}
	}
	// Started work and prepared calls run long after they were written down, so Release must know of them.
	src, srcErr := c.mesh.Regions.Use(call.src, call.srcLen*call.elemBytes)
	defer src.Done()
	dst, dstErr := c.mesh.Regions.Use(call.dst, call.dstLen*call.elemBytes)
	defer dst.Done()
	if err := cmp.Or(srcErr, dstErr); err != nil {
		return c.blame(name, err)
	}
	c.locate(call)
	var e *entry
	if held != nil {
		e = *held
	}
	if !e.fits(call) {
		var err error
		if e, err = c.lookup(call); err != nil {
			return err
		}
		if c.cache.recent[call.kind] = e; held != nil {
			*held = e
		}
	}
	returned := false
	defer func() {
		if !returned {
			_ = c.exec.Abandon(c.blame(name, errors.New("the operator has panicked")))
		}
	}()
	err := c.perform(e, call)
	returned = true
	return err
}

// locates reports whether it can matter where a call's buffers lie. Short messages are copied anyway.
func (c *Comm) locates(call *Call) bool {
	return !c.layout.InProcess && max(call.srcLen, call.dstLen)*call.elemBytes > engine.CopiedAnyway
}

// locate notes which of a call's buffers come from Alloc.
func (c *Comm) locate(call *Call) {
	size := call.elemBytes
	if call.memory = 0; !c.locates(call) || c.mesh.Regions.Empty() {
		return
	}
	regions := &c.exec.Call.Regions
	regions[0], regions[1] = c.mesh.Region(call.src, call.srcLen*size), c.mesh.Region(call.dst, call.dstLen*size)
	if call.shift != apart && regions[0] != regions[1] { // in place, one operand stands for both
		regions[0], regions[1] = nil, nil
	}
	for i, r := range regions {
		if r != nil {
			call.memory |= foreignBit << i
		}
		if c.mesh.Shares(r) {
			call.memory |= sharedBit << i
		}
	}
}

// perform runs one of the user's calls.
func (c *Comm) perform(e *entry, call *Call) error {
	if c.log.On() && c.exec.Tape == nil {
		return c.performTraced(e, call)
	}
	if e.average != nil && !e.widened {
		var err error
		if e, err = c.vote(e, call); err != nil {
			return err
		}
	}
	if e.duel != nil {
		return c.runDuel(e, call)
	}
	err := c.run(e, call)
	c.count(e, err)
	return err
}

// count notes a call. A streak of like calls is added to the counters only when it ends.
func (c *Comm) count(e *entry, err error) {
	if e != c.last {
		c.counted, c.last, c.streak = c.total(), e, 0
	}
	if err == nil {
		c.streak++
	}
}

// run replays an entry's programs on a call's buffers.
func (c *Comm) run(e *entry, call *Call) error {
	c.serial++
	c.exec.Call.Name, c.exec.Call.Signature = e.name, engine.Sign(e.signature, c.serial)
	out, in := call.dst, call.src
	if e.withinSrc {
		out = in
	}
	if e.race != nil {
		return c.runRace(e, out, in)
	}
	if e.tiles == 0 && e.average == nil {
		return c.exec.Run(e.rest, out, in)
	}
	if e.widened {
		return c.runWidened(e, call)
	}
	for i := 0; ; i++ {
		program, bytes := e.tile, e.tileBytes
		if i == e.tiles {
			program, bytes = e.rest, e.restBytes
		}
		at := i * e.tileBytes
		if err := c.exec.Run(program, advance(out, at, e.usesOut), advance(in, at, e.usesIn)); err != nil {
			return err
		}
		if a := e.average; a != nil && a.Terms > 1 {
			a.Divide(unsafe.Add(call.dst, at), bytes, a.Terms)
		}
		if i == e.tiles {
			return nil
		}
	}
}

func advance(p unsafe.Pointer, bytes int, used bool) unsafe.Pointer {
	if !used {
		return nil
	}
	return unsafe.Add(p, bytes)
}
