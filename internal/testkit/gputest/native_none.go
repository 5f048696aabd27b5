//go:build !cgo || !linux

package gputest

import "github.com/tutti-hpc/tutti/internal/gpu/dl"

// Kit has skipped the test before this is reached.
func ask(uintptr, string) int { panic(dl.ErrNoCgo) }
