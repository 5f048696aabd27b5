package osu

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
)

func (t *table) sized() bool { return len(t.columns) == 0 || t.columns[0] == "Size" }

func (t *table) lastSize() int64 {
	if len(t.Rows) == 0 {
		return -1
	}
	return t.Rows[len(t.Rows)-1].Size
}

func (p *parser) row(t *table, text logs.Text) bool {
	cells := strings.Fields(text.Text)
	size, whole := logs.Whole(cells[0])
	next := whole && size > 0 && size == 2*t.lastSize()
	if !next && !text.Torn && !logs.LooksLikeRow(cells) {
		return false
	}
	r, err := t.read(text, cells)
	if t.LastLine, t.broken = text.Number, err != nil && (text.Torn || len(cells) < len(t.columns)); err != nil {
		t.Refuse(text.Line, err.Error())
	} else if p.log.Count(1) {
		t.Rows = append(t.Rows, r)
	}
	return true
}

var full = []string{"Min Latency(us)", "Max Latency(us)", "Iterations"}

func (t *table) read(text logs.Text, cells []string) (logs.Row, error) {
	r, columns := logs.NewRow(text.Number), t.columns
	if len(columns) >= 2 && len(cells) == len(columns)+len(full) && !slices.Contains(columns, full[0]) && columns[1] == "Avg Latency(us)" {
		// Some tests of 7.3 print the columns of -f under a heading that lacks them.
		columns = slices.Insert(slices.Clone(columns), 2, full...)
	}
	switch {
	case len(columns) == 0:
		return r, errors.New("no heading says what its columns are")
	case len(cells) != len(columns):
		return r, fmt.Errorf("%d cells under %d column names", len(cells), len(columns))
	case strings.Contains(columns[len(columns)-1], "(") && text.LosesDigits():
		return r, errors.New("its last number is cut short")
	}
	for i, name := range columns {
		if !set(&r, strings.ReplaceAll(name, " ", ""), cells[i]) {
			return r, fmt.Errorf("%s is %.20q", name, cells[i])
		}
	}
	switch {
	case !(r.Time > 0) && !(r.AlgBW > 0 && r.Size > 0):
		return r, errors.New("it has neither a time nor a bandwidth above 0")
	case r.Size <= t.lastSize():
		return r, errors.New("its size does not rise, so it is of another run")
	}
	return r, nil
}

// set reads one cell, and reports whether it fits its column.
func set(r *logs.Row, column, cell string) (ok bool) {
	x, ok := logs.Figure(cell)
	switch column {
	case "Size":
		r.Size, ok = logs.Whole(cell)
	case "Iterations":
		var calls int64
		calls, ok = logs.Whole(cell)
		r.Calls = int(calls)
	case "Validation":
		wrong, known := map[string]int64{"pass": 0, "fail": 1}[strings.ToLower(cell)]
		r.Wrong, ok = &wrong, known
	case "AvgLatency(us)", "Latency(us)", "Overall(us)":
		r.Time = x
	case "MinLatency(us)":
		r.RankMin = x
	case "MaxLatency(us)":
		r.RankMax = x
	case "PureComm.(us)":
		r.Comm = x
	case "Bandwidth(MB/s)", "Bi-Bandwidth(MB/s)", "MB/s":
		r.AlgBW = x / 1e3
	default:
		ok = true
	}
	return ok
}
