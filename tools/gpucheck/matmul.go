package main

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

func checkMatMul(m mirror) error {
	// The last has more tiles than a grid has blocks.
	shapes := [][3]int{{1, 1, 1}, {2, 3, 0}, {64, 64, 16}, {65, 70, 33}, {1, m.Device().GridBytes() / 60, 2}}
	products := 0
	for _, shape := range shapes {
		for finish := range cuda.FinishTanhGradient + 1 {
			for transposed := range 4 {
				p := cuda.MatMul{M: shape[0], N: shape[1], K: shape[2], Finish: finish}
				p.ARow, p.ACol, p.BRow, p.BCol = p.K, 1, p.N, 1
				if transposed&1 != 0 {
					p.ARow, p.ACol = 1, p.M
				}
				if transposed&2 != 0 {
					p.BRow, p.BCol = 1, p.K
				}
				if err := m.multiply(p, transposed == 0); err != nil {
					return fmt.Errorf("the matrix product %+v: %w", p, err)
				}
				products++
			}
		}
	}
	m.say("the pipeline's matrix product: %d cases of shape, strides and last step", products)
	return nil
}

func floats(b []byte) []float32 { return unsafe.Slice((*float32)(unsafe.Pointer(&b[0])), len(b)/4) }

// multiply uses a few sixteenths as elements, so that all but the tanh is exact.
func (m mirror) multiply(p cuda.MatMul, inPlace bool) error {
	c := guard
	e := c + p.M*p.N + guard
	a := e + p.M*p.N
	b := a + p.M*p.K
	m = m.first(4 * (b + p.K*p.N))
	if inPlace {
		e = c
	}
	p.C, p.E, p.A, p.B = m.device.Add(4*c), m.device.Add(4*e), m.device.Add(4*a), m.device.Add(4*b)
	got, want := floats(m.got), floats(m.host)
	for i := range want {
		want[i] = float32(int(guardPattern[i%len(guardPattern)])%23-11) / 16
	}
	at, err := m.apply(func() error { return m.MatMul(p) }, func() { multiplyOnHost(p, want[c:], want[a:], want[b:], want[e:]) }, func(at int) bool {
		// CUDA's tanhf may be 2 units in the last place off.
		tolerance := 0.0
		if p.Finish == cuda.FinishTanh {
			tolerance = 4 * 0x1p-23 * math.Abs(float64(want[at/4]))
		}
		return math.Abs(float64(got[at/4]-want[at/4])) <= tolerance
	})
	if err == nil && at >= 0 {
		return fmt.Errorf("element %d is %v, and on the CPU %v", at/4-c, got[at/4], want[at/4])
	}
	return err
}

func multiplyOnHost(p cuda.MatMul, c, a, b, e []float32) {
	for at := range p.M * p.N {
		var s float32
		for q := range p.K {
			s += a[at/p.N*p.ARow+q*p.ACol] * b[q*p.BRow+at%p.N*p.BCol]
		}
		switch p.Finish {
		case cuda.FinishAdd:
			c[at] = e[at] + s
		case cuda.FinishTanh:
			c[at] = float32(math.Tanh(float64(s)))
		case cuda.FinishTanhGradient:
			c[at] = s * (1 - e[at]*e[at])
		}
	}
}
