//go:build linux || darwin

package kernel

import (
	"os"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// guarded returns memory between two pages that fault on any access.
func guarded(t *testing.T) []byte {
	size := os.Getpagesize()
	all, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(all)) })
	require.NoError(t, unix.Mprotect(all[size:2*size], unix.PROT_READ|unix.PROT_WRITE))
	return all[size : 2*size]
}

// checkGuards calls f with each operand against the guard before it and the guard after it.
func checkGuards(t *testing.T, size int, f Func) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	dst, a, b := guarded(t), guarded(t), guarded(t)
	try := func(n int) {
		end := func(s []byte) unsafe.Pointer { return unsafe.Add(at(s), len(s)-n) }
		require.NotPanics(t, func() {
			f(at(dst), at(a), at(b), n)
			f(end(dst), end(a), end(b), n)
			f(at(dst), end(a), end(b), n)
			f(end(dst), at(a), at(b), n)
		}, "%d bytes", n)
	}
	for n := 0; n <= 400; n += size {
		try(n)
	}
	try(len(dst) - size)
	try(len(dst))
}

func TestKernelsStayInRange(t *testing.T) {
	forEachLevel(t, func(t *testing.T) {
		forEachKernel(t, func(t *testing.T, op Op, typ Type) {
			kernel, _ := For(op, typ)
			checkGuards(t, elementSize(op, typ), kernel)
		})
	})
}

func TestMeanStaysInRange(t *testing.T) {
	forEachType(t, func(t *testing.T, typ Type) {
		m := NewMean(typ, 3)
		checkGuards(t, typ.Size()*m.Growth(), func(wide, _, _ unsafe.Pointer, n int) {
			terms := make([]byte, n/m.Growth())
			m.Widen(wide, at(terms), len(terms))
			m.Narrow(at(terms), wide, len(terms), 3)
		})
		checkGuards(t, typ.Size(), func(dst, src, _ unsafe.Pointer, n int) {
			wide := make([]byte, n*m.Growth())
			m.Widen(at(wide), src, n)
			m.Narrow(dst, at(wide), n, 3)
			if m.HasShortcut() {
				m.Huge(src, n)
				m.Divide(dst, n, 3)
			}
		})
	})
}

func TestCopiesStayInRange(t *testing.T) {
	forEachLevel(t, func(t *testing.T) {
		checkGuards(t, 1, func(dst, src, _ unsafe.Pointer, n int) { Copy(dst, src, n) })
		checkGuards(t, 1, func(dst, src, _ unsafe.Pointer, n int) { Stream(dst, src, n) })
	})
}
