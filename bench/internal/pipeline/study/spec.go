// Package study times and checks a pipeline's training step, for each backend, batch and microbatch size.
package study

import (
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/pipeline/link"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/internal/units"
)

// Spec says what to measure.
type Spec struct {
	// Backends are all for the CPU, or all for GPUs.
	Backends []*link.Backend
	Batches  []int
	// Microbatches are tried with each batch that is no smaller. With none, they
	// are the powers of two and the batch itself, and with [Every] all sizes.
	Microbatches []int
	// Model has one layer for each stage if its Layers is 0.
	Model            outcome.Model
	Samples, Warmups int
	Label            string
}

// Every stands for all microbatch sizes from 1 to the batch.
const Every = 0

// Preset is a named size of a sample, which sets the traffic between stages.
type Preset struct {
	Name            string
	Sequence, Width int
}

func (p Preset) String() string { return p.Name }

// Presets lists them, the default first.
func Presets() []Preset { return []Preset{{"small", 128, 256}, {"gpt2", 1024, 768}} }

// sizes returns the microbatch sizes to try with a batch, in rising order.
func (s Spec) sizes(batch int) (sizes []int) {
	for size := 1; size <= batch; size++ {
		usual := len(s.Microbatches) == 0 && (size&(size-1) == 0 || size == batch)
		if usual || slices.Contains(s.Microbatches, size) || slices.Contains(s.Microbatches, Every) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// batches returns those that some microbatch fits, in rising order.
func (s Spec) batches() []int {
	return slices.DeleteFunc(slices.Sorted(slices.Values(s.Batches)), func(batch int) bool { return len(s.sizes(batch)) == 0 })
}

// Validate refuses what cannot run on so many stages.
func (s Spec) Validate(stages int) error {
	if largest := slices.Max(s.Batches); len(s.Microbatches) > 0 && slices.Max(s.Microbatches) > largest {
		return fmt.Errorf("--microbatch %d is larger than the largest batch, %d", slices.Max(s.Microbatches), largest)
	}
	if s.Model.Layers != 0 && s.Model.Layers < stages {
		return fmt.Errorf("--layers %d cannot be shared among %s, since each needs one", s.Model.Layers, units.Count(stages, "stage"))
	}
	return nil
}

// Omissions says, in a sentence each, what was asked for and will not be measured.
func (s Spec) Omissions() (notes []string) {
	for _, batch := range s.Batches {
		if len(s.sizes(batch)) == 0 {
			notes = append(notes, fmt.Sprintf("left out the batch of %d, which is smaller than every microbatch", batch))
		}
	}
	return notes
}
