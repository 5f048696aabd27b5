package kernel

import "unsafe"

// Copy copies bytes bytes from src to dst, which must not overlap, and leaves them in the cache
// unless they are too many for it (16 MiB or more on amd64).
func Copy(dst, src unsafe.Pointer, bytes int) { copyCached(dst, src, bytes) }

// Stream is [Copy] for a destination far larger than the cache: where the processor can, its stores
// bypass the cache. They are fenced, so a flag that is set afterwards publishes them as usual.
// The fence waits for memory, so it is the wrong way to hand a chunk to a core that is near.
func Stream(dst, src unsafe.Pointer, bytes int) { copyStreaming(dst, src, bytes) }

// Prefetch starts to bring the cache lines of some bytes near, of which there must be at least one. They need not be valid.
func Prefetch(p unsafe.Pointer, bytes int) { prefetch(p, bytes) }

func copyPortable(dst, src unsafe.Pointer, bytes int) {
	copy(unsafe.Slice((*byte)(dst), bytes), unsafe.Slice((*byte)(src), bytes))
}
