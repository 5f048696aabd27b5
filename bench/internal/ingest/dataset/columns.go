package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/ingest/logs"
	"github.com/tutti-hpc/tutti/bench/internal/ingest/nccl"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result"
)

var collectiveLayout = layout{
	required: []string{"collective", "algorithm", "ranks", "bytes", "time_us"},
	figures:  []string{"time_us", "mean_us", "stddev_us", "algbw_gbs", "busbw_gbs", "speedup"},
	add:      addRow,
}

var pipelineLayout = layout{
	required: []string{"backend", "batch", "microbatch", "tokens_per_s", "iteration_ms"},
	figures:  []string{"tokens_per_s", "iteration_ms", "min_ms", "max_ms"},
	optional: []string{"backend"},
	add:      addStep,
}

var rcclLayout = layout{
	required: []string{"collective", "size", "type", "inplace", "time", "algbw", "busbw"},
	figures:  []string{"time", "algbw", "busbw"},
	add:      addPrinted,
}

func addPrinted(s *sheet, r *record) {
	count := func(name string) int { return int(min(r.whole(name, 0, 0), logs.MaxRanks)) }
	printed := nccl.Record{
		Line: r.line, Job: nccl.Job{Collective: r.name("collective"), Nodes: count("nodes"), Processes: count("ranks"), GPUs: max(count("gpusperrank"), count("gpus"))},
		Size: r.whole("size", 0, -1), Type: r.word("type"), Op: r.word("redop"), InPlace: r.truth("inplace"),
		Time: r.figure("time"), AlgBW: r.figure("algbw"), BusBW: r.figure("busbw"), Wrong: r.figure("wrong"),
	}
	// A row with the node count that has lost its last cell fits the heading without.
	if printed.Type == "" || startsWithDigit(printed.Type) {
		r.err = nil
		r.fail("type", "the name of a type")
	}
	if r.err == nil {
		s.printed = append(s.printed, printed)
	}
}

func (r *record) origin() Origin {
	return Origin{
		Source: r.source, Platform: r.text("gpu"), GPU: r.text("gpu"), Count: int(r.whole("samples", 0, 0)), Launches: 1,
		Crowded: r.truth("crowded"), Pretended: r.truth("pretended"), Incomplete: r.truth("incomplete"),
	}
}

// foreign reads the columns that import adds. They may say that the row lacks a size or a time.
func (r *record) foreign() Foreign {
	if r.unknown("tool") {
		return Foreign{}
	}
	return Foreign{
		Tool: logs.ToolNamed(r.text("tool")), Line: int(r.whole("line", 0, 0)), TableLine: int(r.whole("table_line", 0, 0)), Guessed: r.truth("guessed"),
		NoBytes: r.unknown("bytes") && !r.unknown("block_bytes"), NoBlockBytes: r.unknown("block_bytes"), RateOnly: r.unknown("time_us") && !r.unknown("algbw_gbs"),
		RankMin: orZero(r.figure("rank_min_us")), RankMax: orZero(r.figure("rank_max_us")), Comm: orZero(r.figure("comm_us")),
	}
}

func addRow(s *sheet, r *record) {
	foreign, size := r.foreign(), "bytes"
	if foreign.NoBytes {
		size = "block_bytes"
	}
	c := result.Case{
		Series: result.Series{
			Collective: r.name("collective"), Nodes: int(r.whole("nodes", 0, 0)),
			Group: cmp.Or(r.word("group"), result.Global), Device: cmp.Or(r.word("device"), "cpu"),
			Dtype: r.word("dtype"), Op: r.word("op"), Root: int(r.whole("root", result.NoRoot, result.NoRoot)),
			Placement: cmp.Or(r.word("placement"), result.OutOfPlace), Buffers: cmp.Or(r.word("buffers"), result.OrdinaryBuffers),
			Settings: r.text("settings"), Label: r.text("label"),
		},
		Bytes: r.whole(size, 0, -1), Algorithm: r.name("algorithm"), Ran: r.word("ran"), Transport: r.word("transport"),
		Calls: int(r.whole("calls", 0, 0)), OverBudget: r.truth("over_budget"), Wrong: r.wrong(),
	}
	if foreign.Tool == "" || !r.unknown("ranks") {
		c.Ranks = int(r.whole("ranks", 1, 0))
	}
	if barrier := r.figure("barrier_us"); barrier > 0 {
		c.Barrier = barrier
	}
	c.BlockBytes = r.whole("block_bytes", 0, c.Bytes)
	if c.Transport == "" && c.Algorithm == result.MPI {
		c.Transport = result.Vendor
	}
	row := Row{Origin: r.origin(), Timing: r.word("timing"), Foreign: foreign, Repeat: int(r.whole("repeat", 0, 0)), Row: result.Row{
		Case: c,
		Mean: r.figure("mean_us"), StdDev: r.figure("stddev_us"), Min: r.figure("min_us"), Max: r.figure("max_us"),
		Speedup: r.figure("speedup"),
	}}
	r.readTime(&row, s.Ranks)
	row.Low, row.High = r.interval("ci_low_us", "ci_high_us", row.Time)
	if c.Group == result.Global {
		row.JobRanks = row.Ranks
	} else {
		row.JobRanks, row.Groups = int(r.whole("job_ranks", 0, 0)), int(r.whole("groups", 0, 0))
	}
	if !row.Valid() || row.Speedup == 0 {
		row.Speedup = math.NaN()
	}
	if r.err == nil {
		s.Rows = append(s.Rows, row)
	}
}

