package machine

import (
	"runtime"

	"golang.org/x/sys/unix"
)

func systemMemory() (Memory, bool) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	return Memory{int64(bytes), "is installed"}, err == nil
}

func physicalCores() int {
	if cores, err := unix.SysctlUint32("hw.physicalcpu"); err == nil {
		return int(cores)
	}
	return runtime.NumCPU()
}
