// Package link has the backends that carry data between the stages of a pipeline.
package link

import (
	"errors"

	"github.com/tutti-hpc/tutti/bench/internal/pipeline/gpipe"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/window"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/comm"
)

// Backend is a way to link stages.
type Backend struct {
	Name string
	// Open returns this rank's link. If there can be none it returns why, the same on all ranks.
	Open func(*Fabric) (l gpipe.Link, whyNot string)
	// OpenGPU takes the place of Open in a backend for stages on GPUs.
	OpenGPU func(*GPUFabric) (gpipe.Link, error)
}

// OnGPU reports whether the backend links stages on GPUs.
func (b *Backend) OnGPU() bool { return b.OpenGPU != nil }

func (b *Backend) String() string { return b.Name }

// The backends.
var (
	// SendRecv is two-sided: each transfer is a send that meets a receive.
	SendRecv = &Backend{Name: "sendrecv", Open: openSendRecv}
	// Put is one-sided: the sender writes into its neighbour's memory, and then raises a signal there.
	Put = &Backend{Name: "put", Open: openPut}
	// NCCL is two-sided, between GPUs.
	NCCL = &Backend{Name: "nccl", OpenGPU: openNCCL}
	// NVSHMEM is one-sided, between GPUs.
	NVSHMEM = &Backend{Name: "nvshmem", OpenGPU: openNVSHMEM}
)

// Backends lists those for stages on the CPU.
func Backends() []*Backend { return []*Backend{SendRecv, Put} }

// GPUBackends lists the others.
func GPUBackends() []*Backend { return []*Backend{NCCL, NVSHMEM} }

// Fabric is what one stage's links work on. All backends get the same buffers.
type Fabric struct {
	Place gpipe.Place
	Ports gpipe.Ports

	c         *collective.Comm
	window    *window.Window[float32] // holds the inputs; nil if there can be none
	noWindow  window.Unavailable
	allocated [][]float32
}

// Need returns the bytes of one stage's ports. The node's other stages map them too.
func Need(batch int, sample float64) float64 { return 4 * 4 * float64(batch) * sample }

// NewFabric makes ports for a batch of samples of the given length. All ranks call it.
func NewFabric(c *collective.Comm, batch, sample int) (*Fabric, error) {
	f := &Fabric{Place: gpipe.Place{Stage: c.Rank(), Stages: c.Size()}, c: c}
	n, directions := batch*sample, len(gpipe.Directions)
	// Messages leave memory from Alloc with one copy, as a put does, whatever the kernel allows.
	outputs, err := f.alloc(directions * n)
	if err != nil {
		return nil, err
	}
	var inputs []float32
	if f.window, err = window.New[float32]((*comm.Comm)(c), directions*n, directions); err == nil {
		inputs = f.window.Local()
	} else if errors.As(err, &f.noWindow) {
		inputs, err = f.alloc(directions * n)
	}
	if err != nil {
		return nil, err
	}
	f.Ports.Sample = sample
	for d := range directions {
		f.Ports.In[d], f.Ports.Out[d] = inputs[d*n:][:n], outputs[d*n:][:n]
	}
	return f, nil
}

func (f *Fabric) alloc(n int) ([]float32, error) {
	buffer, err := collective.Alloc[float32](f.c, n)
	f.allocated = append(f.allocated, buffer)
	return buffer, err
}

// Transport names what the data travels on, as in the results of collectives.
func (f *Fabric) Transport() string {
	switch l := (*comm.Comm)(f.c).Layout(); {
	case l.InProcess:
		return "local"
	case l.Shared && (l.Nodes == 1 || l.Nodes < f.Place.Stages):
		return "shm"
	}
	return "p2p"
}

// Free releases the ports. All ranks call it.
func (f *Fabric) Free() error {
	for _, buffer := range f.allocated {
		if err := collective.Release(f.c, buffer); err != nil {
			return err
		}
	}
	if f.window == nil {
		return nil
	}
	return f.window.Free()
}
