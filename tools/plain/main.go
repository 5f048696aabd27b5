//go:build unix

// Plain times Tutti as a user's program gets it: the public API, default settings and ordinary slices of float32.
// Its twin c/plain.c does the same with MPI, and has the same arguments and output. Change both together.
//
//	mpirun -n 2 plain [-b BYTES] [-e BYTES] [-s SAMPLES] [-r] CASE...
//
// The cases are:
//
//	allreduce  a sum, at sizes that double from 8 bytes
//	alltoall   the same sizes, for all blocks together
//	sendrecv   the same sizes, around a ring
//	alltoallv  counts that change at every call, and on average add up to 320 bytes, 3200, and so on
//	straggler  an allreduce of the smallest size, which the last rank enters 400 ms after the others
//
// It prints the CSV columns case, bytes, time_us and cpu_us. A sample is the slowest rank's time for each
// call of a batch, and time_us is the median of the samples. A wrong result ends the job.
//
// For the straggler, time_us runs from that rank's entry to the last rank's exit, so all ranks must be on one
// node. Only this case has cpu_us, which is the mean CPU time of the ranks that waited.
//
// The program imports only package collective, so that it builds against any release.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/tutti-hpc/tutti/collective"
)

type kind int

const (
	allreduce kind = iota
	alltoall
	sendrecv
	alltoallv
	straggler
)

var names = []string{"allreduce", "alltoall", "sendrecv", "alltoallv", "straggler"}

var (
	smallest = flag.Int("b", 8, "the smallest size, in `bytes`")
	largest  = flag.Int("e", 16<<20, "the largest size, in `bytes`")
	samples  = flag.Int("s", 11, "the `samples` of each size")
	reads    = flag.Bool("r", false, "rewrite the input before each call and read the whole result after it, and time all three")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("plain: ")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: plain [-b BYTES] [-e BYTES] [-s SAMPLES] [-r] allreduce|alltoall|sendrecv|alltoallv|straggler...")
		flag.PrintDefaults()
		os.Exit(2)
	}
	flag.Parse()
	var kinds []kind
	for _, name := range flag.Args() {
		kinds = append(kinds, kind(slices.Index(names, name)))
	}
	if len(kinds) == 0 || slices.Contains(kinds, -1) || min(*smallest, *samples) < 1 || *smallest > *largest || max(*largest, *samples) > 1<<30 {
		flag.Usage()
	}
	if err := collective.Run(func(c *collective.Comm) error { return measure(c, kinds) }); err != nil {
		log.Fatal(err)
	}
}

func measure(c *collective.Comm, kinds []kind) error {
	capacity := *largest / 4
	if slices.Contains(kinds, alltoallv) {
		capacity *= 2
	}
	b := newBuffers(c.Rank(), c.Size(), capacity)
	if err := settle(c); err != nil {
		return err
	}
	if c.Rank() == 0 {
		fmt.Println("case,bytes,time_us,cpu_us")
	}
	for _, k := range kinds {
		if err := sweep(c, b, k); err != nil {
			return err
		}
	}
	return nil
}

func sweep(c *collective.Comm, b *buffers, k kind) error {
	first, factor := 8, 2
	if k == alltoallv {
		first, factor = 320, 10
	}
	for bytes := first; bytes <= *largest; bytes *= factor {
		if bytes < *smallest || bytes < 4*c.Size() && (k == alltoall || k == alltoallv) {
			continue
		}
		if k == straggler {
			return timeStraggler(c, b, bytes)
		}
		if err := timeCalls(c, b, k, bytes); err != nil {
			return err
		}
	}
	return nil
}
