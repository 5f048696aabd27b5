//go:build cgo && unix

package mpi

// #include "control.h"
import "C"

import "unsafe"

// withControls calls use, unless the library cannot show its control variables.
//
// Open MPI before version 5 loads every plug-in anew when MPI_T starts. That takes a fifth of a second,
// and brings in libraries that the job had left out. So its variables are read where MPI_T would find them.
func (o object) withControls(lib Library, use func(controls)) {
	if oldOpenMPI.MatchString(lib.Version) {
		use(controlsOf(func(name *C.char, value unsafe.Pointer, bytes C.int) C.int {
			return C.tutti_registered(o.dl, name, value, bytes)
		}))
		return
	}
	// Open MPI takes the level that MPI_T asks for as that of MPI, so it must be the one in force.
	if C.tutti_controls_open(o.dl, C.int(abis[lib.Family].threads[lib.Threads])) == 0 {
		return
	}
	// MPICH 4.0 frees its tables on closing, and crashes whoever opens MPI_T next. Left open, it costs nothing.
	if isOpenMPI(lib) {
		defer C.tutti_controls_close(o.dl)
	}
	use(controlsOf(func(name *C.char, value unsafe.Pointer, bytes C.int) C.int {
		return C.tutti_control(o.dl, name, value, bytes)
	}))
}

func controlsOf(read func(name *C.char, value unsafe.Pointer, bytes C.int) C.int) controls {
	return controls{
		has:     func(name string) bool { return read(cString(name), nil, 0) != 0 },
		integer: func(name string) int64 { return valueOf[C.int](read, name) },
		size:    func(name string) int64 { return valueOf[C.size_t](read, name) },
	}
}

func valueOf[T C.int | C.size_t](read func(*C.char, unsafe.Pointer, C.int) C.int, name string) int64 {
	var value T
	read(cString(name), unsafe.Pointer(&value), C.int(unsafe.Sizeof(value)))
	return int64(value)
}
