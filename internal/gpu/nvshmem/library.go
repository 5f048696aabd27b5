// Package nvshmem binds NVSHMEM's host library, which is loaded at run time.
// The host queues every transfer on a stream; no kernel of ours calls NVSHMEM.
//
// The library ends the process for most mistakes, so all that can be is checked before a call.
package nvshmem

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
)

// Variable is the environment variable that gives the path of the library.
const Variable = "TUTTI_NVSHMEM_LIB"

// major is the version whose declarations these are. Another has another soname.
const major = 3

// Library is a loaded host library.
type Library struct {
	Version string // such as "3.5.19"
	Path    string

	functions
	started atomic.Bool
}

// String returns name and version, such as "NVSHMEM 3.5.19".
func (l *Library) String() string { return "NVSHMEM " + l.Version }

var loaded sync.Map // path to *Library

// Load returns the library, which is the same at each call. It needs no GPU. The errors of package dl come through.
func Load() (*Library, error) {
	file, err := dl.OpenOrWheel(Variable, fmt.Sprint("libnvshmem_host.so.", major))
	if err != nil {
		return nil, fmt.Errorf("NVSHMEM: %w", err)
	}
	l, known := loaded.Load(file.Path)
	if !known {
		f, missing := bind(file)
		if missing != "" {
			return nil, fmt.Errorf("%s %w as the host library of NVSHMEM %d, since it lacks %s", file.Path, dl.ErrUnloadable, major, missing)
		}
		x, y, z := f.version()
		if x != major {
			return nil, fault.Advise(fmt.Errorf("%s is NVSHMEM %d.%d.%d", file.Path, x, y, z), fmt.Sprintf("set %s to the path of version %d", Variable, major))
		}
		l, _ = loaded.LoadOrStore(file.Path, &Library{Version: fmt.Sprintf("%d.%d.%d", x, y, z), Path: file.Path, functions: f})
	}
	return l.(*Library), nil
}

// id has the layout of tutti_nvshmem_id.
type id [128]byte

// A status says how far the library has started.
type status int

const (
	initialized status = 2
	limited     status = 3 // ranks share a GPU without MPS, and a wait would end the process
	sharing     status = 4
)

// A verb is a function of the library. The order is that of native.h.
type verb int

const (
	doMalloc verb = iota
	doFree
	doPutSignal
	doWaitSignal
	doFinalize
)

// A request is a call with its arguments.
type request struct {
	verb             verb
	stream           uintptr
	dst, src, signal cuda.Ptr
	bytes, peer      int
	value            uint64
}
