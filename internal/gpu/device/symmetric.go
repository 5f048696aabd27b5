package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/nvshmem"
)

// Symmetric is a region of NVSHMEM's that belongs to a communicator.
//
// Closing the communicator does not end NVSHMEM: that needs all ranks, and one that
// closes because it has failed would wait for ever for those that wait for its signal.
type Symmetric struct {
	part      *allocation
	region    *nvshmem.Region
	elemBytes int
}

// AllocSymmetric returns n zero elements and some signals on every rank. All call it. The first call starts NVSHMEM.
func (c *Comm) AllocSymmetric(elem reflect.Type, n, signals int) (m *Symmetric, err error) {
	err = c.holding("alloc symmetric", func() error {
		bytes, objection := bytesOf(elem, n)
		return c.together(func() (err error) {
			if _, err = bootstrap.Gather(c.Team(), true, objection); err == nil && c.world == nil {
				c.parts = map[*allocation]bool{}
				c.world, err = nvshmem.Start(context.Background(), c.Team(), c.device)
			}
			if err != nil {
				return err
			}
			region, err := c.world.Alloc(context.Background(), bytes, signals)
			if err == nil {
				m = &Symmetric{&allocation{owner: c, base: region.Data(), len: n, foreign: true, symmetric: true}, region, int(elem.Size())}
				c.parts[m.part] = true
			}
			return err
		})
	})
	return m, err
}

// together makes a call of all ranks into NVSHMEM, which waits for the device. A failure that not all share kills the communicator.
func (c *Comm) together(call func() error) error {
	err := c.mesh.Dead()
	if err == nil {
		err = c.waitForAll()
	}
	if err == nil {
		if err = call(); err != nil && !bootstrap.IsRefusal(err) {
			_ = c.mesh.Fail(err) // that returns err
		}
	}
	return err
}

// Local returns this rank's elements.
func (m *Symmetric) Local() Span {
	if m == nil || m.part == nil {
		return Span{}
	}
	return m.part.span()
}

// use runs f while no other goroutine is in NVSHMEM.
func (m *Symmetric) use(name string, f func(*Comm) error) error {
	if m == nil || m.part == nil {
		return fault.Nowhere(name, errors.New("the symmetric memory is nil"))
	}
	c := m.part.owner
	return c.holding(name, func() error { return f(c) })
}

// admitStream refuses a stream whose work c would not wait for before it frees memory.
func (c *Comm) admitStream(s *Stream) error {
	err := cmp.Or(c.mesh.Dead(), s.check())
	if err == nil && s.owner != c {
		return errors.New("the stream belongs to another communicator than the symmetric memory")
	}
	return err
}

// PutSignal is [nvshmem.Region.PutSignal] in elements.
func (m *Symmetric) PutSignal(s *Stream, to, offset int, src Span, signal int, value uint64) error {
	return m.use("put", func(c *Comm) error {
		if err := cmp.Or(c.admitStream(s), c.Vet("src", src)); err != nil {
			return err
		}
		if offset < 0 || offset > m.part.len-src.Len {
			return fmt.Errorf("len(src) is %d, which does not fit at offset %d of %d elements", src.Len, offset, m.part.len)
		}
		return m.region.PutSignal(s.native, to, offset*m.elemBytes, src.Ptr(), src.Len*m.elemBytes, signal, value)
	})
}

// WaitSignal is [nvshmem.Region.WaitSignal].
func (m *Symmetric) WaitSignal(s *Stream, signal int, value uint64) error {
	return m.use("wait", func(c *Comm) error {
		if err := c.admitStream(s); err != nil {
			return err
		}
		return m.region.WaitSignal(s.native, signal, value)
	})
}

// Free releases the memory. All ranks call it.
func (m *Symmetric) Free() error {
	return m.use("free symmetric", func(c *Comm) error {
		if m.part.freed.Load() {
			return errors.New("the symmetric memory has been freed before")
		}
		err := c.together(func() error { return m.region.Free(context.Background()) })
		if err == nil {
			m.part.freed.Store(true)
			delete(c.parts, m.part)
		}
		return err
	})
}
