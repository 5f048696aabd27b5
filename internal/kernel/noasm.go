//go:build (!amd64 && !arm64) || race || purego

package kernel

import "unsafe"

func vectorLevel() *level { return nil }

func divideVector(Type, unsafe.Pointer, int, int) bool { return false }

func greatestVector(unsafe.Pointer, int, uint64) (most uint32, done int) { return 0, 0 }

func widenVector(Type, unsafe.Pointer, unsafe.Pointer, int) int { return 0 }

func narrowVector(Type, unsafe.Pointer, unsafe.Pointer, int, int) int { return 0 }

func copyCached(dst, src unsafe.Pointer, bytes int) { copyPortable(dst, src, bytes) }

func copyStreaming(dst, src unsafe.Pointer, bytes int) { copyPortable(dst, src, bytes) }

func pause() {}

func prefetch(unsafe.Pointer, int) {}
