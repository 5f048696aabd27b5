package gpu_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/testkit/gputrial"
)

// isItsOwnMean averages n equal values, with one other in the middle, that all ranks have.
func isItsOwnMean[T comparable](r rank, n int, most, middle T) error {
	want, got, b := slices.Repeat([]T{most}, n), make([]T, n), must(gpu.Alloc[T](r.Comm, n))
	want[n/2] = middle
	err := errors.Join(gpu.Upload(b, want), gpu.Allreduce(r.Comm, b, b, collective.Avg), gpu.Download(got, b), b.Free())
	return errors.Join(err, same(fmt.Sprintf("the mean of %d %T", n, most), [2]T{got[n-1], got[n/2]}, [2]T{most, middle}))
}

var extremes = program("extremes", func(r rank) error {
	type half float16.Float16
	vague := must(gpu.Alloc[half](r.Comm, 1))
	errs := []error{
		isItsOwnMean[uint8](r, 3, 200, 255), isItsOwnMean[int16](r, 3, math.MinInt16, math.MaxInt16), isItsOwnMean[int64](r, 3, math.MinInt64, math.MaxInt64),
		isItsOwnMean(r, 3, float16.Fromfloat32(65504), 1), isItsOwnMean(r, 3, collective.NewBFloat16(3e38), 1),
		isItsOwnMean[float32](r, 3, math.MaxFloat32, math.SmallestNonzeroFloat32),
		says(gpu.Allreduce(r.Comm, vague, vague, collective.Sum), "declare an alias"),
	}
	for _, t := range gputrial.Automatic(r.Size(), 0, 53) {
		if slices.Contains([]call.Kind{call.Allreduce, call.Reduce, call.ReduceScatter, call.ReduceScatterv}, t.Kind) {
			t.Op = collective.Avg
			errs = append(errs, try(r, t, (*rand.Rand).Uint64), try(r, t, func(r *rand.Rand) int8 { return int8(r.Uint32()) }))
		}
	}
	return errors.Join(errs...)
})

// A vector of 1 MiB takes the shortcut, unless it has a huge term.
var longAverages = program("long averages", func(r rank) error {
	const long = 1 << 17
	t := trial{Kind: call.ReduceScatter, Count: long / 2, InPlace: true, Op: collective.Avg}
	return errors.Join(isItsOwnMean(r, long, math.SmallestNonzeroFloat64, math.MaxFloat64),
		try(r, t, func(r *rand.Rand) complex64 { return complex(float32(r.IntN(99)), math.SmallestNonzeroFloat32) }))
})

func TestAverageOfExtremes(t *testing.T) {
	for _, name := range []string{"plain", "nccl+tiny", "rccl+tiny"} {
		locally(t, extremes, 3, name)
	}
	locally(t, extremes, 1, "nccl")
	locally(t, longAverages, 2, "plain")
	locally(t, longAverages, 2, "nccl")
}
