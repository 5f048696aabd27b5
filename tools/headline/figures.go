package main

import (
	"slices"

	"golang.org/x/perf/benchmath"
)

func median(values []float64) float64 {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds), 0.95).Center
}
