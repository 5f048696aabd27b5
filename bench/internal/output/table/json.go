package table

import (
	"encoding/json"
	"io"

	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// jsonPrinter prints all runs as one document, when it is closed.
type jsonPrinter struct {
	w      io.Writer
	source string
	runs   []jsonRun
	docket result.Docket
}

type jsonRun struct {
	result.Header
	Complete bool      `json:"complete"`
	Rows     []jsonRow `json:"rows"`
}

// A jsonRow has the columns of the CSV in their order, with null for what is not known, and then the samples.
type jsonRow struct {
	fields  []field
	samples []float64
}

func (r jsonRow) MarshalJSON() ([]byte, error) {
	object := []byte("{")
	for _, f := range r.fields {
		object = append(f.cell().AppendJSON(object), ',')
	}
	samples, err := json.Marshal(r.samples)
	return append(append(append(object, `"samples_us":`...), samples...), '}'), err
}

func (p *jsonPrinter) Begin(h result.Header) error {
	p.runs = append(p.runs, jsonRun{Header: h, Rows: []jsonRow{}})
	return p.docket.Begin(h)
}

func (p *jsonPrinter) Point(point []result.Case) error {
	run := &p.runs[len(p.runs)-1]
	for _, v := range result.Verdicts(point) {
		all := append(fields(run.Header, v.Row, p.source), text("skipped", v.Skipped), truth("failed", v.Failed))
		if run.Judging != nil {
			all = append(all, verdictFields(*run.Judging, v)...)
		}
		run.Rows = append(run.Rows, jsonRow{all, v.Samples})
	}
	return p.docket.Point(point)
}

func (p *jsonPrinter) End(e result.End) error {
	p.runs[len(p.runs)-1].Complete = true
	return p.docket.End(e)
}

func (p *jsonPrinter) Close() error {
	if len(p.runs) == 0 {
		return nil
	}
	encoder := json.NewEncoder(p.w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Version int          `json:"version"`
		Verdict *jsonVerdict `json:"verdict,omitempty"`
		Runs    []jsonRun    `json:"runs"`
	}{result.Version, verdictInJSON(p.docket.Runs), p.runs})
}
