package collective_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/internal/tuning"
	"github.com/tutti-hpc/tutti/plan"
)

func TestAverageOfExtremes(t *testing.T) {
	h, b, avg := float16.Fromfloat32, collective.NewBFloat16, collective.Avg
	inf, minusZero := math.Inf(1), math.Copysign(0, -1)
	reducesTo[uint8](t, 200, avg, 200, 200)
	reducesTo[int8](t, -127, avg, -128, -128, -127)
	reducesTo[uint16](t, 65534, avg, 65535, 65534)
	reducesTo[int32](t, math.MaxInt32-1, avg, math.MaxInt32, math.MaxInt32-1)
	reducesTo[int64](t, math.MinInt64+1, avg, math.MinInt64, math.MinInt64+1)
	reducesTo[int64](t, 0, avg, math.MinInt64, math.MaxInt64)
	reducesTo[uint64](t, math.MaxUint64-1, avg, math.MaxUint64, math.MaxUint64, math.MaxUint64-1)
	reducesTo(t, h(40000), avg, h(40000), h(40000))
	reducesTo(t, b(3e38), avg, b(3e38), b(3e38), b(3e38))
	reducesTo(t, b(1.01), avg, slices.Repeat([]collective.BFloat16{b(1.01)}, 300)...)
	reducesTo(t, math.MaxFloat32, avg, slices.Repeat([]float32{math.MaxFloat32}, 5)...)
	reducesTo(t, math.MaxFloat64, avg, slices.Repeat([]float64{math.MaxFloat64}, 5)...)
	reducesTo(t, 5e-324, avg, 5e-324, 5e-324, 5e-324)
	reducesTo(t, 0, avg, math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64, -math.MaxFloat64)
	reducesTo[complex64](t, complex(3e38, 1e-45), avg, complex(3e38, 1e-45), complex(3e38, 1e-45))
	reducesTo(t, -inf, avg, math.MaxFloat64, math.MaxFloat64, -inf)
	reducesTo(t, math.NaN(), avg, inf, -inf)
	reducesTo(t, minusZero, avg, minusZero, minusZero)
}

// averages makes every reducing call by every algorithm. term gives a rank's element, and mean that of the first ranks.
func averages[T comparable](c *collective.Comm, n int, term func(rank, i int) T, mean func(ranks, i int) T) error {
	me, p := c.Rank(), c.Size()
	counts := slices.Repeat([]int{n / 2}, p)
	counts[0], counts[p-1] = 0, 0
	counts[1] += p*n - (p-2)*(n/2)
	begins := 0
	for _, count := range counts[:me] {
		begins += count
	}
	type slice = []T
	for _, k := range []struct {
		plan.Collective
		uneven              bool
		from, length, ranks int // of the result
		call                func(dst, src slice, o collective.CallOption) error
	}{
		{plan.Allreduce, false, 0, p * n, p, func(d, s slice, o collective.CallOption) error {
			return collective.Allreduce(c, d, s, collective.Avg, o)
		}},
		{plan.Reduction, false, 0, p * n, me % 2 * p, func(d, s slice, o collective.CallOption) error {
			return collective.Reduce(c, d, s, collective.Avg, 1, o)
		}},
		{plan.Scan, false, 0, p * n, me + 1, func(d, s slice, o collective.CallOption) error { return collective.Scan(c, d, s, collective.Avg, o) }},
		{plan.Exscan, false, 0, p * n, me, func(d, s slice, o collective.CallOption) error { return collective.Exscan(c, d, s, collective.Avg, o) }},
		{plan.ReduceScatter, false, me * n, n, p, func(d, s slice, o collective.CallOption) error {
			return collective.ReduceScatter(c, d, s, collective.Avg, o)
		}},
		{plan.ReduceScatter, true, begins, counts[me], p, func(d, s slice, o collective.CallOption) error {
			return collective.ReduceScatterv(c, d, s, counts, collective.Avg, o)
		}},
	} {
		for _, alg := range catalog.For(k.Collective) {
			for way := range 4 {
				if record.Serves(alg, record.Call{Collective: k.Collective, Size: p, Uneven: k.uneven}) != nil {
					continue
				}
				inPlace, tile, src := way&1 != 0, way/2*(n*5+16), make([]T, p*n)
				for i := range src {
					src[i] = term(me, i)
				}
				dst := src[k.from:][:k.length]
				if !inPlace {
					dst = make([]T, k.length)
				}
				want := slices.Clone(dst)
				for i := 0; i < len(want) && k.ranks > 0; i++ {
					want[i] = mean(k.ranks, k.from+i)
				}
				err := k.call(dst, src, collective.CallOption(call.Forcing(alg, tuning.Fastest, tile, 0)))
				if err := errors.Join(err, same("having the means", slices.Equal(dst, want), true)); err != nil {
					return fmt.Errorf("%v of %d %T by %s, in place %v, tile %d: %w", k.Collective, n, src[0], alg.Name, inPlace, tile, err)
				}
			}
		}
	}
	return nil
}

// The terms of three ranks lie evenly apart, so that each mean is exact.
var everyAverage = program("every average", func(c *collective.Comm) error {
	const long = 1000
	tiny := func(steps, i int) float32 { return float32(steps+i) * math.SmallestNonzeroFloat32 }
	// One element is huge, and only on the ranks from 1 on.
	spiked := func(steps, i int) float32 {
		if i == long+7 {
			return float32(steps) * 0x1.8p125
		}
		return tiny(steps, i)
	}
	return errors.Join(
		evenly(c, 9, func(steps, i int) uint8 { return uint8(255 - steps - i) }),
		evenly(c, 9, func(steps, i int) int64 { return math.MinInt64 + int64(steps+i) }),
		evenly(c, 9, func(steps, i int) float16.Float16 { return float16.Fromfloat32(float32(65504 - 32*(steps+i))) }),
		evenly(c, 2, func(steps, i int) complex128 { return complex(float64(31-steps)*0x1p1019, float64(steps+i)*5e-324) }),
		evenly(c, long, tiny), evenly(c, long, spiked),
	)
})

func evenly[T comparable](c *collective.Comm, n int, at func(steps, i int) T) error {
	return averages(c, n, func(rank, i int) T { return at(2*rank, i) }, func(ranks, i int) T { return at(ranks-1, i) })
}

func TestEveryAverageIsRight(t *testing.T) { everywhere(t, everyAverage, 3, "plain", "striped") }

func TestAverageHasBoundedScratch(t *testing.T) {
	require.NoError(t, collective.Run(func(c *collective.Comm) error {
		x := make([]uint8, 16<<20)
		var before, after runtime.MemStats
		err := collective.Barrier(c)
		runtime.ReadMemStats(&before)
		err = errors.Join(err, collective.Allreduce(c, x, x, collective.Avg))
		runtime.ReadMemStats(&after)
		return errors.Join(err, same("taking less than half of the vector", after.TotalAlloc-before.TotalAlloc < 8<<20, true))
	}, collective.Ranks(2)))
}
