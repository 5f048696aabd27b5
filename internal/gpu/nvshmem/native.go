//go:build cgo && linux

package nvshmem

/*
#cgo CFLAGS: -O2 -Wall
#cgo LDFLAGS: -ldl
#include <stdlib.h>
#include "native.h"
*/
import "C"

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
)

// These fail to compile unless the Go and C sides agree.
var (
	_ id                = [C.sizeof_tutti_nvshmem_id]byte{}
	_ [doFinalize]byte  = [C.TUTTI_NVSHMEM_FINALIZE]byte{}
	_ [initialized]byte = [C.TUTTI_NVSHMEM_INITIALIZED]byte{}
	_ [limited]byte     = [C.TUTTI_NVSHMEM_LIMITED]byte{}
	_ [sharing]byte     = [C.TUTTI_NVSHMEM_SHARING]byte{}
)

// functions lies in C's memory, and lasts as long as the process.
type functions struct{ c *C.tutti_nvshmem }

func bind(file dl.Library) (f functions, missing string) {
	f.c = (*C.tutti_nvshmem)(C.calloc(1, C.sizeof_tutti_nvshmem))
	return f, C.GoString(C.tutti_nvshmem_bind(f.c, file.Handle()))
}

func (f functions) version() (major, minor, patch int) {
	var v [3]C.int
	C.tutti_nvshmem_version(f.c, &v[0])
	return int(v[0]), int(v[1]), int(v[2])
}

func (f functions) id() *id { return (*id)(unsafe.Pointer(&f.c.id)) }

func (f functions) newID() int { return int(C.tutti_nvshmem_new_id(f.c)) }

func (f functions) init(rank, size int) int {
	return int(C.tutti_nvshmem_init(f.c, C.int(rank), C.int(size)))
}

func (f functions) status() status { return status(C.tutti_nvshmem_status(f.c)) }

func (f functions) do(r request) (cuda.Ptr, status) {
	reply := C.tutti_nvshmem_do(f.c, C.tutti_nvshmem_request{
		verb: C.int32_t(r.verb), peer: C.int32_t(r.peer), stream: C.uint64_t(r.stream), bytes: C.uint64_t(r.bytes),
		dst: C.uint64_t(r.dst), src: C.uint64_t(r.src), signal: C.uint64_t(r.signal), value: C.uint64_t(r.value),
	})
	return cuda.Ptr(reply.address), status(reply.status)
}
