package table

import (
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// An Entry is a row with what the formats of other tools say of its run.
type Entry struct {
	result.Row
	// Run is the same for the rows of one launch or one table, and differs between others.
	Run      int
	Timing   string
	JobRanks int
	// Guessed says that the collective was inferred, and CutOff that the run did not finish.
	Guessed, CutOff bool
	// OutOfBounds is how many checks failed by the verdict of another tool, which its rows need not show.
	OutOfBounds int
}

// entryPrinter prints each run when it has ended.
type entryPrinter struct {
	write   func([]Entry) error
	header  result.Header
	entries []Entry
}

func (p *entryPrinter) Begin(h result.Header) error {
	p.header = h
	return p.flush(true)
}

func (p *entryPrinter) Point(point []result.Case) error {
	for _, row := range result.Rows(point) {
		if row.Skipped == "" {
			p.entries = append(p.entries, Entry{Row: row, Timing: p.header.Timing, JobRanks: max(p.header.Ranks, row.Ranks)})
		}
	}
	return nil
}

func (p *entryPrinter) End(result.End) error { return p.flush(false) }

func (p *entryPrinter) Close() error { return p.flush(true) }

func (p *entryPrinter) flush(cutOff bool) error {
	entries := p.entries
	for i := range entries {
		entries[i].CutOff = cutOff
	}
	p.entries = nil
	return p.write(entries)
}
