package gpu

import (
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/gpu/device"
)

// Comm is a communicator whose ranks have a GPU each. Several may have the same one.
type Comm device.Comm

func (c *Comm) inner() *device.Comm { return (*device.Comm)(c) }

// Open gives each rank of c a GPU, and returns a communicator of the same ranks.
// All ranks must call it. If one lacks a driver, a GPU or a library, all get that error.
//
// Without options it uses CUDA, and deals the devices of a node to the job's
// ranks on that node in turn.
func Open(c *collective.Comm, options ...Option) (*Comm, error) {
	settings := make([]device.Setting, len(options))
	for i, o := range options {
		settings[i] = device.Setting(o)
	}
	opened, err := device.Open((*comm.Comm)(c), settings...)
	return (*Comm)(opened), err
}

// Option is an option of [Open].
type Option device.Setting

// Device chooses the rank's GPU by its number among those that the process sees.
func Device(index int) Option {
	return Option(device.Configure(func(cfg *device.Config) { cfg.Device, cfg.Chosen = index, true }))
}

// ROCm uses AMD's GPUs, through HIP. Tutti's reduction kernels do not run there,
// so a reduction needs [NCCL]. All ranks must pass it, or none.
func ROCm() Option {
	return Option(device.Configure(func(cfg *device.Config) { cfg.ROCm = true }))
}

// NCCL hands each call to NCCL, or with [ROCm] to RCCL, unless the call names one
// of Tutti's algorithms. A call that the library cannot serve is an error.
// It needs a GPU for each rank. All ranks must pass it, or none.
func NCCL() Option {
	return Option(device.Configure(func(cfg *device.Config) { cfg.NCCL = true }))
}

// Rank returns this rank's number, from 0 to Size()-1.
func (c *Comm) Rank() int { return c.inner().Rank() }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.inner().Size() }

// Device returns the number of this rank's GPU among those that the process sees.
func (c *Comm) Device() int { return c.inner().Facts().Index }

// DeviceName returns the model of this rank's GPU.
func (c *Comm) DeviceName() string { return c.inner().Facts().Name }

// Close waits for the communicator's streams, and frees them and the buffers from
// [Alloc] that are left. Every rank should call it, but none depends on another for that.
func (c *Comm) Close() error { return c.inner().Close() }
