// Package table prints results: as tables for people, and for programs as
// CSV, JSON, the table of nccl-tests, or the lines of Go's benchmarks.
package table

import (
	"fmt"
	"io"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// A Printer prints the runs that it is given. Close prints what it has held back.
type Printer interface {
	result.Sink
	io.Closer
}

// Formats lists the names that New accepts.
func Formats() []string { return []string{"table", "csv", "json", "nccl", "benchfmt"} }

// New returns the printer of the named format. source names the file that
// the runs were read from, and is empty for runs that are being measured.
func New(format string, w io.Writer, source string) (Printer, error) {
	switch format {
	case "table":
		return &tablePrinter{w: w}, nil
	case "csv":
		return newCSVPrinter(w, source), nil
	case "json":
		return &jsonPrinter{w: w, source: source}, nil
	case "nccl":
		return &entryPrinter{write: func(entries []Entry) error { return WriteNCCL(w, entries) }}, nil
	case "benchfmt":
		return &entryPrinter{write: NewBenchfmt(w).Rows}, nil
	}
	return nil, fmt.Errorf("unknown format %q; choose from %s", format, strings.Join(Formats(), ", "))
}
