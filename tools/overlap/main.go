// Command overlap measures how much of a started allreduce hides behind computation.
// Run it under a launcher, or with scripts/two-hosts.sh.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/tutti-hpc/tutti/collective"
)

const rounds = 21

// compute does a fixed amount of arithmetic, and never calls the library.
func compute(steps int) {
	x := 1.0
	for range steps {
		x = math.Sqrt(x + 2)
	}
	runtime.KeepAlive(x)
}

// slowest returns the milliseconds that f takes on the slowest rank.
func slowest(c *collective.Comm, f func() error) (float64, error) {
	if err := collective.Barrier(c); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := f(); err != nil {
		return 0, err
	}
	ms := []float64{time.Since(began).Seconds() * 1e3}
	err := collective.Allreduce(c, ms, ms, collective.Max)
	return ms[0], err
}

func measure(c *collective.Comm, bytes int) error {
	data, steps := make([]float32, bytes/4), 1<<20
	reduce := func(c *collective.Comm) error { return collective.Allreduce(c, data, data, collective.Sum) }
	cases := [...]func() error{
		func() error { return reduce(c) },
		func() error { compute(steps); return nil },
		func() error {
			request := c.Start(reduce)
			compute(steps)
			return request.Wait()
		},
	}
	var medians [len(cases)]float64
	// The first pass sizes the computation to last as long as the allreduce.
	for range 2 {
		if medians[1] > 0 {
			steps = int(float64(steps) * medians[0] / medians[1])
		}
		var samples [len(cases)][]float64
		for i := range rounds * len(cases) {
			ms, err := slowest(c, cases[i%len(cases)])
			if err != nil {
				return err
			}
			samples[i%len(cases)] = append(samples[i%len(cases)], ms)
		}
		for i := range medians {
			slices.Sort(samples[i])
			medians[i] = samples[i][rounds/2]
		}
	}
	if alone, computing, both := medians[0], medians[1], medians[2]; c.Rank() == 0 {
		fmt.Printf("%d ranks on %d nodes, %d bytes: allreduce %.2f ms, compute %.2f ms, both at once %.2f ms: %.0f%% of the shorter is hidden\n",
			c.Size(), c.Nodes(), bytes, alone, computing, both, 100*(alone+computing-both)/min(alone, computing))
	}
	return nil
}

func main() {
	bytes := flag.Int("bytes", 16<<20, "the length of the vector")
	flag.Parse()
	if err := collective.Run(func(c *collective.Comm) error { return measure(c, *bytes) }, collective.Ranks(2)); err != nil {
		log.Fatal(err)
	}
}
