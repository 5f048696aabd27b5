// Package export prints what was read from results and logs, in the formats of mpibench import.
package export

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/dataset"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/output/table"
)

// Write prints the set's raw measurements in one of [render.Formats]. It passes to note what the format has no place for.
func Write(w io.Writer, format string, set *dataset.Set, note func(string)) error {
	switch format {
	case "table":
		return writeTables(w, set)
	case "csv":
		return writeCSV(w, set)
	case "json":
		return writeJSON(w, set)
	case "nccl":
		return writeNCCL(w, set, note)
	case "benchfmt":
		return writeBenchfmt(w, set)
	}
	return fmt.Errorf("unknown format %q", format)
}

func writeNCCL(w io.Writer, set *dataset.Set, note func(string)) error {
	if i := slices.IndexFunc(set.Raw, func(r dataset.Row) bool { return r.NoBytes || r.NoBlockBytes && logs.Blocked(r.Collective) }); i >= 0 {
		return fmt.Errorf("%s: the sizes of --format nccl take the rank count; give it with --ranks", table.Printable(set.Raw[i].Source))
	}
	if len(set.Raw) == 0 {
		return errors.New("--format nccl has no form for the steps of a pipeline; use csv")
	}
	if len(set.RawSteps) > 0 {
		note("warning: the steps of a pipeline are left out, since --format nccl has no form for them")
	}
	return table.WriteNCCL(w, entries(set.Raw))
}

func writeBenchfmt(w io.Writer, set *dataset.Set) error {
	out, all := table.NewBenchfmt(w), entries(set.Raw)
	for i, r := range set.Raw {
		if r.NoBytes {
			all[i].Bytes, all[i].AlgBW = 0, math.NaN()
		}
	}
	err := out.Rows(all)
	for i := 0; err == nil && i < len(set.RawSteps); i++ {
		err = out.Step(set.RawSteps[i].Row)
	}
	return err
}

// A run is what the rows of one launch or one table have in common.
type run struct {
	source            string
	table             *logs.Table
	launch            *dataset.Launch
	tableLine, repeat int
}

func runOf(r dataset.Row) run { return run{r.Source, r.Table, r.Launch, r.TableLine, r.Repeat} }

func entries(rows []dataset.Row) []table.Entry {
	numbers := map[run]int{}
	return dataset.Map(rows, func(r dataset.Row) table.Entry {
		if _, ok := numbers[runOf(r)]; !ok {
			numbers[runOf(r)] = len(numbers)
		}
		e := table.Entry{Row: r.Row, Run: numbers[runOf(r)], Timing: r.Timing, JobRanks: r.JobRanks, Guessed: r.Guessed, CutOff: r.Incomplete}
		if t := r.Table; t != nil && t.Footer != nil && t.Footer.Failed {
			e.OutOfBounds = max(int(t.Footer.OutOfBounds), 1)
		}
		return e
	})
}
