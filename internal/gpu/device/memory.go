package device

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// An allocation is what one call of Alloc or Wrap returned.
type allocation struct {
	owner     *Comm
	base      cuda.Ptr
	len       int
	foreign   bool // from Wrap, or symmetric
	symmetric bool
	freed     atomic.Bool
	// holds counts the failed calls on it, for which a peer or MPI may use it at any time.
	holds atomic.Int32
}

// disclaim gives up the owner's claim, or one of the holds. The last to do so frees the memory.
func (a *allocation) disclaim() error {
	if a.holds.Add(-1) >= 0 {
		return nil
	}
	return a.owner.device.Free(a.base)
}

// Span is a run of elements in an allocation. The zero Span is empty.
type Span struct {
	call.Extent
	of *allocation
}

// Ptr returns the address of the first element.
func (s Span) Ptr() cuda.Ptr { return cuda.Ptr(s.Address) }

func (s Span) foreign() bool { return s.of != nil && s.of.foreign }

func (s Span) overlaps(t Span, elemBytes int) bool {
	return max(s.Ptr(), t.Ptr()) < min(s.Ptr().Add(s.Len*elemBytes), t.Ptr().Add(t.Len*elemBytes))
}

func (a *allocation) span() Span { return Span{call.Extent{Address: uintptr(a.base), Len: a.len}, a} }

// bytesOf returns the size of n elements, or why a device cannot hold them.
func bytesOf(elem reflect.Type, n int) (int, error) {
	e := call.ElementOf(elem)
	err := e.Err
	if err == nil && (n < 0 || n > math.MaxInt/max(e.Size, 1)) {
		err = fmt.Errorf("n is %d, which is no number of elements of type %v", n, elem)
	}
	return n * e.Size, err
}

// holding runs f, which adds to or uses what the communicator holds, unless that is closed.
func (c *Comm) holding(name string, f func() error) error {
	if err := c.usable(name); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := errClosed
	if !c.closed {
		err = f()
	}
	if err != nil {
		return c.host.Blame(name, err)
	}
	return nil
}

// Alloc returns n zero elements.
func (c *Comm) Alloc(elem reflect.Type, n int) (s Span, err error) {
	err = c.holding("alloc", func() error {
		bytes, err := bytesOf(elem, n)
		if err != nil {
			return err
		}
		base, err := c.device.Alloc(bytes)
		if err != nil {
			return err
		}
		a := &allocation{owner: c, base: base, len: n}
		c.allocations[a] = true // for Close, whatever follows
		// The buffer may be used on any stream, so its zeros must be there.
		if err := c.stream.native.Fill(base, 0, bytes); err != nil {
			return err
		}
		if err = c.stream.wait(); err == nil {
			s = a.span()
		}
		return err
	})
	return s, err
}

// Wrap returns n elements that other code has allocated.
func (c *Comm) Wrap(elem reflect.Type, address uintptr, n int) (s Span, err error) {
	err = c.holding("wrap", func() error {
		switch bytes, err := bytesOf(elem, n); {
		case err != nil:
			return err
		case address == 0 && bytes > 0:
			return errors.New("the address is 0")
		case address%uintptr(elem.Align()) != 0:
			return fmt.Errorf("the address %#x is not aligned to the %d bytes that %v needs", address, elem.Align(), elem)
		}
		s = (&allocation{owner: c, base: cuda.Ptr(address), len: n, foreign: true}).span()
		return nil
	})
	return s, err
}

// Free releases a whole allocation. For the zero Span it does nothing.
func (s Span) Free() error {
	a := s.of
	if a == nil {
		return nil
	}
	return a.owner.holding("free", func() error {
		switch {
		case a.symmetric:
			return errors.New("the buffer comes from AllocSymmetric: all ranks must free that memory together")
		case a.foreign:
			return errors.New("the buffer comes from Wrap: the code that allocated it must free it")
		case s != a.span():
			return fmt.Errorf("the buffer is a slice of %d of the %d elements that Alloc returned", s.Len, a.len)
		case a.freed.Swap(true):
			return errors.New("the buffer has been freed before")
		}
		// Freeing waits for the device with no time-out. Whether that of a dead communicator is stuck, Close finds out.
		if err := a.owner.waitForAll(); err != nil || a.owner.mesh.Failed() {
			return err
		}
		delete(a.owner.allocations, a)
		return a.disclaim()
	})
}

// Vet returns why the rank's GPU cannot use the argument of the given name, or nil.
func (c *Comm) Vet(name string, s Span) error {
	switch a := s.of; {
	case a == nil:
	case a.freed.Load():
		return fmt.Errorf("%s has been freed", name)
	case a.owner.device != c.device:
		other := a.owner.device
		return fmt.Errorf("%s is on %v GPU %d, not on %v GPU %d", name, other.Driver.Platform, other.Index, c.device.Driver.Platform, c.device.Index)
	}
	return nil
}

func (c *Comm) vetBoth(dst, src Span) error {
	if err := c.Vet("dst", dst); err != nil {
		return err
	}
	return c.Vet("src", src)
}

func sameLength(dst, src int) error {
	if dst != src {
		return fmt.Errorf("len(dst) is %d, but len(src) is %d; the lengths must be equal", dst, src)
	}
	return nil
}

// onOwnStream checks a copy between dst and src, of which one may stand for host memory, and runs f on the stream of their owner.
func onOwnStream(name string, dst, src Span, f func(*Stream) error) error {
	err := sameLength(dst.Len, src.Len)
	a := dst.of
	if a == nil {
		a = src.of
	}
	switch {
	case a == nil && err != nil:
		return fault.Nowhere(name, err)
	case a == nil:
		return nil
	case err == nil:
		err = a.owner.vetBoth(dst, src)
	}
	if err == nil {
		err = a.owner.stream.check()
	}
	if err == nil {
		err = f(a.owner.stream)
	}
	if err != nil {
		return a.owner.host.Blame(name, err)
	}
	return nil
}

func onHost(n int) Span { return Span{Extent: call.Extent{Len: n}} }

// Upload copies n elements of host memory to dst, and waits for that.
func Upload(dst Span, src unsafe.Pointer, n, elemBytes int) error {
	return onOwnStream("upload", dst, onHost(n), func(s *Stream) error {
		if err := s.wait(); err != nil {
			return err
		}
		return s.native.Upload(dst.Ptr(), unsafe.Slice((*byte)(src), n*elemBytes))
	})
}

// Download copies src to n elements of host memory, and waits for that.
func Download(dst unsafe.Pointer, n int, src Span, elemBytes int) error {
	return onOwnStream("download", onHost(n), src, func(s *Stream) error {
		if err := s.wait(); err != nil {
			return err
		}
		return s.native.Download(unsafe.Slice((*byte)(dst), n*elemBytes), src.Ptr())
	})
}

// Copy copies src to dst, and waits for that.
func Copy(dst, src Span, elemBytes int) error {
	return onOwnStream("copy", dst, src, func(s *Stream) error {
		if err := s.copy(dst, src, elemBytes); err != nil {
			return err
		}
		return s.wait()
	})
}
