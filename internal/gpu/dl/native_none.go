//go:build !cgo || !linux

package dl

import "unsafe"

// Supported says whether this build can load a library.
const Supported = false

// No library opens, so these are not reached.

func open(string) (Library, string)         { panic(ErrNoCgo) }
func symbol(unsafe.Pointer, string) uintptr { panic(ErrNoCgo) }

// Nor does any print.

func flushLines()    {}
func printToStderr() {}
