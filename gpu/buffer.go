package gpu

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/device"
)

// ErrOutOfMemory is the cause that [errors.Is] finds when the GPU has no room for a buffer, or for a call's scratch.
var ErrOutOfMemory = cuda.ErrOutOfMemory

// Buffer is to a GPU's memory what a slice is to the host's: a small value that
// refers to a run of elements. The zero Buffer is empty, and stands where package
// collective takes nil. A buffer may be used on every communicator of its GPU.
//
// Elements may be of any type that holds no pointer, string, slice, map or interface.
type Buffer[T any] struct{ span device.Span }

// Alloc returns n zero elements on the rank's GPU. Other ranks take no part in it.
// The collector does not free the memory: [Buffer.Free] does, or [Comm.Close].
func Alloc[T any](c *Comm, n int) (Buffer[T], error) {
	span, err := c.inner().Alloc(reflect.TypeFor[T](), n)
	return Buffer[T]{span}, err
}

// Wrap returns the n elements at a device address that other code has allocated,
// in the primary context of the rank's GPU. That code must keep them, and free them.
func Wrap[T any](c *Comm, address uintptr, n int) (Buffer[T], error) {
	span, err := c.inner().Wrap(reflect.TypeFor[T](), address, n)
	return Buffer[T]{span}, err
}

// Len returns the number of elements.
func (b Buffer[T]) Len() int { return b.span.Len }

// Slice returns elements lo to hi of b. Like b[lo:hi], it panics if they are out of range.
func (b Buffer[T]) Slice(lo, hi int) Buffer[T] {
	if lo < 0 || hi < lo || hi > b.Len() {
		panic(fmt.Sprintf("gpu: Slice(%d, %d) of a buffer of %d elements", lo, hi, b.Len()))
	}
	b.span.Address += uintptr(lo * sizeOf[T]())
	b.span.Len = hi - lo
	return b
}

// Address returns the device address of the first element, for kernels and other libraries.
func (b Buffer[T]) Address() uintptr { return b.span.Address }

// Free waits for the streams of the communicator that made b, and releases b, which must be
// a whole buffer from [Alloc]. Afterwards a call that gets it, or a slice of it, returns an error.
func (b Buffer[T]) Free() error { return b.span.Free() }

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// Upload copies src to dst, which is as long. It begins after the work that is queued on
// the stream of the communicator that made dst, and returns when the elements have arrived.
func Upload[T any](dst Buffer[T], src []T) error {
	return device.Upload(dst.span, unsafe.Pointer(unsafe.SliceData(src)), len(src), sizeOf[T]())
}

// Download is [Upload] the other way.
func Download[T any](dst []T, src Buffer[T]) error {
	return device.Download(unsafe.Pointer(unsafe.SliceData(dst)), len(dst), src.span, sizeOf[T]())
}

// Copy is [Upload] between two buffers of one GPU that do not overlap.
func Copy[T any](dst, src Buffer[T]) error { return device.Copy(dst.span, src.span, sizeOf[T]()) }
