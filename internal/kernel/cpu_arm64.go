//go:build !race && !purego

package kernel

import "unsafe"

// Every arm64 processor that Go runs on has NEON.
func vectorLevel() *level { return &level{name: "neon", kernels: vectorKernels()} }

// On arm64 the builtin is already a loop of register pairs that stays in the cache.
func copyCached(dst, src unsafe.Pointer, bytes int) { copyPortable(dst, src, bytes) }

func copyStreaming(dst, src unsafe.Pointer, bytes int) {
	const line = 64
	head := int(-uintptr(dst) % line)
	if bytes < head+line {
		copyPortable(dst, src, bytes)
		return
	}
	// The last line is copied whole, so that no pointer past the end is ever formed.
	last := bytes - line
	copyPortable(dst, src, head)
	streamLines(unsafe.Add(dst, head), unsafe.Add(src, head), (bytes-head)/line)
	copyPortable(unsafe.Add(dst, last), unsafe.Add(src, last), line)
}

// streamLines copies a positive number of 64-byte lines with non-temporal stores.
//
//go:noescape
func streamLines(dst, src unsafe.Pointer, lines int)
