// Package live takes results as they arrive. It stores and prints them, shows
// progress, warns of what makes them less than they seem, and judges them at the end.
package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/output/progress"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/bench/internal/result/units"
)

// maxListed is how many wrong cases, and how many kinds of skip, are named one by one.
const maxListed = 10

// Follower is the result.Sink of a command.
type Follower struct {
	Printer table.Printer
	Store   result.Sink   // may be nil
	Bar     *progress.Bar // may be nil
	// Note tells the user something that is not a result.
	Note func(string)

	header          result.Header
	points          int
	measured, wrong int
	overBudget      int
	said, skips     []string
	failed          []string // the contenders that deadlocked or panicked
}

// Begin starts a run.
func (f *Follower) Begin(h result.Header) error {
	f.header, f.points, f.overBudget = h, 0, 0
	f.Bar.Hide()
	if h.Crowded {
		f.SayOnce("there are more ranks than cores, so the times show how ranks share a core, not how fast a cluster is")
	}
	if h.Pretended > 0 {
		f.SayOnce("the nodes are pretended: Tutti treats them as apart, but no network lies between them and the vendor sees through them")
	}
	switch gpu := h.GPU; {
	case gpu == nil:
	case h.Ranks == 1:
		f.SayOnce("there is one rank, so no data passes between GPUs")
	case gpu.Shared(h.Ranks):
		f.SayOnce("ranks share a GPU, so the times do not show how fast the links between GPUs are")
	}
	if h.Judging != nil && h.MPI == nil && (h.GPU == nil || h.GPU.NCCL == "") {
		f.SayOnce("the ranks have no MPI, so the baseline is auto")
	}
	for _, omission := range h.Omitted {
		f.SayOnce(omission)
	}
	if h.NoSharedMemory != "" {
		f.SayOnce("running without shared memory: " + h.NoSharedMemory)
	}
	defer f.Bar.Show(0, h.Points, units.Count(h.Ranks, "rank"))
	return f.pass(func(s result.Sink) error { return s.Begin(h) })
}

// Point takes one comparison.
func (f *Follower) Point(cases []result.Case) error {
	f.Bar.Hide()
	for _, c := range cases {
		f.judge(c)
	}
	f.points++
	defer f.Bar.Show(f.points, f.header.Points,
		fmt.Sprintf("%s, %s %s", units.Count(f.header.Ranks, "rank"), cases[0].Collective, units.Size(cases[0].Bytes)))
	return f.pass(func(s result.Sink) error { return s.Point(cases) })
}

func (f *Follower) judge(c result.Case) {
	if c.Failed {
		name := c.Algorithm + " for " + c.Collective
		if f.SayOnce(name + " FAILED: " + c.Skipped); !slices.Contains(f.failed, name) {
			f.failed = append(f.failed, name)
		}
		return
	}
	if c.Skipped != "" {
		f.skip(fmt.Sprintf("skipped %s for %s: %s", c.Algorithm, c.Collective, c.Skipped))
		return
	}
	f.measured++
	if c.OverBudget {
		f.overBudget++
	}
	if !c.IsWrong() {
		return
	}
	if f.wrong++; f.wrong <= maxListed {
		f.Note(fmt.Sprintf("WRONG DATA: %s from %s (%s) at %s of %s",
			units.Count(*c.Wrong, "element"), c.Algorithm, c.Transport, units.Size(c.Bytes), c.Title()))
	}
}

func (f *Follower) skip(note string) {
	if slices.Contains(f.skips, note) {
		return
	}
	if f.skips = append(f.skips, note); len(f.skips) > maxListed {
		note = "skipped more; the table, JSON and the stored result give each reason"
	}
	f.SayOnce(note)
}

// End finishes a run.
func (f *Follower) End(e result.End) error {
	f.Bar.Hide()
	err := f.pass(func(s result.Sink) error { return s.End(e) })
	if f.overBudget > 0 {
		f.Note(fmt.Sprintf("the time budget cut the samples of %s; --time-budget raises it", units.Count(f.overBudget, "case")))
	}
	return err
}

// pass stores first, so that a closed pipe loses nothing.
func (f *Follower) pass(to func(result.Sink) error) error {
	if f.Store != nil {
		if err := to(f.Store); err != nil {
			return fmt.Errorf("storing the result: %w", err)
		}
	}
	return to(f.Printer)
}

// SayOnce notes text, unless it has been noted before.
func (f *Follower) SayOnce(text string) {
	if !slices.Contains(f.said, text) {
		f.said = append(f.said, text)
		f.Note(text)
	}
}

// Close prints what is left, also of a run that was cut short.
func (f *Follower) Close() error {
	f.Bar.Hide()
	if err := f.Printer.Close(); err != nil {
		return err
	}
	if f.points > 0 && f.measured == 0 && f.failed == nil {
		return errors.New("nothing was measured: every contender was skipped")
	}
	return nil
}

// Wrong returns an error if any case had wrong data, or any contender failed.
func (f *Follower) Wrong() error {
	var found []string
	if f.wrong > 0 {
		found = append(found, fmt.Sprintf("wrong data in %d of %s", f.wrong, units.Count(f.measured, "case")))
	}
	if f.failed != nil {
		found = append(found, strings.Join(f.failed, ", ")+" failed")
	}
	if found == nil {
		return nil
	}
	return errors.New(strings.Join(found, "; "))
}
