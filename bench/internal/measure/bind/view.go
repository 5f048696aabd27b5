package bind

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// memory is the address of a buffer, as MPI gets it.
type memory = unsafe.Pointer

// bytesOf returns the memory of s, whose elements hold no pointers.
func bytesOf[T any](s []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(element)))
}

func address(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

// deviceMemory returns an address that lies outside Go's memory, and that only a GPU-aware library may get.
func deviceMemory(p cuda.Ptr) memory { return *(*memory)(unsafe.Pointer(&p)) }
