package tune

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/bench/internal/measure/bind"
	"github.com/tutti-hpc/tutti/bench/internal/measure/sample"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/internal/units"
)

const (
	finalists = 2
	// roundsPerCut are sampled, if there is time, before the slower half of a field is dropped.
	roundsPerCut = 9
	// The final has at least minFinal rounds, and up to maxFinal if there is time.
	minFinal, maxFinal = 4, 31
)

// A search goes through the sizes of one collective, and carries what it learns from each to the next.
type search struct {
	*tuner
	buffers *bind.Buffers
	// waiting holds the candidates, first those that have gone longest without a trial.
	waiting []bind.Option
	// leaders did best at the last size.
	leaders []bind.Option
	// leastTime is what the last size would have taken with no candidates but the leaders.
	leastTime time.Duration

	call  workload.Call
	timer *sample.Timer
}

// An entrant is a candidate at one size.
type entrant struct {
	sample.Contender
	option bind.Option // with nothing left to a default
	choice tuning.Choice
}

func (e *entrant) time() float64 { return result.Median(e.Samples) }

// decide finds the best choice for one size by deadline: first the algorithm
// and transport, then the tile and threshold of the best ones, and last a
// final against what auto does now.
func (s *search) decide(call workload.Call, deadline time.Duration) (verdict, error) {
	incumbent, err := s.begin(call)
	if err != nil {
		return verdict{}, err
	}
	s.leastTime = incumbent.Cost * 2 * (finalists + 1) * (minFinal + 2)

	field, tried, err := s.heat(nil, slices.Concat(s.leaders, s.waiting), deadline, 0.5)
	if err != nil {
		return verdict{}, err
	}
	tried = max(tried-len(s.leaders), 0)
	s.waiting = slices.Concat(s.waiting[tried:], s.waiting[:tried])

	var refined []bind.Option
	for _, e := range field {
		refined = append(refined, variants(e.option, call)...)
	}
	if field, _, err = s.heat(field, refined, deadline, 0.6); err != nil {
		return verdict{}, err
	}
	s.leaders = nil
	for _, e := range field {
		s.leaders = append(s.leaders, e.option)
	}
	return s.final(incumbent, field, deadline)
}

// confirm holds the final again, a while later: how ranks happen to lie on the
// cores can favour an algorithm for many rounds on end.
func (s *search) confirm(call workload.Call, v verdict, deadline time.Duration) (verdict, error) {
	incumbent, err := s.begin(call)
	if err != nil {
		return v, err
	}
	option, err := optionFor(call, v.choice)
	if err != nil {
		return v, err
	}
	challenger, err := s.enter(option)
	if err != nil {
		return v, err
	}
	return s.final(incumbent, []*entrant{challenger}, deadline)
}

// begin turns to a call, and enters what auto does for it now.
func (s *search) begin(call workload.Call) (*entrant, error) {
	// Rooted calls back to back would overlap, which flatters algorithms that are slow to finish.
	method := sample.Method{Singly: call.Rooted(), Samples: 1, Warmups: 2, SampleTime: 250 * time.Microsecond}
	s.call, s.timer = call, sample.NewTimer(method, s.ranks)
	s.timer.Rewrite = s.buffers.Prime(call)
	if err := s.watch.Begin(); err != nil {
		return nil, err
	}
	return s.enter(bind.Option{})
}

func optionFor(call workload.Call, c tuning.Choice) (bind.Option, error) {
	alg, err := catalog.Find(call.Kind, c.Algorithm)
	return bind.Option{Algorithm: alg, Transport: c.Transport, Tile: c.Tile, Direct: c.Direct}, err
}

// enter warms a candidate up, and learns what it comes to.
func (s *search) enter(option bind.Option) (*entrant, error) {
	e := &entrant{Contender: sample.Contender{Call: s.buffers.Ours(s.call, option).Run}}
	if err := s.timer.WarmUp(&e.Contender); err != nil {
		return nil, err
	}
	e.choice = (*comm.Comm)(s.c).Last()
	var err error
	e.option, err = optionFor(s.call, e.choice)
	return e, err
}

