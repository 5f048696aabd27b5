package logs

import (
	"math"
	"slices"
	"strings"

	"github.com/tutti-hpc/tutti/bench/internal/result"
)

var (
	blocked = []string{
		"alltoall", "alltoallv", "alltoallw", "allgather", "allgatherv", "gather", "gatherv", "scatter", "scatterv",
		"reduce_scatter", "reduce_scatter_block", "hypercube",
	}
	rooted   = []string{"broadcast", "reduce", "gather", "gatherv", "scatter", "scatterv"}
	reducing = []string{"allreduce", "allreduce_bias", "reduce", "reduce_scatter", "reduce_scatter_block", "reduce_local", "scan", "exscan"}
	known    = slices.Concat(blocked, rooted, reducing, []string{"barrier", "sendrecv"})
)

// Name returns our name for what a tool calls "All-to-All", "Bcast", "Iallreduce" or "reduce_scatter_perf".
// Another name is only put in lower case, with an underscore between its words.
func Name(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r > 'z' || !isLetter(byte(r)) && !isDigit(byte(r)) })
	words = slices.DeleteFunc(words, func(word string) bool { return word == "perf" || word == "mpi" })
	joined := strings.Replace(strings.Join(words, ""), "bcast", "broadcast", 1)
	for _, name := range known {
		if prefix, ok := strings.CutSuffix(joined, strings.ReplaceAll(name, "_", "")); ok && (prefix == "" || prefix == "i") {
			return prefix + name
		}
	}
	if len(words) == 0 || len(joined) > 60 {
		return Unknown
	}
	return strings.Join(words, "_")
}

// plain returns the blocking collective that a non-blocking or persistent one stands for.
func plain(collective string) string {
	name := strings.TrimSuffix(strings.TrimSuffix(collective, "_persistent"), "_pure")
	if rest, ok := strings.CutPrefix(name, "i"); ok && slices.Contains(known, rest) {
		return rest
	}
	return name
}

// IsCollective reports whether the name is that of a collective of MPI or NCCL.
func IsCollective(name string) bool { return slices.Contains(known, plain(name)) }

// Blocked reports whether the collective's bytes are a block for each rank.
func Blocked(collective string) bool { return slices.Contains(blocked, plain(collective)) }

// Rooted reports whether the collective has a root.
func Rooted(collective string) bool { return slices.Contains(rooted, plain(collective)) }

// Reduces reports whether the collective has an operator.
func Reduces(collective string) bool { return slices.Contains(reducing, plain(collective)) }

var sameFactor = strings.NewReplacer("alltoallw", "alltoall", "hypercube", "allgather", "_bias", "")

// BusFactor is result.BusFactor for the names of all tools. It is NaN if it takes a name or a rank count that is not known.
func BusFactor(collective string, ranks int) float64 {
	name := sameFactor.Replace(plain(collective))
	if collective == Unknown || strings.Contains(name, "neighbor") || ranks == 0 && (name == "allreduce" || Blocked(name)) {
		return math.NaN()
	}
	return result.BusFactor(name, max(ranks, 1))
}

// Resize fills in the row's Bytes and BlockBytes from its Size. For a Blocked collective, isBlock says which of the two that is.
func (t *Table) Resize(r *Row, isBlock bool) {
	r.Bytes, r.BlockBytes = r.Size, r.Size
	switch ranks := int64(t.Ranks); {
	case !Blocked(t.Collective):
	case isBlock && (ranks == 0 || r.Size > maxSize/ranks):
		r.Bytes = NoSize
	case isBlock:
		r.Bytes = r.Size * ranks
	case ranks == 0:
		r.BlockBytes = NoSize
	default:
		r.BlockBytes = r.Size / ranks
	}
}

// Rate fills in the row's bandwidths from its Bytes and Time, or the bus bandwidth from AlgBW if it has no time.
// A time that includes computation gives none.
func (t *Table) Rate(r *Row) {
	if r.Time > 0 && r.Bytes != NoSize && math.IsNaN(r.Comm) {
		r.AlgBW = float64(r.Bytes) / r.Time / 1e3
	}
	r.BusBW = r.AlgBW * BusFactor(t.Collective, t.Ranks)
}

// Dtype returns our name for an element type of NCCL or MPI, and its width in bytes. One that we lack keeps its name; its width may be 0.
func Dtype(name string) (dtype string, width int64) {
	name = strings.TrimPrefix(strings.ToLower(name), "mpi_")
	switch name {
	case "int8", "char", "signed_char":
		return "int8", 1
	case "uint8", "byte", "unsigned_char":
		return "uint8", 1
	case "f8e4m3", "f8e5m2", "fp8_e4m3", "fp8_e5m2":
		return name, 1
	case "half", "float16":
		return "float16", 2
	case "bfloat16", "bf16":
		return "bfloat16", 2
	case "int16", "uint16":
		return name, 2
	case "int", "int32":
		return "int32", 4
	case "uint32":
		return name, 4
	case "float", "float32":
		return "float32", 4
	case "double", "float64":
		return "float64", 8
	case "int64", "uint64", "complex64":
		return name, 8
	case "complex128":
		return name, 16
	}
	return name, 0
}
