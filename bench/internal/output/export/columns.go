package export

import (
	"math"
	"slices"
	"strconv"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// cells is one row, by column.
type cells []table.Cell

func (c cells) set(name, value string) {
	c[slices.IndexFunc(c, func(cell table.Cell) bool { return cell.Name == name })].Value = value
}

// count leaves 0 empty, which is what a count is when it is not known.
func count(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// exact keeps all the digits that another tool printed. It leaves 0 empty.
func exact(x float64) string {
	if !(x > 0) || math.IsInf(x, 0) {
		return ""
	}
	return strconv.FormatFloat(table.Rounded(x, 14), 'f', -1, 64)
}

// rowCells returns the columns of the measuring command, and then those that only a log can fill.
func rowCells(r dataset.Row) cells {
	h := result.Header{Timing: r.Timing, Crowded: r.Crowded, Ranks: r.JobRanks, Repeat: r.Repeat}
	if r.Pretended {
		h.Pretended = 1
	}
	c := cells(table.Cells(h, r.Row, r.Source))
	c.set("ranks", count(r.Ranks))
	c.set("nodes", count(r.Nodes))
	c.set("job_ranks", count(max(r.JobRanks, r.Ranks)))
	c.set("samples", count(r.Count))
	c.set("calls", count(r.Calls))
	c.set("gpu", r.GPU)
	if r.Tool != "" {
		c.set("time_us", exact(r.Time))
		c.set("crowded", "")
	}
	for name, unknown := range map[string]bool{"bytes": r.NoBytes, "block_bytes": r.NoBlockBytes, "time_us": r.RateOnly} {
		if unknown {
			c.set(name, "")
		}
	}
	return append(c, cells{
		{Name: "tool", Value: string(r.Tool), Text: true},
		{Name: "line", Value: count(r.Line)}, {Name: "table_line", Value: count(r.TableLine)},
		{Name: "guessed", Value: strconv.FormatBool(r.Guessed)}, {Name: "incomplete", Value: strconv.FormatBool(r.Incomplete)},
		{Name: "rank_min_us", Value: exact(r.RankMin)}, {Name: "rank_max_us", Value: exact(r.RankMax)}, {Name: "comm_us", Value: exact(r.Comm)},
	}...)
}

// stepCells returns the columns of the pipeline command, and the source.
func stepCells(s dataset.Step) cells {
	var c cells
	for _, column := range outcome.Columns() {
		cell := table.Cell{Name: column.Name, Value: column.Value(s.Row), Text: column.Text}
		if cell.Value == "0" && !cell.Text && cell.Name != "wrong" {
			cell.Value = ""
		}
		c = append(c, cell)
	}
	c.set("samples", count(s.Count))
	if len(s.Samples) == 0 {
		c.set("tokens_per_s", exact(s.TokensPerS))
		c.set("iteration_ms", exact(s.IterationMS))
	}
	return append(c, table.Cell{Name: "source", Value: s.Source, Text: true})
}
