//go:build cgo && unix

package mpi

// #include "gpu.h"
import "C"

func ask(function uintptr) bool { return C.tutti_ask(C.uintptr_t(function)) == 1 }

func askAbout(function uintptr, gpu int) bool {
	return C.tutti_ask_about(C.uintptr_t(function), C.int(gpu)) == 1
}
