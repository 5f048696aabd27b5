package export

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
)

// writeCSV prints one heading. With both collectives and steps it has the columns of both.
func writeCSV(w io.Writer, set *dataset.Set) error {
	var all cells
	if len(set.Raw) > 0 {
		all = rowCells(set.Raw[0])
	}
	if len(set.RawSteps) > 0 {
		all = append(all, stepCells(set.RawSteps[0])...)
	}
	names := dataset.Distinct(all, func(c table.Cell) string { return c.Name })
	out, line := csv.NewWriter(w), make([]string, len(names))
	// The writer keeps its first error.
	_ = out.Write(names)
	write := func(row cells) {
		clear(line)
		for _, cell := range row {
			line[slices.Index(names, cell.Name)] = cell.CSV()
		}
		_ = out.Write(line)
	}
	for _, r := range set.Raw {
		write(rowCells(r))
	}
	for _, s := range set.RawSteps {
		write(stepCells(s))
	}
	out.Flush()
	return out.Error()
}

// version is that of the JSON document.
const version = 1

// A jsonTable describes the run that rows with its source and table_line are from.
type jsonTable struct {
	Source     string            `json:"source"`
	Line       int               `json:"table_line"`
	Tool       logs.Tool         `json:"tool"`
	Version    string            `json:"tool_version,omitempty"`
	Library    string            `json:"library,omitempty"`
	Collective string            `json:"collective"`
	Complete   bool              `json:"complete"`
	Hosts      []string          `json:"hosts,omitempty"`
	Command    string            `json:"command,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
}

// MarshalJSON writes the cells in their order, with null for what is not known.
func (c cells) MarshalJSON() ([]byte, error) {
	object := []byte("{")
	for i, cell := range c {
		if i > 0 {
			object = append(object, ',')
		}
		object = cell.AppendJSON(object)
	}
	return append(object, '}'), nil
}

func writeJSON(w io.Writer, set *dataset.Set) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Format  string      `json:"format"`
		Version int         `json:"version"`
		Tables  []jsonTable `json:"tables"`
		Rows    []cells     `json:"rows"`
		Steps   []cells     `json:"steps"`
	}{
		"mpibench-import", version,
		dataset.Map(set.Tables, func(t *logs.Table) jsonTable {
			return jsonTable{t.Path, t.Line, t.Tool, t.Version, t.Library, t.Collective, !t.CutOff, t.Hosts(), t.Command, t.Env}
		}),
		dataset.Map(set.Raw, rowCells), dataset.Map(set.RawSteps, stepCells),
	})
}
