package study

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/measure/sample"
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
	timer  *sample.Timer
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
	r.timer = sample.NewTimer(sample.Method{Samples: s.Samples, Warmups: s.Warmups, Calls: 1}, ranks)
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

// compare measures all backends at one point. They take turns, step by step.
func (r *rank) compare(batch, size int, reference *network.Reference) ([]outcome.Case, error) {
	var (
		cases, cuts = make([]outcome.Case, len(r.contenders)), gpipe.Cut(batch, size)
		timed       []*sample.Contender
		measured    []*outcome.Case // the case of each that is timed
		running     string
	)
	for i, backend := range r.contenders {
		c := &cases[i]
		*c = backend.blank
		if c.Batch, c.Microbatch = batch, size; backend.link == nil {
			continue
		}
		c.Wrong = new(int64)
		measured, timed = append(measured, c), append(timed, &sample.Contender{
			Before: func() error {
				running = c.Backend
				return r.stage.Poison(batch)
			},
			Call:  func() error { return gpipe.Step(r.place, r.stage, backend.link, cuts) },
			After: func() error { return r.check(c, reference) },
		})
	}
	if err := r.timer.CompareExactly(timed); err != nil {
		return nil, fmt.Errorf("%s with a batch of %d in microbatches of %d: %w", running, batch, size, err)
	}
	for i, c := range measured {
		for _, microseconds := range timed[i].Samples {
			c.Samples = append(c.Samples, math.Round(microseconds*1e3)/1e6)
		}
	}
	return cases, nil
}

// check counts the wrong elements of all stages after a step, and keeps in c the count of its worst step.
func (r *rank) check(c *outcome.Case, reference *network.Reference) error {
	if err := r.stage.Fetch(c.Batch); err != nil {
		return err
	}
	counts, err := r.ranks.Numbers(reference.Wrong())
	*c.Wrong = max(*c.Wrong, lo.Sum(counts))
	return err
}
