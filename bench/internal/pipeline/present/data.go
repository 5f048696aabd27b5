package present

import (
	"encoding/csv"
	"encoding/json"
	"io"

	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
)

// csvFormat prints a row for each case that ran.
type csvFormat struct {
	w     io.Writer
	named bool // the row of column names has been printed
}

func (f *csvFormat) add(e outcome.Event) error {
	var lines [][]string
	line := func(cell func(outcome.Column) string) {
		var cells []string
		for _, column := range outcome.Columns() {
			text := cell(column)
			if column.Text {
				text = table.Inert(text)
			}
			cells = append(cells, text)
		}
		lines = append(lines, cells)
	}
	if !f.named {
		f.named = true
		line(func(column outcome.Column) string { return column.Name })
	}
	for _, c := range e.Point {
		if row := c.Row(); c.Skipped == "" {
			line(func(column outcome.Column) string { return column.Value(row) })
		}
	}
	return csv.NewWriter(f.w).WriteAll(lines)
}

func (*csvFormat) finish() error { return nil }

// jsonFormat prints all runs as one document, at the end.
type jsonFormat struct {
	w    io.Writer
	runs []*jsonRun
}

type jsonRun struct {
	outcome.Header
	Complete bool                         `json:"complete"`
	Rows     []map[string]json.RawMessage `json:"rows"`
}

func (f *jsonFormat) add(e outcome.Event) error {
	if e.Header != nil {
		f.runs = append(f.runs, &jsonRun{Header: *e.Header, Rows: []map[string]json.RawMessage{}})
	}
	run := f.runs[len(f.runs)-1]
	run.Complete = e.End != nil
	for _, c := range e.Point {
		samples, err := json.Marshal(c.Samples)
		if err != nil {
			return err
		}
		row, object := c.Row(), map[string]json.RawMessage{"samples_ms": samples, "skipped": jsonValue(c.Skipped, true)}
		for _, column := range outcome.Columns() {
			object[column.Name] = jsonValue(column.Value(row), column.Text)
		}
		run.Rows = append(run.Rows, object)
	}
	return nil
}

// jsonValue encodes a cell. An empty one is nil, which is printed as null.
func jsonValue(cell string, text bool) json.RawMessage {
	switch {
	case cell == "":
		return nil
	case text:
		quoted, _ := json.Marshal(cell) // A string always encodes.
		return quoted
	}
	return json.RawMessage(cell)
}

func (f *jsonFormat) finish() error {
	if f.runs == nil {
		return nil
	}
	document, err := json.MarshalIndent(struct {
		Format  string     `json:"format"`
		Version int        `json:"version"`
		Runs    []*jsonRun `json:"runs"`
	}{outcome.Format, outcome.Version, f.runs}, "", "  ")
	if err == nil {
		_, err = f.w.Write(append(document, '\n'))
	}
	return err
}
