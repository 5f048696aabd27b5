package main

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"golang.org/x/perf/benchmath"
)

func median(values []float64) float64 {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds), 0.95).Center
}

// sizeName writes bytes like "8 B" or "4 KiB".
func sizeName(bytes int64) string {
	unit := min(max(bits.Len64(uint64(bytes))-1, 0)/10, 3)
	return fmt.Sprintf("%.4g %s", math.Ldexp(float64(bytes), -10*unit), [...]string{"B", "KiB", "MiB", "GiB"}[unit])
}

// figure writes x with three significant digits, but all of its whole digits and at most three decimals.
func figure(x float64) string {
	return fmt.Sprintf("%.*f", int(min(max(2-math.Floor(math.Log10(x)), 0), 3)), x)
}