// heat adds options to the field and finds its best, in the given part of the
// time to deadline. tried says how many of the options there was time for.
func (s *search) heat(field []*entrant, options []bind.Option, deadline time.Duration, part float64) (best []*entrant, tried int, err error) {
	if deadline, err = s.share(deadline, part, 1); err != nil {
		return nil, 0, err
	}
	has := func(option bind.Option) bool {
		return slices.ContainsFunc(field, func(e *entrant) bool { return e.option == option })
	}
	for _, option := range options {
		if ok, err := s.affords(2, field, deadline); err != nil {
			return nil, 0, err
		} else if !ok && len(field) > finalists {
			break
		}
		if tried++; has(option) {
			continue
		}
		e, err := s.enter(option)
		if err != nil {
			return nil, 0, err
		}
		if !has(e.option) {
			field = append(field, e)
		}
	}
	best, err = s.eliminate(field, deadline)
	return best, tried, err
}

// eliminate samples the field by turns and drops its slower half, until the finalists are left.
func (s *search) eliminate(field []*entrant, deadline time.Duration) ([]*entrant, error) {
	forget(field)
	for len(field) > finalists {
		// Each field is half the last, so half of the time gives them all as many rounds.
		by, err := s.share(deadline, 1, 2)
		if err == nil {
			err = s.sample(field, 1, roundsPerCut, by)
		}
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(field, func(a, b *entrant) int { return cmp.Compare(a.time(), b.time()) })
		field = field[:max((len(field)+1)/2, finalists)]
	}
	return field, nil
}

// sample runs from least to most rounds, as many as there is time for.
func (s *search) sample(field []*entrant, least, most int, deadline time.Duration) error {
	contenders := make([]*sample.Contender, len(field))
	for i, e := range field {
		contenders[i] = &e.Contender
	}
	for round := range most {
		if ok, err := s.affords(1, field, deadline); err != nil || !ok && round >= least {
			return err
		}
		if err := s.timer.Round(contenders); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) affords(rounds int, field []*entrant, deadline time.Duration) (bool, error) {
	end, err := s.now()
	for _, e := range field {
		end += time.Duration(rounds) * e.Cost
	}
	return end <= deadline, err
}

// forget drops old samples. Those that won a heat are partly luck, and others were taken at another time.
func forget(field []*entrant) {
	for _, e := range field {
		e.Samples = nil
	}
}

// final keeps the incumbent unless a challenger clearly beats it on a quiet machine, and checks the winner's data.
func (s *search) final(incumbent *entrant, challengers []*entrant, deadline time.Duration) (verdict, error) {
	challengers = slices.DeleteFunc(challengers, func(e *entrant) bool { return e.option == incumbent.option })
	field := append([]*entrant{incumbent}, challengers...)
	forget(field)
	// A short sample holds more of the barrier's skew for each call, so all get the same length.
	calls := slices.MaxFunc(field, func(a, b *entrant) int { return a.Calls - b.Calls }).Calls
	for _, e := range field {
		e.Calls = calls
	}
	if err := s.sample(field, minFinal, maxFinal, deadline); err != nil {
		return verdict{}, err
	}
	disturbed, err := s.watch.End()
	if err != nil {
		return verdict{}, err
	}
	winner, gain := incumbent, 1.0
	for _, e := range challengers {
		if g := clearGain(incumbent.Samples, e.Samples); g > gain && !disturbed {
			winner, gain = e, g
		}
	}
	return verdict{s.call.Bytes(), winner.choice, gain, disturbed}, s.check(winner)
}

// check returns a lockstep.Refusal on all ranks if the entrant gives wrong data on any.
func (s *search) check(e *entrant) error {
	wrong, err := s.buffers.Check(s.buffers.Ours(s.call, e.option))
	if err != nil {
		return err
	}
	if wrong > 0 {
		err = fmt.Errorf("%s on rank %d from %s (%v) at %s",
			units.Count(wrong, "element"), s.c.Rank(), e.choice.Algorithm, e.choice.Transport, units.Size(s.call.Bytes()))
	}
	return s.ranks.Agree(err)
}

// clearGain returns the challenger's speed-up if it is 4% or more and it won
// three rounds in four, and otherwise 1. Comparing round by round cancels the machine's drift.
func clearGain(incumbent, challenger []float64) float64 {
	ratios, wins := make([]float64, len(incumbent)), 0
	for i := range ratios {
		if ratios[i] = incumbent[i] / challenger[i]; ratios[i] > 1 {
			wins++
		}
	}
	if gain := result.Median(ratios); gain >= 1.04 && 4*wins >= 3*len(ratios) {
		return gain
	}
	return 1
}
