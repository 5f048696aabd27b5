//go:build !darwin && !windows

package machine

import "runtime"

func systemMemory() (Memory, bool) { return Memory{}, false }

func physicalCores() int { return runtime.NumCPU() }
