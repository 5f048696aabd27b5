package study

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/gpipe"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/network"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/job/topology"
)

// A rank is one stage's state during a job.
type rank struct {
	Spec
	ranks  *lockstep.Ranks
	layout topology.Layout
	place  gpipe.Place

	stage      stage // nil if all backends are skipped
	contenders []contender
	gpu        *result.GPU // nil on the CPU
}

// A stage is a [gpipe.Stage] that can be checked.
type stage interface {
	gpipe.Stage
	// Poison overwrites all that a step of a batch is to receive or to produce.
	Poison(batch int) error
	// Fetch brings the results of a step to where the reference looks for them.
	Fetch(batch int) error
	Reference(batch int) *network.Reference
}

// A contender is a backend that has been opened.
type contender struct {
	link  gpipe.Link   // nil if it is skipped
	blank outcome.Case // what all its cases have in common
}

// Run measures with the ranks of c as the stages. They all call it.
func (s Spec) Run(c *collective.Comm, ranks *lockstep.Ranks, send func(outcome.Event) error) error {
	began := time.Now()
	if err := s.Validate(c.Size()); err != nil {
		return lockstep.Refusal(err.Error())
	}
	s.Model.Layers = cmp.Or(s.Model.Layers, c.Size())
	r := &rank{Spec: s, ranks: ranks, layout: (*comm.Comm)(c).Layout(), place: gpipe.Place{Stage: c.Rank(), Stages: c.Size()}}
	largest := slices.Max(s.Batches)
	if err := ranks.Agree(r.fits(largest)); err != nil {
		return err
	}
	open := r.openHost
	if s.Backends[0].OnGPU() {
		open = r.openGPU
	}
	free, err := open(c, largest)
	if err != nil {
		return err
	}
	header, err := r.header() // only now, since NVSHMEM's start sets a variable
	if err != nil {
		return err
	}
	if err := send(outcome.Event{Header: &header}); err != nil {
		return err
	}
	for _, batch := range s.batches() {
		if err := r.sweep(batch, send); err != nil {
			return err
		}
	}
	if err := free(); err != nil {
		return err
	}
	return send(outcome.Event{End: &result.End{Cases: header.Cases, Seconds: time.Since(began).Round(time.Millisecond).Seconds()}})
}

// sweep measures one batch with each of its microbatch sizes.
func (r *rank) sweep(batch int, send func(outcome.Event) error) error {
	var reference *network.Reference
	if r.stage != nil {
		runtime.GC() // Memory was checked for one reference at a time.
		reference = r.stage.Reference(batch)
	}
	for _, size := range r.sizes(batch) {
		cases, err := r.compare(batch, size, reference)
		if err == nil {
			err = send(outcome.Event{Point: cases})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compare measures all backends at one point. They take turns, step by step, and each round begins with the next.
func (r *rank) compare(batch, size int, reference *network.Reference) ([]outcome.Case, error) {
	cases, cuts := make([]outcome.Case, len(r.contenders)), gpipe.Cut(batch, size)
	for i, c := range r.contenders {
		cases[i] = c.blank
		cases[i].Batch, cases[i].Microbatch = batch, size
		if c.link != nil {
			cases[i].Wrong = new(int64)
		}
	}
	for round := range r.Warmups + r.Samples {
		for turn := range cases {
			i := (round + turn) % len(cases)
			c, l := &cases[i], r.contenders[i].link
			if l == nil {
				continue
			}
			took, wrong, err := r.step(l, batch, cuts, reference)
			if err != nil {
				return nil, fmt.Errorf("%s with a batch of %d in microbatches of %d: %w", c.Backend, batch, size, err)
			}
			if *c.Wrong = max(*c.Wrong, wrong); round >= r.Warmups {
				// A coarse clock may not tick during a tiny step.
				c.Samples = append(c.Samples, float64(max(took, 1))/float64(time.Millisecond))
			}
		}
	}
	return cases, nil
}

// step runs one training step, and returns its time on the slowest stage and the wrong elements of all stages.
func (r *rank) step(l gpipe.Link, batch int, cuts []gpipe.Microbatch, reference *network.Reference) (took time.Duration, wrong int64, err error) {
	if err := r.stage.Poison(batch); err != nil {
		return 0, 0, err
	}
	// Stages leave the first barrier as late as they napped in it, and the second together.
	for range 2 {
		if err := r.ranks.Barrier(); err != nil {
			return 0, 0, err
		}
	}
	start := time.Now()
	if err := gpipe.Step(r.place, r.stage, l, cuts); err != nil {
		return 0, 0, err
	}
	times := []time.Duration{time.Since(start)}
	// This also keeps the check from running beside a stage that is still being timed.
	if err := r.ranks.Max(times); err != nil {
		return 0, 0, err
	}
	if err := r.stage.Fetch(batch); err != nil {
		return 0, 0, err
	}
	counts, err := r.ranks.Numbers(reference.Wrong())
	for _, n := range counts {
		wrong += n
	}
	return times[0], wrong, err
}
