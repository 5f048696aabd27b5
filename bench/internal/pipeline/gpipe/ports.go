package gpipe

import "github.com/tutti-hpc/tutti/internal/gpu/cuda"

// Ports are the buffers, in the host's memory, where a stage meets its links.
// Each has a place for every sample of a batch, so no transfer waits for a free one.
type Ports struct {
	// In and Out are indexed by Direction. Where no neighbour fills In, it holds
	// the batch's data going forward and its targets going backward.
	In, Out [len(Directions)][]float32
	// Sample is the number of elements in one sample.
	Sample int
}

// Input returns a microbatch's part of In.
func (p Ports) Input(d Direction, m Microbatch) []float32 { return m.Of(p.In[d], p.Sample) }

// Output returns a microbatch's part of Out.
func (p Ports) Output(d Direction, m Microbatch) []float32 { return m.Of(p.Out[d], p.Sample) }

// Of returns the microbatch's part of a buffer that has the given number of elements for each sample.
func (m Microbatch) Of(buffer []float32, sample int) []float32 {
	return buffer[m.First*sample : (m.First+m.Count)*sample]
}

// DevicePorts are [Ports] in the memory of a GPU.
type DevicePorts struct {
	In, Out [len(Directions)]cuda.Ptr
	Sample  int
	// Stream is where the stage computes. A link orders its transfers against it.
	Stream *cuda.Stream
}

// Input returns the address of a microbatch's part of In.
func (p DevicePorts) Input(d Direction, m Microbatch) cuda.Ptr { return m.At(p.In[d], p.Sample) }

// Output returns the address of a microbatch's part of Out.
func (p DevicePorts) Output(d Direction, m Microbatch) cuda.Ptr { return m.At(p.Out[d], p.Sample) }

// Bytes returns the length of such a part.
func (p DevicePorts) Bytes(m Microbatch) int { return 4 * m.Count * p.Sample }

// At is [Microbatch.Of] for float32s on a GPU.
func (m Microbatch) At(buffer cuda.Ptr, sample int) cuda.Ptr { return buffer.Add(4 * m.First * sample) }
