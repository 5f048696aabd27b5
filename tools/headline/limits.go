package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/units"
)

const limitSamples = 101

// limits measures what no collective can beat: for short messages the time
// for one core to see another's write, and for long ones the speed of a copy.
func (b *bench) limits(context.Context) {
	var (
		rows     [][]string
		problems []error
	)
	add := func(what, unit string, samples []float64) {
		slices.Sort(samples)
		rows = append(rows, []string{what, units.Figure(median(samples)) + " " + unit,
			units.Figure(samples[limitSamples/10]) + "–" + units.Figure(samples[limitSamples-1-limitSamples/10])})
	}
	if runtime.GOMAXPROCS(0) > 1 {
		add("One cache line, from core to core", "ns", handOver())
	} else {
		problems = append(problems, fmt.Errorf("a second core is %w", errAbsent))
	}
	for _, size := range []int{32 << 10, 1 << 20, 16 << 20} {
		name := units.Size(int64(size))
		add("Go's `copy` of "+name+" on one core", "GB/s", bandwidth(size, func(dst, src []byte) { copy(dst, src) }))
		add("Tutti's copy of "+name+" on one core", "GB/s", bandwidth(size, func(dst, src []byte) {
			kernel.Copy(unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), size)
		}))
	}
	b.table([]string{"Limit", "Median", "10th to 90th percentile"}, rows, problems)
}

// handOver returns samples of the nanoseconds that a counter takes to pass from one thread to another.
func handOver() []float64 {
	const passes = 20000
	line := new(struct {
		_     [128]byte
		count atomic.Int64
		_     [128]byte
	})
	answer := func(from, to int64) {
		for n := from; n < to; n += 2 {
			for line.count.Load() != n {
				continue
			}
			line.count.Store(n + 1)
		}
	}
	go answer(1, limitSamples*passes)
	samples := make([]float64, limitSamples)
	for i := range samples {
		start := time.Now()
		answer(int64(i)*passes, int64(i+1)*passes)
		samples[i] = float64(time.Since(start)) / passes
	}
	return samples
}

// bandwidth returns samples of the bytes per nanosecond that a copy moves.
func bandwidth(size int, move func(dst, src []byte)) []float64 {
	dst, src := make([]byte, size), slices.Repeat([]byte{1}, size)
	copies := (32 << 20) / size
	samples := make([]float64, limitSamples)
	for i := range samples {
		start := time.Now()
		for range copies {
			move(dst, src)
		}
		samples[i] = float64(copies*size) / float64(time.Since(start))
	}
	return samples
}
