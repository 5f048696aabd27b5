package table

import (
	"math"
	"strconv"

	"github.com/tutti-hpc/tutti/bench/internal/result"
)

// A field is one column's value in one row. An empty value is not known.
type field struct {
	name, value string
	text        bool // as opposed to a number or a truth value
}

// fields returns the columns of CSV and JSON. Programs read them by name, so
// names and meanings stay as they are, and new columns go at the end.
func fields(h result.Header, r result.Row, source string) []field {
	wrong, root := field{name: "wrong"}, field{name: "root"}
	if r.Wrong != nil {
		wrong = whole("wrong", *r.Wrong)
	}
	if r.Root != result.NoRoot {
		root = whole("root", r.Root)
	}
	repeat := field{name: "repeat"}
	if h.Repeat > 0 {
		repeat = whole("repeat", h.Repeat)
	}
	barrier := field{name: "barrier_us"}
	if r.Barrier > 0 {
		barrier = figure("barrier_us", r.Barrier)
	}
	gpu := ""
	if h.GPU != nil {
		gpu = h.GPU.String()
	}
	return append([]field{
		text("collective", r.Collective), text("algorithm", r.Algorithm), text("ran", r.Ran), text("transport", r.Transport),
		whole("ranks", r.Ranks), whole("nodes", r.Nodes), text("group", r.Group),
		text("dtype", r.Dtype), text("op", r.Op), text("placement", r.Placement),
		whole("bytes", r.Bytes), whole("block_bytes", r.BlockBytes),
		figure("time_us", r.Time), figure("ci_low_us", r.Low), figure("ci_high_us", r.High),
		figure("mean_us", r.Mean), figure("stddev_us", r.StdDev), figure("min_us", r.Min), figure("max_us", r.Max),
		whole("samples", len(r.Samples)),
		figure("algbw_gbs", r.AlgBW), figure("busbw_gbs", r.BusBW), figure("speedup", r.Speedup), wrong,
		text("device", r.Device), text("settings", r.Settings), text("label", r.Label), text("source", source),
		root, text("buffers", r.Buffers), text("timing", h.Timing), whole("calls", r.Calls),
		truth("crowded", h.Crowded), truth("over_budget", r.OverBudget),
		whole("groups", max(r.Groups, 1)), whole("job_ranks", max(h.Ranks, r.Ranks)), truth("pretended", h.Pretended > 0), repeat,
		text("gpu", gpu), barrier,
	}, fitFields(r)...)
}

func text(name, s string) field { return field{name, s, true} }

func truth(name string, b bool) field { return field{name: name, value: strconv.FormatBool(b)} }

func whole[N int | int64](name string, n N) field {
	return field{name: name, value: strconv.FormatInt(int64(n), 10)}
}

// figure keeps six significant digits, and never uses an exponent, which sort and awk may misread.
func figure(name string, x float64) field {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return field{name: name}
	}
	return field{name: name, value: strconv.FormatFloat(Rounded(x, 6), 'f', -1, 64)}
}

// Rounded returns x with so many significant digits.
func Rounded(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return rounded
}