// readTime reads the time and what follows from it. The row of another tool keeps its bandwidths, and may get the rank count that it lacked.
func (r *record) readTime(row *Row, ranks int) {
	if row.RateOnly {
		row.AlgBW = r.time("algbw_gbs")
		if row.fillIn(); row.Bytes == 0 {
			r.fail("bytes", "a size that has a bandwidth")
		}
	} else {
		row.Time = r.time("time_us")
	}
	if row.Ranks == 0 && ranks > 0 && row.Bytes < math.MaxInt64/int64(ranks) {
		if row.Ranks = ranks; row.NoBytes {
			row.Bytes *= int64(ranks)
		} else if row.NoBlockBytes && logs.Blocked(row.Collective) {
			row.BlockBytes /= int64(ranks)
		}
		row.NoBytes, row.NoBlockBytes = false, false
	}
	if row.deriveBandwidth(); row.Tool != "" && !r.unknown("algbw_gbs") && !r.unknown("busbw_gbs") {
		row.AlgBW, row.BusBW = r.figure("algbw_gbs"), r.figure("busbw_gbs")
	}
}

// inferRequests works out which transports were asked for, which CSV does not say.
// Only auto is left to choose, unless it ran on two transports at one size.
func inferRequests(s *Set) {
	type call struct {
		source string
		result.Series
		bytes int64
	}
	autos := GroupBy(Filter(s.Rows, func(r Row) bool { return r.Algorithm == result.Auto }), func(r Row) call { return call{r.Source, r.Series, r.Bytes} })
	asked := slices.ContainsFunc(autos, func(rows []Row) bool { return len(Distinct(rows, func(r Row) string { return r.Transport })) > 1 })
	for i, r := range s.Rows {
		if r.Algorithm != result.Auto || asked {
			s.Rows[i].Requested = r.Transport
		}
	}
}

func addStep(s *sheet, r *record) {
	if !r.has("backend") && !r.unknown("batch") && r.noTimes() {
		s.Notes = append(s.Notes, Warning{s.path, r.line, fmt.Sprintf("batch %.20s with microbatch %.20s has no figures", r.text("batch"), r.text("microbatch"))})
		return
	}
	count := func(name string) int { return int(r.whole(name, 0, 0)) }
	origin := r.origin()
	step := Step{Origin: origin, Row: outcome.Row{
		Case: outcome.Case{
			Transport: r.word("transport"),
			Batch:     int(r.whole("batch", 1, 0)), Microbatch: int(r.whole("microbatch", 1, 0)), Wrong: r.wrong(),
			Setup: outcome.Setup{
				Stages: count("stages"), Nodes: count("nodes"), Crowded: origin.Crowded, Device: r.word("device"), Label: r.text("label"),
				Model: outcome.Model{Sequence: count("sequence"), Width: count("width"), Hidden: count("hidden"), Layers: count("layers")},
			},
		},
		TokensPerS: r.time("tokens_per_s"), IterationMS: r.time("iteration_ms"),
		MinMS: r.figure("min_ms"), MaxMS: r.figure("max_ms"),
	}}
	if r.has("backend") {
		step.Backend = r.name("backend")
	} else {
		step.Backend = backendOf(r.title, s.path)
	}
	step.Device = cmp.Or(step.Device, map[string]string{"nccl": "cuda", "nvshmem": "cuda", "rccl": "rocm"}[step.Backend], "cpu")
	step.Stages = cmp.Or(step.Stages, s.Ranks)
	step.LowMS, step.HighMS = r.interval("ci_low_ms", "ci_high_ms", step.IterationMS)
	if step.Microbatch > step.Batch {
		r.fail("microbatch", "a part of the batch")
	}
	if r.err == nil {
		s.Steps = append(s.Steps, step)
	}
}
