//go:build unix

package main

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/tutti-hpc/tutti/collective"
)

// median leaves out the first value, which is that of the warm-up.
func median(values []float64) float64 { return slices.Sorted(slices.Values(values[1:]))[*samples/2] }

// settle keeps the ranks at work for 50 ms, so that the first size does not pay for the start of the process.
func settle(c *collective.Comm) (err error) {
	for began, elapsed := time.Now(), []float64{0}; elapsed[0] < 0.05 && err == nil; {
		elapsed[0] = time.Since(began).Seconds()
		err = collective.Allreduce(c, elapsed, elapsed, collective.Max)
	}
	return err
}

func timeCalls(c *collective.Comm, b *buffers, k kind, bytes int) error {
	n, block, calls := bytes/4, bytes/4/b.size, max(2, min(8<<20/bytes, 4000/b.size/b.size))
	times, layouts, room := make([]float64, 1+*samples), make([]layout, calls), make([]int, calls*3*b.size)
	switch k {
	case alltoall:
		n = block * b.size
	case alltoallv:
		b.writeInput(2*n, 0)
	}
	b.writeInput(n, 0)
	clear(b.dst[:n])
	for sample := range times {
		for i := 0; i < calls && k == alltoallv; i++ {
			layouts[i] = layOut(room[i*3*b.size:], sample*calls+i, b.rank, b.size, block)
		}
		if err := collective.Barrier(c); err != nil {
			return err
		}
		began := time.Now()
		if err := batch(c, b, k, n, layouts); err != nil {
			return err
		}
		times[sample] = time.Since(began).Seconds() * 1e6 / float64(calls)
	}
	// A rank that checks must not take the core from one that is still timing.
	err := collective.Allreduce(c, times, times, collective.Max)
	if err == nil && !*reads {
		err = b.readResult(k, n, &layouts[calls-1], 0)
	}
	if err == nil && b.rank == 0 {
		fmt.Printf("%s,%d,%.4f,\n", names[k], bytes, median(times))
	}
	return err
}

// batch makes one call for each layout. Only alltoallv looks at them.
func batch(c *collective.Comm, b *buffers, k kind, n int, layouts []layout) (err error) {
	src, dst, next, previous := b.src[:n], b.dst[:n], (b.rank+1)%b.size, (b.rank+b.size-1)%b.size
	for i := 0; i < len(layouts) && err == nil; i++ {
		l := &layouts[i]
		if k == alltoallv {
			src, dst = b.src[:l.sent], b.dst[:l.received]
		}
		if *reads {
			b.writeInput(len(src), 16*i)
		}
		switch k {
		case alltoall:
			err = collective.Alltoall(c, dst, src)
		case alltoallv:
			err = collective.Alltoallv(c, dst, l.dstCounts, src, l.srcCounts)
		case sendrecv:
			err = collective.Sendrecv(c, dst, previous, src, next, 0)
		default:
			err = collective.Allreduce(c, dst, src, collective.Sum)
		}
		if *reads && err == nil {
			err = b.readResult(k, n, l, 16*i)
		}
	}
	return err
}

// cpuTime returns the microseconds that all threads of the process have run.
func cpuTime() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e3
}

func timeStraggler(c *collective.Comm, b *buffers, bytes int) error {
	n, straggles := bytes/4, b.rank == b.size-1
	late, burned := make([]float64, 1+*samples), make([]float64, 1+*samples)
	for sample := range late {
		b.writeInput(n, sample)
		if err := collective.Barrier(c); err != nil {
			return err
		}
		before, enteredLeft := cpuTime(), make([]int64, 2)
		if straggles && sample > 0 {
			time.Sleep(400 * time.Millisecond)
		}
		if straggles {
			enteredLeft[0] = time.Now().UnixNano()
		}
		if err := collective.Allreduce(c, b.dst[:n], b.src[:n], collective.Sum); err != nil {
			return err
		}
		enteredLeft[1] = time.Now().UnixNano()
		if !straggles {
			burned[sample] = (cpuTime() - before) / float64(b.size-1)
		}
		if err := collective.Allreduce(c, enteredLeft, enteredLeft, collective.Max); err != nil {
			return err
		}
		late[sample] = float64(enteredLeft[1]-enteredLeft[0]) / 1e3
		if err := b.readResult(straggler, n, nil, sample); err != nil {
			return err
		}
	}
	err := collective.Allreduce(c, burned, burned, collective.Sum)
	if err == nil && b.rank == 0 {
		fmt.Printf("%s,%d,%.4f,%.0f\n", names[straggler], bytes, median(late), median(burned))
	}
	return err
}
