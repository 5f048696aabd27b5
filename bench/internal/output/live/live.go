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
	"github.com/tutti-hpc/tutti/internal/units"
)

// maxListed is how many wrong cases, and how many kinds of skip, are named one by one.
const maxListed = 10

// Follower follows runs of collectives.
type Follower = FollowerOf[result.Header, result.Case]

// FollowerOf is the sink of a command.
type FollowerOf[H result.Heading, C result.Measurement[C]] struct {
	Printer table.PrinterOf[H, C]
	Store   result.SinkOf[H, C] // may be nil
	Bar     *progress.Bar       // may be nil
	// Note tells the user something that is not a result.
	Note func(string)

	run                       result.Outline
	points, cases, overBudget int // of that run
	measured, wrong, busy     int // of all runs
	said, skips               []string
	failed                    []string // the contenders that deadlocked or panicked
}

// Begin starts a run.
func (f *FollowerOf[H, C]) Begin(h H) error {
	f.run, f.points, f.cases, f.overBudget = h.Outline(), 0, 0, 0
	f.Bar.Hide()
	for _, caveat := range f.run.Caveats {
		f.SayOnce(caveat)
	}
	defer f.Bar.Show(0, f.run.Planned, f.run.Job)
	return f.pass(result.EventOf[H, C]{Header: &h})
}

// Point takes one comparison.
func (f *FollowerOf[H, C]) Point(cases []C) error {
	f.Bar.Hide()
	for _, c := range cases {
		f.judge(c.Status())
	}
	f.points, f.cases = f.points+1, f.cases+len(cases)
	defer f.Bar.Show(f.run.Done(f.points, f.cases), f.run.Planned, f.run.Job+", "+cases[0].Status().Point)
	return f.pass(result.EventOf[H, C]{Point: cases})
}

func (f *FollowerOf[H, C]) judge(s result.Status) {
	if s.Failed {
		if f.SayOnce(s.Contender + " FAILED: " + s.Skipped); !slices.Contains(f.failed, s.Contender) {
			f.failed = append(f.failed, s.Contender)
		}
		return
	}
	if s.Skipped != "" {
		f.skip("skipped " + s.Contender + ": " + s.Skipped)
		return
	}
	f.measured++
	if s.OverBudget {
		f.overBudget++
	}
	if s.Busy {
		f.busy++
	}
	if s.Wrong == "" {
		return
	}
	if f.wrong++; f.wrong <= maxListed {
		f.Note("WRONG DATA: " + s.Wrong)
	}
}

func (f *FollowerOf[H, C]) skip(note string) {
	if slices.Contains(f.skips, note) {
		return
	}
	if f.skips = append(f.skips, note); len(f.skips) > maxListed {
		note = "skipped more; the table, JSON and the stored result give each reason"
	}
	f.SayOnce(note)
}

// End finishes a run.
func (f *FollowerOf[H, C]) End(e result.End) error {
	f.Bar.Hide()
	err := f.pass(result.EventOf[H, C]{End: &e})
	if f.overBudget > 0 {
		f.Note(fmt.Sprintf("the time budget cut the samples of %s; --time-budget raises it", units.Count(f.overBudget, "case")))
	}
	return err
}

// pass stores first, so that a closed pipe loses nothing.
func (f *FollowerOf[H, C]) pass(e result.EventOf[H, C]) error {
	if f.Store != nil {
		if err := e.Deliver(f.Store); err != nil {
			return fmt.Errorf("storing the result: %w", err)
		}
	}
	return e.Deliver(f.Printer)
}

// SayOnce notes text, unless it has been noted before.
func (f *FollowerOf[H, C]) SayOnce(text string) {
	if !slices.Contains(f.said, text) {
		f.said = append(f.said, text)
		f.Note(text)
	}
}

// Close prints what is left, also of a run that was cut short.
func (f *FollowerOf[H, C]) Close() error {
	f.Bar.Hide()
	if err := f.Printer.Close(); err != nil {
		return err
	}
	if f.busy > 0 {
		f.Note(fmt.Sprintf("the machine was busy: other work took the ranks' cores in %d of %s, which summaries and verdicts leave out",
			f.busy, units.Count(f.measured, "case")))
	}
	if f.skips != nil && f.measured == 0 && f.failed == nil {
		return errors.New("nothing was measured: every contender was skipped")
	}
	return nil
}

// Wrong returns an error if any case had wrong data, or any contender failed.
func (f *FollowerOf[H, C]) Wrong() error {
	var found []string
	if f.wrong > 0 {
		found = append(found, fmt.Sprintf("wrong %s in %d of %s", f.run.Checked, f.wrong, units.Count(f.measured, "case")))
	}
	if f.failed != nil {
		found = append(found, strings.Join(f.failed, ", ")+" failed")
	}
	if found == nil {
		return nil
	}
	return errors.New(strings.Join(found, "; "))
}
