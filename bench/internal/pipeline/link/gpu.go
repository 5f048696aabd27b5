package link

import (
	"context"
	"errors"
	"reflect"

	"github.com/tutti-hpc/tutti/bench/internal/pipeline/gpipe"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/device"
	"github.com/tutti-hpc/tutti/internal/gpu/nccl"
	"github.com/tutti-hpc/tutti/internal/gpu/nvshmem"
)

// GPUFabric is [Fabric] on a GPU. All ranks call its methods together, and what they
// all know to stand in the way is a [bootstrap.Refusal].
//
// The links queue a step's work in the order of the schedule, in which it could also run
// one piece at a time. So it cannot deadlock where a GPU does not overlap its streams.
type GPUFabric struct {
	Place gpipe.Place
	Ports gpipe.DevicePorts
	// Facts gets the name and version of each library as it starts.
	Facts result.GPU

	c     *device.Comm
	batch int
	// toward has a stream for each neighbour, by the direction of the data that goes to it.
	toward [len(gpipe.Directions)]*cuda.Stream
	mark   *cuda.Event

	world  *nvshmem.World
	region *nvshmem.Region // holds the ports, if there is a world
	comms  []*nccl.Comm
}

// NewGPUFabric returns a fabric with no ports yet. Its streams and memory last until c is closed.
func NewGPUFabric(c *device.Comm) (*GPUFabric, error) {
	f := &GPUFabric{Place: gpipe.Place{Stage: c.Rank(), Stages: c.Size()}, c: c}
	f.Ports.Stream = c.Stream().Native()
	for d := range f.toward {
		s, err := c.NewStream()
		if err != nil {
			return nil, err
		}
		f.toward[d] = s.Native()
	}
	var err error
	f.mark, err = c.Device().NewEvent()
	return f, err
}

// StartNVSHMEM puts the ports in symmetric memory, which [NVSHMEM] needs. It must come before they are made.
func (f *GPUFabric) StartNVSHMEM() (err error) {
	if f.world, err = nvshmem.Start(context.Background(), f.c.Team(), f.c.Device()); err == nil {
		f.Facts.NVSHMEM = f.world.Library().String()
	}
	return err
}

// MakePorts makes ports for a batch of samples of the given length.
func (f *GPUFabric) MakePorts(batch, sample int) (err error) {
	const directions = len(gpipe.Directions)
	f.batch, f.Ports.Sample = batch, sample
	var memory cuda.Ptr
	each := f.Ports.Bytes(gpipe.Microbatch{Count: batch})
	if f.world == nil {
		memory, err = f.Alloc(2 * directions * each)
	} else if f.region, err = f.world.Alloc(context.Background(), 2*directions*each, directions*batch); err == nil {
		memory = f.region.Data()
	}
	for d := range directions {
		f.Ports.In[d], f.Ports.Out[d] = memory.Add(d*each), memory.Add((directions+d)*each)
	}
	return err
}

// Alloc returns ordinary memory of the GPU.
func (f *GPUFabric) Alloc(bytes int) (cuda.Ptr, error) {
	span, objection := f.c.Alloc(reflect.TypeFor[byte](), bytes)
	_, err := bootstrap.Gather(f.c.Team(), true, objection)
	return span.Ptr(), err
}

// order makes the work that is queued on later from now on wait for what is queued on earlier.
func (f *GPUFabric) order(earlier, later *cuda.Stream) error {
	if err := earlier.Record(f.mark); err != nil {
		return err
	}
	return later.Wait(f.mark)
}

// gather makes the end of the stage's stream that of all transfers too.
func (f *GPUFabric) gather() error {
	for _, d := range gpipe.Directions {
		if _, sends := f.Place.To(d); sends {
			if err := f.order(f.toward[d], f.Ports.Stream); err != nil {
				return err
			}
		}
	}
	return nil
}

// Free ends the libraries.
func (f *GPUFabric) Free() error {
	err := f.mark.Close()
	for _, c := range f.comms {
		err = errors.Join(err, c.Close())
	}
	if f.world != nil {
		err = errors.Join(err, f.world.Close(context.Background()))
	}
	return err
}
