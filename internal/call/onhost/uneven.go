package onhost

import (
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/record"
)

// A stretchy entry serves the calls of a "v" form whatever their counts. It has been bound to those of the latest.
type stretchy struct {
	entry
	plan  *record.Elastic // nil if the algorithm must be recorded for each set of counts
	bound call.Memo
}

// mayStretch reports whether a call may have a stretchy entry. Desks would not have room for its plan.
func (r *Runner) mayStretch(c *call.Call) bool { return c.Kind.Uneven() && r.Planning == nil }

// repeatUneven returns the entry of a call that differs from the latest of its kind in its counts at most, or nil.
func (r *Runner) repeatUneven(c *call.Call) *entry {
	recent := r.stretchy.Recent(c.Kind)
	if recent == nil || recent.Entry.plan == nil || recent.Entry.mayPanic {
		return nil
	}
	s := &recent.Entry
	if r.locate(c); s.bound.Fits(c) {
		return &s.entry
	}
	if shape, err := c.Shape(r.mesh.Rank, &r.Layout); err == nil && recent.FitsLoosely(c) && r.bind(s, c, &shape) {
		return &s.entry
	}
	return nil
}

// stretch returns the stretchy entry of a call, bound to it, or nil if that cannot be had.
func (r *Runner) stretch(c *call.Call) *entry {
	shape, err := c.Shape(r.mesh.Rank, &r.Layout)
	if err != nil {
		return nil
	}
	loose := c.Loose()
	cached, err := r.stretchy.Lookup(&loose, func(s *stretchy) (weight int, err error) { return r.buildStretchy(s, c) })
	if err != nil || cached.Entry.plan == nil {
		return nil
	}
	if s := &cached.Entry; s.bound.Fits(c) || r.bind(s, c, &shape) {
		return &s.entry
	}
	return nil
}

func (r *Runner) buildStretchy(s *stretchy, c *call.Call) (weight int, err error) {
	a, err := c.Admit(r.mesh.Rank, &r.Layout)
	if err != nil || a.Average != nil || a.Width == 0 {
		return 0, err
	}
	alg, err := r.describe(&s.entry, c, &a)
	// Only of the built-in algorithms is it known that they treat all lengths alike.
	if err != nil || !catalog.Builtin(alg) {
		return 0, err
	}
	if s.plan = record.NewElastic(alg, a.Shape); s.plan == nil {
		return 0, nil
	}
	target := r.target(c, &a, s.choice)
	target.Elastic = true
	program, err := r.exec.Compile(s.plan.Plan, target)
	s.Tiling = call.Whole(&a, program)
	s.plain = s.Plain()
	return 4 * program.Bytes(), err // with its plan and its schedule
}

func (r *Runner) bind(s *stretchy, c *call.Call, shape *record.Call) bool {
	if !s.plan.Bind(shape) {
		return false // the program is still that of s.bound
	}
	if r.last == &s.entry {
		r.counted, r.streak = r.Counters(), 0
	}
	r.exec.Recompile(s.Rest)
	s.bound.Remember(c)
	s.signature, s.traffic = s.unsized^c.CountsHash(), s.Rest.Traffic
	r.chooseWays(&s.entry, c)
	return true
}
