package machine

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// memoryStatus is the system's MEMORYSTATUSEX.
type memoryStatus struct {
	length, _        uint32
	_, availablePhys uint64
	_                [5]uint64
}

func systemMemory() (Memory, bool) {
	status := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	ok, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status)))
	return Memory{int64(status.availablePhys), "is free"}, ok != 0
}

func physicalCores() int { return runtime.NumCPU() }
