package comm

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/call/agree"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/host"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
	"github.com/tutti-hpc/tutti/internal/transport/shm"
)

// Alloc returns n zeros that the node's other ranks map too, if shared memory can be had.
// All ranks get their slice, or all get an error.
func Alloc[T any](c *Comm, n int) ([]T, error) {
	p, err := c.alloc(reflect.TypeFor[T](), n)
	if err != nil {
		return nil, err
	}
	// Even an empty slice needs the address by which Release knows it.
	return unsafe.Slice((*T)(p), max(n, 1))[:n], nil
}

func (c *Comm) alloc(t reflect.Type, n int) (unsafe.Pointer, error) {
	const name = "alloc"
	if err := c.EnterAll(name); err != nil {
		return nil, err
	}
	defer c.Exit()
	type order struct {
		Bytes int
		ID    uint64
	}
	own, refusal := order{ID: rand.Uint64() | 1}, call.ElementOf(t).Err
	size, page := max(int(t.Size()), 1), os.Getpagesize()
	if n < 0 || n > math.MaxInt/2/c.Size()/size {
		refusal = fmt.Errorf("cannot allocate %d elements", n)
	} else {
		own.Bytes = (max(n, 1)*size + page - 1) / page * page
	}
	orders, err := agree.Gather(c.Ranks(name), own)
	if err != nil {
		return nil, err
	}
	var (
		local         []int
		offset, total int
	)
	for r, o := range orders {
		if !c.runner.Layout.InProcess && c.mesh.Remote(r) {
			continue
		}
		if total += -total & (shm.Alignment(o.Bytes) - 1); r == c.Rank() {
			offset = total
		}
		local, total = append(local, r), total+o.Bytes
	}
	if memory := host.Memory(); memory > 0 && uint64(total) > memory && refusal == nil {
		refusal = fmt.Errorf("the node's ranks ask for %d bytes, and it has %d", total, memory)
	}
	if err := c.Ranks(name).Consent(refusal); err != nil {
		return nil, err
	}
	plot, err := c.newPlot(own.Bytes)
	if err := c.Ranks(name).Consent(err); err != nil {
		return nil, err
	}
	region := shm.NewRegion(orders[0].ID, c.mesh.ID, plot)
	if c.runner.Layout.Shared && !c.runner.Layout.InProcess {
		segment, _, failure := c.MapSegment(name, local, total, func(s *shm.Segment) error { return s.MapOver(plot, offset) })
		if segment != nil {
			region.Mem, region.At = segment.Mem, offset
		} else if err = plot.Clear(); failure != nil && err == nil {
			return nil, failure
		}
	}
	// A rank that is through may send from its slice at once, so all must know the region before any is.
	c.proc.Regions.Add(region)
	if err := c.Ranks(name).Consent(err); err != nil {
		return nil, errors.Join(err, c.proc.Regions.Release(region))
	}
	return unsafe.Pointer(&plot.Mem[0]), nil
}

func (c *Comm) newPlot(bytes int) (*shm.Plot, error) {
	if c.runner.Layout.InProcess {
		return shm.HeapPlot(bytes), nil
	}
	return shm.NewPlot(bytes, mpi.Forget)
}

// Release frees the allocation that begins at p, once all ranks have called it and so are done reading.
func (c *Comm) Release(p unsafe.Pointer) error {
	const name = "release"
	if err := c.EnterAll(name); err != nil {
		return err
	}
	defer c.Exit()
	region := c.mesh.Region(p, 1)
	refusal := c.lockRegion(region, p)
	err := c.agreeOnRegion(name, region, refusal)
	if err == nil {
		if err = c.proc.Regions.Release(region); err != nil {
			err = c.Blame(name, err)
		}
	}
	if err != nil && refusal == nil {
		region.Unlock()
	}
	return err
}

// lockRegion keeps new calls from a region, or says why it cannot be released.
func (c *Comm) lockRegion(region *shm.Region, p unsafe.Pointer) error {
	switch {
	case region == nil || !region.Begins(p):
		return errors.New("the slice is not one that Alloc returned, or it has been released before")
	case region.Owner != c.mesh.ID:
		return errors.New("the slice was allocated on another communicator")
	case slices.ContainsFunc(c.proc.live(), func(live *Comm) bool { return live.box.Uses(p, len(region.Plot().Mem)) }):
		return errors.New("an unfinished send or receive is using the slice: wait for its request first")
	case !region.Lock():
		return errors.New("started work, or another goroutine's collective, is using the slice: wait for it first")
	}
	return nil
}

func (c *Comm) agreeOnRegion(name string, region *shm.Region, refusal error) error {
	if err := c.Ranks(name).Consent(refusal); err != nil {
		return err
	}
	ids, err := agree.Gather(c.Ranks(name), region.ID)
	if err != nil {
		return err
	}
	if r := slices.IndexFunc(ids, func(id uint64) bool { return id != ids[0] }); r >= 0 {
		return c.Blame(name, fmt.Errorf("%w: ranks 0 and %d pass slices from different calls of Alloc", fault.ErrMismatch, r))
	}
	return nil
}
