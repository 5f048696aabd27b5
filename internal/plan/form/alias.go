package form

import "slices"

// Alias rewrites p for a call whose In and Out are the same memory, with In
// starting at element inOff of it and Out at outOff. Afterwards Out names that
// whole memory and In is unused. Input that the plan would read after it has
// overwritten it is first saved in scratch.
func (p *Plan) Alias(inOff, outOff int) {
	var (
		written spans
		late    []*Ref // reads of input that is gone by then
	)
	// read moves *r to its place in the common memory.
	read := func(r *Ref, dst Ref) {
		switch {
		case r.Len == 0:
		case r.Place == Out:
			r.Off += outOff
		case r.Place == In:
			r.Place, r.Off = Out, r.Off+inOff
			if written.overlaps(*r) || *r != dst && r.Overlaps(dst) {
				late = append(late, r)
			}
		}
	}
	for _, step := range p.Steps {
		for i := range step {
			if op := &step[i]; op.Kind == Send {
				read(&op.A, Ref{})
			}
		}
		for i := range step {
			op := &step[i]
			if op.Kind == Send {
				continue
			}
			if op.Dst.Place == Out {
				op.Dst.Off += outOff
			}
			saved := len(late)
			read(&op.A, op.Dst)
			read(&op.B, op.Dst)
			if op.Dst.Place == Out && (!isIdentity(*op) || len(late) > saved) {
				written.add(op.Dst)
			}
		}
	}
	p.save(late)
	for i, step := range p.Steps {
		p.Steps[i] = slices.DeleteFunc(step, isIdentity)
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(step []Op) bool { return len(step) == 0 })
}

func isIdentity(op Op) bool { return op.Kind == Copy && op.Dst == op.A }

// save prepends a copy to scratch of what the given reads cover, and points them at it.
func (p *Plan) save(reads []*Ref) {
	if len(reads) == 0 {
		return
	}
	lo, hi := reads[0].Off, 0
	for _, r := range reads {
		lo, hi = min(lo, r.Off), max(hi, r.End())
	}
	for _, r := range reads {
		r.Place, r.Off = Tmp, p.Tmp+r.Off-lo
	}
	p.Steps = slices.Insert(p.Steps, 0, []Op{{Kind: Copy, Dst: Ref{Tmp, p.Tmp, hi - lo}, A: Ref{Out, lo, hi - lo}}})
	p.Tmp += hi - lo
}
