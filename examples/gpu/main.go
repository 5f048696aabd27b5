// Gpu averages a gradient that each rank holds in the memory of a GPU, as data-parallel training does.
// It needs a GPU, which the ranks may share unless they use NCCL.
//
//	go run ./examples/gpu                               # 4 ranks that are goroutines
//	go build -o average ./examples/gpu
//	mpirun -np 2 ./average -nccl                        # 2 processes, through NCCL
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
)

const n = 100_000

func main() {
	ranks := flag.Int("ranks", 4, "the number of ranks without a launcher")
	nccl := flag.Bool("nccl", false, "let NCCL do the work, in place of Tutti's algorithms")
	rocm := flag.Bool("rocm", false, "use AMD's GPUs; needs -nccl, for RCCL")
	flag.Parse()
	var options []gpu.Option
	if *nccl {
		options = append(options, gpu.NCCL())
	}
	if *rocm {
		options = append(options, gpu.ROCm())
	}
	err := collective.Run(func(c *collective.Comm) error {
		g, err := gpu.Open(c, options...)
		if err != nil {
			return err
		}
		return errors.Join(run(g), g.Close())
	}, collective.Ranks(*ranks))
	if err != nil {
		log.Fatal(err)
	}
}

// run is what every rank does. Closing g frees its buffer.
func run(g *gpu.Comm) error {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i%100 + 2*g.Rank())
	}
	gradient, err := gpu.Alloc[float32](g, n)
	if err != nil {
		return err
	}
	if err := gpu.Upload(gradient, values); err != nil {
		return err
	}
	if err := gpu.Allreduce(g, gradient, gradient, collective.Avg); err != nil {
		return err
	}
	if err := gpu.Download(values, gradient); err != nil {
		return err
	}
	for i, got := range values {
		if want := float32(i%100 + g.Size() - 1); got != want {
			return fmt.Errorf("element %d of the average is %v, but the serial one is %v", i, got, want)
		}
	}
	if g.Rank() == 0 {
		fmt.Printf("ok on %d ranks: the average on %s is the serial one\n", g.Size(), g.DeviceName())
	}
	return nil
}
