package study

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/link"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/network"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/bench/internal/result"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/device"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
	"github.com/tutti-hpc/tutti/internal/units"
)

// openGPU is [rank.openHost] on a GPU. A backend that cannot run there ends the job: none is skipped.
func (r *rank) openGPU(c *collective.Comm, batch int) (free func() error, err error) {
	defer func() {
		if bootstrap.IsRefusal(err) {
			err = lockstep.Refusal(err.Error())
		}
	}()
	dl.PrintToStderr()
	on, err := device.Open((*comm.Comm)(c))
	if err != nil {
		return nil, err
	}
	uuids, err := bootstrap.Gather(on.Team(), on.Facts().UUID.String(), r.suits(on.Device(), batch))
	if err != nil {
		return nil, err
	}
	fabric, err := link.NewGPUFabric(on)
	if err != nil {
		return nil, err
	}
	r.gpu = &fabric.Facts
	r.gpu.Name, r.gpu.Driver, r.gpu.Devices = on.Facts().Name, on.Device().Driver.Version, len(slices.Compact(slices.Sorted(slices.Values(uuids))))
	if err := r.openGPULinks(fabric, batch); err != nil {
		return nil, err
	}
	memory, err := fabric.Alloc(int(network.OwnNeed(r.Model, r.place, batch)))
	if err != nil {
		return nil, err
	}
	if r.stage, err = network.NewDeviceStage(r.Model, r.place, fabric.Ports, batch, memory); err != nil {
		return nil, err
	}
	return func() error { return errors.Join(fabric.Free(), on.Close()) }, nil
}

// suits refuses a GPU that cannot run the kernels, or hold a stage.
func (r *rank) suits(d *cuda.Device, batch int) error {
	if err := d.LoadKernels(); err != nil {
		return err
	}
	need := link.Need(batch, float64(r.Model.Sequence)*float64(r.Model.Width)) + network.OwnNeed(r.Model, r.place, batch)
	free, err := d.FreeMemory()
	if err == nil && need > float64(free) {
		return fmt.Errorf("too little device memory: a batch of %d needs %s on GPU %d (%s), which has %s free; lower --batch or the model's sizes",
			batch, units.Size(int64(min(need, 1<<62))), d.Index, d.Name, units.Size(free))
	}
	return err
}

func (r *rank) openGPULinks(fabric *link.GPUFabric, batch int) error {
	if slices.Contains(r.Backends, link.NVSHMEM) {
		if err := fabric.StartNVSHMEM(); err != nil {
			return r.without(link.NVSHMEM, err)
		}
	}
	if err := fabric.MakePorts(batch, r.Model.Sequence*r.Model.Width); err != nil {
		return err
	}
	for _, backend := range r.Backends {
		l, err := backend.OpenGPU(fabric)
		if err != nil {
			return r.without(backend, err)
		}
		r.contenders = append(r.contenders, contender{l, outcome.Case{Backend: backend.Name, Transport: result.Vendor, Setup: r.setup()}})
	}
	return nil
}

// without adds to the error of a backend that cannot start how to measure the other, unless stages share a GPU, which hinders both.
func (r *rank) without(failed *link.Backend, err error) error {
	if i := slices.IndexFunc(r.Backends, func(b *link.Backend) bool { return b != failed }); i >= 0 && r.gpu.Devices == r.place.Stages {
		return fmt.Errorf("%w; --backend %v leaves out %v", err, r.Backends[i], failed)
	}
	return err
}
