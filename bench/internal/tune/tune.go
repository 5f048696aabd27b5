// Package tune finds, by measuring, the fastest way to carry out each
// collective at each size, and writes that down as rules for automatic selection.
package tune

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/launch/machine"
	"github.com/tutti-hpc/tutti/bench/internal/measure"
	"github.com/tutti-hpc/tutti/bench/internal/measure/bind"
	"github.com/tutti-hpc/tutti/bench/internal/measure/busy"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/internal/units"
	"github.com/tutti-hpc/tutti/plan"
)

// Spec says what to tune.
type Spec struct {
	Collectives []plan.Collective
	Largest     int64         // size, in bytes
	Budget      time.Duration // for one job
}

// Event reports the progress of a job or, at its end, the outcome.
type Event struct {
	Done, Total int    // sizes
	Text        string // what is being measured
	Outcome     *Outcome
	// Wrong ends a job, in place of its outcome, if a choice gave wrong data.
	Wrong string
}

// Outcome is what one job found.
type Outcome struct {
	// Where describes the job, and Findings says in a line for each collective what was gained.
	Where    string
	Findings []string
	Rules    []tuning.Rule
	// Unjudged says that other work on the machine disturbed every size.
	Unjudged bool
}

// A tuner is one rank's state during a job.
type tuner struct {
	c     *collective.Comm
	ranks *lockstep.Ranks
	watch *busy.Watch
	job   tuning.Job
	start time.Time
	send  func(Event) error
	event Event
	// admitted holds the algorithms that are tried.
	admitted map[plan.Collective][]*plan.Algorithm
}

// Run tunes for the ranks of c, which all call it.
func (s Spec) Run(c *collective.Comm, ranks *lockstep.Ranks, send func(Event) error) error {
	t := &tuner{c: c, ranks: ranks, job: (*comm.Comm)(c).Layout().Job(), start: time.Now(), send: send, admitted: map[plan.Collective][]*plan.Algorithm{}}
	var err error
	if t.watch, err = busy.New(c, ranks); err != nil {
		return err
	}
	outcome, quiet := &Outcome{Where: t.describe()}, false
	sweeps := make([][]workload.Call, len(s.Collectives))
	remaining := 0.0
	for i, kind := range s.Collectives {
		admitted, notes, err := t.admit(kind)
		if err != nil {
			return err
		}
		t.admitted[kind], outcome.Findings = admitted, append(outcome.Findings, notes...)
		sweeps[i] = sweep(kind, c.Size(), s.Largest)
		largest := sweeps[i][len(sweeps[i])-1]
		if err := measure.Fits(c, ranks, largest, measure.Need(largest, c.Rank(), admitted)); err != nil {
			return err
		}
		t.event.Total += len(sweeps[i])
		remaining += t.weight(sweeps[i]...)
	}
	// The barrier's share is so small that, coming last, it would lose all of it to the others' overruns.
	slices.SortStableFunc(sweeps, func(a, b []workload.Call) int { return min(a[0].Count, 1) - min(b[0].Count, 1) })
	for _, calls := range sweeps {
		// A twentieth is left for the launch and for the last overrun.
		deadline, err := t.share(s.Budget-s.Budget/20, t.weight(calls...), remaining)
		if err != nil {
			return err
		}
		remaining -= t.weight(calls...)
		done := t.event.Done + len(calls)
		verdicts, err := t.collective(calls, deadline)
		if lockstep.IsRefusal(err) {
			return send(Event{Wrong: fmt.Sprintf("wrong data in %v: %v", calls[0].Collective, err)})
		}
		if err != nil {
			return fmt.Errorf("tuning %v: %w", calls[0].Collective, err)
		}
		t.event.Done = done
		for _, v := range verdicts {
			outcome.Unjudged, quiet = outcome.Unjudged || v.busy, quiet || !v.busy
		}
		outcome.Rules = append(outcome.Rules, rules(t.job, calls[0].Kind, verdicts)...)
		outcome.Findings = append(outcome.Findings, finding(calls, verdicts))
		debug.FreeOSMemory() // Memory was checked for one collective at a time.
	}
	outcome.Unjudged = outcome.Unjudged && !quiet
	outcome.Findings = append(outcome.Findings, ownRules(outcome.Rules)...)
	return send(Event{Outcome: outcome})
}

