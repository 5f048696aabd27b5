package nccl

import (
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
)

// Take reads one line. The start of a row that a message of NCCL's has cut waits for the next line, which may be its rest.
func (p *parser) Take(text logs.Text) bool {
	if start := p.cut; start.Text != "" {
		p.cut = logs.Text{}
		if whole, ok := splice(start, text); ok {
			text = whole
		} else {
			p.take(start)
		}
	}
	if text.Cut && text.StartsWithDigit() && len(text.Text) < 1<<10 && p.current(text) != nil {
		p.cut = text
		return true
	}
	return p.take(text)
}

// splice joins two pieces of a row. The cut may lie between cells or within one.
func splice(start, rest logs.Text) (logs.Text, bool) {
	before, after := strings.Fields(start.Text), strings.Fields(rest.Text)
	if start.Stream != rest.Stream || len(after) == 0 {
		return rest, false
	}
	gap := " "
	if !start.SpaceAfter && !rest.SpaceBefore && isCell(before[len(before)-1]+after[0]) {
		gap = ""
	} else if !isCell(after[0]) || startsRow(after) {
		return rest, false
	}
	rest.Line, rest.Spliced = logs.Line{Number: start.Number, Text: start.Text + gap + rest.Text}, true
	return rest, true
}

func isCell(cell string) bool {
	_, isFigure := logs.Figure(cell)
	_, width := logs.Dtype(cell)
	padded := len(cell) > 1 && cell[0] == '0' && cell[1] != '.' && cell[1] != 'e'
	return isFigure && !padded || cell == "-1" || cell == "N/A" || isOperator(cell) || width > 0
}
