// Package present takes the outcome of a pipeline study as it arrives. It stores
// and prints it, shows progress, says what limits it, and judges it at the end.
package present

import (
	"errors"
	"fmt"
	"io"

	"github.com/tutti-hpc/tutti/bench/internal/output/progress"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result/units"
)

// A format writes the text that each event adds to the output, and then whatever it has held back.
type format interface {
	add(outcome.Event) error
	finish() error
}

// Formats lists the names that New accepts.
func Formats() []string { return []string{"table", "csv", "json"} }

// maxListed is how many wrong cases are named one by one.
const maxListed = 10

// Presenter takes the events of any number of runs.
type Presenter struct {
	Store io.Writer     // gets the stored form; may be nil
	Bar   *progress.Bar // may be nil

	format format
	note   func(string)
	said   map[string]bool

	done, total              int // cases of this run
	measured, skipped, wrong int // cases of all runs
}

// New returns a presenter that prints to w in one of the [Formats], and passes to note all that is not a result.
func New(name string, w io.Writer, note func(string)) *Presenter {
	formats := map[string]format{"table": &tableFormat{w: w}, "csv": &csvFormat{w: w}, "json": &jsonFormat{w: w}}
	return &Presenter{format: formats[name], note: note, said: map[string]bool{}}
}

// Take handles one event. It stores first, so that a closed pipe loses nothing.
func (p *Presenter) Take(e outcome.Event) error {
	p.Bar.Hide()
	if p.Store != nil {
		if err := e.Store(p.Store); err != nil {
			return fmt.Errorf("storing the result: %w", err)
		}
	}
	var where string
	if h := e.Header; h != nil {
		p.done, p.total, where = 0, h.Cases, units.Count(h.Stages, "stage")
		if h.Crowded {
			p.SayOnce("there are more ranks than cores, so stages take turns and the times do not show what a pipeline gains")
		}
		if h.GPU != nil && h.GPU.Devices < h.Stages {
			p.SayOnce("there are more stages than GPUs, so they share one and the times do not show what a pipeline gains")
		}
		if h.Stages == 1 {
			p.SayOnce("one stage sends nothing, so its times are those of the compute alone, whatever the backend")
		}
	}
	for _, c := range e.Point {
		p.judge(c)
		p.done, where = p.done+1, fmt.Sprintf("%s, batch %d", units.Count(c.Stages, "stage"), c.Batch)
	}
	if err := p.format.add(e); err != nil {
		return err
	}
	if p.done < p.total {
		p.Bar.Show(p.done, p.total, where)
	}
	return nil
}

// Replay takes all of a stored run, one batch and microbatch size at a time.
func (p *Presenter) Replay(run outcome.Run) error {
	events := []outcome.Event{{Header: &run.Header}}
	for _, c := range run.Cases {
		if last := &events[len(events)-1]; last.Point != nil && last.Point[0].Batch == c.Batch && last.Point[0].Microbatch == c.Microbatch {
			last.Point = append(last.Point, c)
		} else {
			events = append(events, outcome.Event{Point: []outcome.Case{c}})
		}
	}
	if run.End != nil {
		events = append(events, outcome.Event{End: run.End})
	}
	for _, e := range events {
		if err := p.Take(e); err != nil {
			return err
		}
	}
	return nil
}

func (p *Presenter) judge(c outcome.Case) {
	if c.Skipped != "" {
		p.skipped++
		p.SayOnce(fmt.Sprintf("skipped %s: %s", c.Backend, c.Skipped))
		return
	}
	if p.measured++; !c.IsWrong() {
		return
	}
	if p.wrong++; p.wrong <= maxListed {
		p.note(fmt.Sprintf("WRONG DATA: %s of the outputs and gradients from %s, with a batch of %d in microbatches of %d on %s",
			units.Count(*c.Wrong, "element"), c.Backend, c.Batch, c.Microbatch, units.Count(c.Stages, "stage")))
	}
}

// SayOnce notes text, unless it has been noted before.
func (p *Presenter) SayOnce(text string) {
	if !p.said[text] {
		p.said[text] = true
		p.note(text)
	}
}

// Close prints what is left, also of a run that was cut short.
func (p *Presenter) Close() error {
	p.Bar.Hide()
	err := p.format.finish()
	if err == nil && p.skipped > 0 && p.measured == 0 {
		return errors.New("nothing was measured: every backend was skipped")
	}
	return err
}

// Wrong returns an error if any case had wrong outputs or gradients.
func (p *Presenter) Wrong() error {
	if p.wrong > 0 {
		return fmt.Errorf("wrong outputs or gradients in %d of %s", p.wrong, units.Count(p.measured, "case"))
	}
	return nil
}