// sweep returns the calls to tune a collective on: float32 sums that double in size up to largest.
func sweep(kind plan.Collective, ranks int, largest int64) []workload.Call {
	call := workload.Call{Collective: workload.Collective{Kind: kind}, Element: workload.Element{Type: kernel.Float32}, Ranks: ranks}
	if !call.HasData() {
		return []workload.Call{call}
	}
	call.Count = 1
	unit := call.Bytes()
	var calls []workload.Call
	for bytes := int64(8); len(calls) == 0 || bytes <= largest; bytes *= 2 {
		if call.Count = int(bytes / unit); call.Count > 0 && (len(calls) == 0 || call.Count > calls[len(calls)-1].Count) {
			calls = append(calls, call)
		}
	}
	return calls
}

// weight is the calls' claim on the budget. Below a mebibyte a sample lasts
// equally long at any size; above it, a sample is one call.
func (t *tuner) weight(calls ...workload.Call) (sum float64) {
	for _, call := range calls {
		sum += (1 + float64(call.Bytes())/(1<<20)) * float64(8+len(candidates(t.job, t.admitted[call.Kind], call)))
	}
	return sum
}

// now returns the time since the job began, the same on all ranks.
func (t *tuner) now() (time.Duration, error) {
	elapsed := []time.Duration{time.Since(t.start)}
	err := t.ranks.Max(elapsed)
	return elapsed[0], err
}

// share returns the time by which part of the whole work must be done, for the whole to be done by deadline.
func (t *tuner) share(deadline time.Duration, part, whole float64) (time.Duration, error) {
	now, err := t.now()
	return now + time.Duration(float64(deadline-now)*part/whole), err
}

// collective searches all sizes, and then confirms what it would change.
func (t *tuner) collective(calls []workload.Call, deadline time.Duration) ([]verdict, error) {
	buffers, err := bind.Allocate(t.c, calls[len(calls)-1], false)
	if err != nil {
		return nil, err
	}
	s := &search{tuner: t, buffers: buffers, waiting: candidates(t.job, t.admitted[calls[0].Kind], calls[0])}
	by, err := t.share(deadline, 0.8, 1)
	if err != nil {
		return nil, err
	}
	verdicts, err := s.decideAll(calls, by)
	if err != nil {
		return nil, err
	}
	for i, v := range verdicts {
		if v.gain == 1 {
			continue
		}
		if by, err = t.share(deadline, 1, float64(len(verdicts)-i)); err != nil {
			return nil, err
		}
		if verdicts[i], err = s.confirm(calls[i], v, by); err != nil {
			return nil, err
		}
	}
	return verdicts, buffers.Release()
}

// decideAll decides one size after another, until the next would not be done by deadline.
func (s *search) decideAll(calls []workload.Call, deadline time.Duration) (verdicts []verdict, err error) {
	for i, call := range calls {
		if now, err := s.now(); err != nil || now+2*s.leastTime > deadline {
			return verdicts, err
		}
		s.event.Text = fmt.Sprintf("%s, %v %s", units.Count(call.Ranks, "rank"), call.Collective, units.Size(call.Bytes()))
		if err := s.send(s.event); err != nil {
			return nil, err
		}
		s.event.Done++
		by, err := s.share(deadline, s.weight(call), s.weight(calls[i:]...))
		if err != nil {
			return nil, err
		}
		v, err := s.decide(call, by)
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, v)
	}
	return verdicts, nil
}

func (t *tuner) describe() string {
	layout := (*comm.Comm)(t.c).Layout()
	where := units.Count(t.job.Ranks, "in-process rank")
	if lib, ok := mpi.Current(); ok && !layout.InProcess {
		where = fmt.Sprintf("%s on %s, %s", units.Count(t.job.Ranks, "rank"), units.Count(layout.Nodes, "node"), lib.Version)
	}
	if layout.Crowded {
		where += ", more ranks than cores"
	}
	return fmt.Sprintf("%s, %s, %s", where, machine.Local().CPU(), time.Now().UTC().Format(time.DateOnly))
}
