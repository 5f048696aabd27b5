package imb

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
)

var reasons = []string{"time-out", "out-of-mem", "int-overflow"}

func (p *parser) row(t *table, text logs.Text) bool {
	cells := strings.Fields(text.Text)
	for i, cell := range cells[:min(len(cells), 3)] {
		if reason := strings.TrimRight(cell, ".;"); i > 0 && slices.Contains(reasons, reason) && p.log.Count(1) {
			size, _ := logs.Whole(cells[i-1])
			t.Skipped, t.LastLine = append(t.Skipped, logs.Skip{Line: text.Number, Size: size, Reason: reason}), text.Number
			return true
		}
	}
	size, whole := logs.Whole(cells[0])
	next := whole && len(t.Rows) > 0 && size == 2*t.Rows[len(t.Rows)-1].Size
	if !next && !text.Torn && !logs.LooksLikeRow(cells) {
		return false
	}
	t.LastLine = text.Number
	if r, err := t.read(text, cells); err != nil {
		t.Refuse(text.Line, err.Error())
	} else if p.log.Count(1) {
		t.Rows, t.indented = append(t.Rows, r), text.SpaceBefore
	}
	return true
}

func (t *table) read(text logs.Text, cells []string) (logs.Row, error) {
	r := logs.NewRow(text.Number)
	switch {
	case t.columns == nil:
		return r, errors.New("no heading says what its columns are")
	case len(cells) != len(t.columns):
		return r, fmt.Errorf("%d cells under %d column names", len(cells), len(t.columns))
	case strings.Contains(t.columns[len(cells)-1], "[") && text.LosesDigits():
		return r, errors.New("its last number is cut short")
	}
	for i, name := range t.columns {
		if !set(&r, name, cells[i]) {
			return r, fmt.Errorf("%s is %.20q", name, cells[i])
		}
	}
	if t.indented && !text.SpaceBefore && r.Size < t.Rows[len(t.Rows)-1].Size {
		return r, errors.New("the start of its size is missing")
	}
	if !slices.Contains(t.columns, "t_ovrl[usec]") && r.Comm >= 0 {
		r.Time, r.Comm = r.Comm, r.Time
	}
	if !(r.Time > 0) && !(r.AlgBW > 0 && r.Size > 0) {
		return r, errors.New("it has neither a time nor a bandwidth above 0")
	}
	return r, nil
}

// set reads one cell, and reports whether it fits its column.
func set(r *logs.Row, column, cell string) (ok bool) {
	x, ok := logs.Figure(cell)
	switch column {
	case "bytes":
		r.Size, ok = logs.Whole(cell)
	case "repetitions":
		var calls int64
		calls, ok = logs.Whole(cell)
		r.Calls = int(calls)
	case "t[usec]", "t_avg[usec]", "t_ovrl[usec]":
		r.Time = x
	case "t_min[usec]":
		r.RankMin = x
	case "t_max[usec]":
		r.RankMax = x
	case "t_pure[usec]":
		r.Comm = x
	case "Mbytes/sec":
		r.AlgBW = x / 1e3
	case "defects":
		if r.Wrong = new(int64); x > 0 {
			*r.Wrong = 1
		}
	default:
		ok = true
	}
	return ok
}
