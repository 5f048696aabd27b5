package table

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// csvPrinter prints one row for each case that ran, as soon as its comparison is done.
type csvPrinter struct {
	w      *csv.Writer
	source string
	header result.Header
	named  bool // the row of column names has been printed
}

func newCSVPrinter(w io.Writer, source string) *csvPrinter {
	return &csvPrinter{w: csv.NewWriter(w), source: source}
}

func (p *csvPrinter) Begin(h result.Header) error {
	p.header = h
	if p.named {
		return nil
	}
	p.named = true
	var names []string
	for _, f := range fields(h, result.Row{}, "") {
		names = append(names, f.name)
	}
	return p.w.WriteAll([][]string{names})
}

func (p *csvPrinter) Point(point []result.Case) error {
	var lines [][]string
	for _, row := range result.Rows(point) {
		if row.Skipped != "" {
			continue
		}
		var cells []string
		for _, f := range fields(p.header, row, p.source) {
			cells = append(cells, f.cell().CSV())
		}
		lines = append(lines, cells)
	}
	return p.w.WriteAll(lines)
}

func (p *csvPrinter) End(result.End) error { return nil }

func (p *csvPrinter) Close() error { return nil }

// Inert puts an apostrophe before the text of a CSV cell if a spreadsheet would run it as a formula.
func Inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}
