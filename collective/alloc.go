package collective

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/comm"
)

// Alloc returns n zero elements in memory that the other ranks of the node map
// too. A call that gets such a slice, or a part of one, lets them read it in place
// and so saves a copy. That holds on c and on communicators made from it, and also
// if only some ranks pass such slices. Where shared memory cannot be had, the slice
// works like any other.
//
// All ranks must call Alloc, each with its own n. The collector does not free the memory: [Release] does.
func Alloc[T any](c *Comm, n int) ([]T, error) { return comm.Alloc[T](c.inner(), n) }

// Release frees a slice that [Alloc] returned on c. All ranks must call it, with
// the slices of the same Alloc. It refuses while a request or started work is using one. Afterwards
// the slice's contents are undefined, but using it harms no other data.
func Release[T any](c *Comm, buf []T) error {
	return c.inner().Release(unsafe.Pointer(unsafe.SliceData(buf)))
}
