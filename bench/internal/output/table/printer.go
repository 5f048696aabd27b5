// Package table prints results: as tables for people, and for programs as
// CSV, JSON, the table of nccl-tests, or the lines of Go's benchmarks.
package table

import (
	"fmt"
	"io"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// A PrinterOf prints the runs that it is given. Close prints what it has held back.
type PrinterOf[H result.Heading, C result.Measurement[C]] interface {
	result.SinkOf[H, C]
	io.Closer
}

// Formats lists the names that New and Import accept.
func Formats() []string { return []string{"table", "csv", "json", "nccl", "benchfmt"} }

// New returns the printer of collectives in the named format. source names the
// file that the runs were read from, and is empty for runs that are being measured.
func New(format string, w io.Writer, source string) (PrinterOf[result.Header, result.Case], error) {
	switch format {
	case "table":
		return &tablePrinter{w: w}, nil
	case "csv":
		return &csvPrinter[result.Header, result.Case]{w: w, records: func(h result.Header, point []result.Case) (all []Record) {
			for _, row := range result.Rows(point) {
				all = append(all, rowRecord(h, row, source))
			}
			return all
		}}, nil
	case "json":
		return &documentPrinter[result.Header, result.Case]{write: func(runs []result.Run) error { return runsInJSON(w, runs, source) }}, nil
	case "nccl":
		return &runPrinter{write: func(rows []dataset.Row) error { return writeNCCL(w, rows) }}, nil
	case "benchfmt":
		return &runPrinter{write: newBenchWriter(w).rows}, nil
	}
	return nil, unknownFormat(format, Formats())
}

// PipelineFormats lists the names that NewPipeline accepts.
func PipelineFormats() []string { return []string{"table", "csv", "json"} }

// NewPipeline returns the printer of a pipeline's runs in the named format.
func NewPipeline(format string, w io.Writer) (PrinterOf[outcome.Header, outcome.Case], error) {
	switch format {
	case "table":
		return &stepPrinter{w: w}, nil
	case "csv":
		return &csvPrinter[outcome.Header, outcome.Case]{w: w, records: func(_ outcome.Header, point []outcome.Case) (all []Record) {
			for _, c := range point {
				all = append(all, stepRecord(c.Row()))
			}
			return all
		}}, nil
	case "json":
		return &documentPrinter[outcome.Header, outcome.Case]{write: func(runs []pipelineRun) error { return stepsInJSON(w, runs) }}, nil
	}
	return nil, unknownFormat(format, PipelineFormats())
}

func unknownFormat(format string, known []string) error {
	return fmt.Errorf("unknown format %q; choose from %s", format, strings.Join(known, ", "))
}

// A csvPrinter prints one row for each case that ran, as soon as its comparison is done.
type csvPrinter[H result.Heading, C result.Measurement[C]] struct {
	w       io.Writer
	records func(H, []C) []Record // one for each case

	out    *CSV // nil before the first run
	header H
}

func (p *csvPrinter[H, C]) Begin(h H) error {
	if p.header = h; p.out == nil {
		p.out = NewCSV(p.w, p.records(h, make([]C, 1))[0])
	}
	return p.out.Flush()
}

func (p *csvPrinter[H, C]) Point(point []C) error {
	for i, record := range p.records(p.header, point) {
		if point[i].Status().Skipped == "" {
			p.out.Write(record)
		}
	}
	return p.out.Flush()
}

func (*csvPrinter[H, C]) End(result.End) error { return nil }

func (*csvPrinter[H, C]) Close() error { return nil }

// A documentPrinter prints all runs together, when it is closed.
type documentPrinter[H result.Heading, C result.Measurement[C]] struct {
	result.CollectorOf[H, C]
	write func([]result.RunOf[H, C]) error
}

func (p *documentPrinter[H, C]) Close() error {
	if len(p.Runs) == 0 {
		return nil
	}
	return p.write(p.Runs)
}

// A runPrinter prints the rows of each run when it has ended, as if they had been imported.
type runPrinter struct {
	write  func([]dataset.Row) error
	header result.Header
	rows   []dataset.Row
}

func (p *runPrinter) Begin(h result.Header) error {
	p.header = h
	return p.flush(true)
}

func (p *runPrinter) Point(point []result.Case) error {
	for _, row := range result.Rows(point) {
		if row.Skipped == "" {
			p.rows = append(p.rows, dataset.Row{Row: row, Timing: p.header.Timing, JobRanks: max(p.header.Ranks, row.Ranks)})
		}
	}
	return nil
}

func (p *runPrinter) End(result.End) error { return p.flush(false) }

func (p *runPrinter) Close() error { return p.flush(true) }

func (p *runPrinter) flush(cutOff bool) error {
	rows := p.rows
	for i := range rows {
		rows[i].Incomplete = cutOff
	}
	p.rows = nil
	return p.write(rows)
}
