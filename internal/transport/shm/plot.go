package shm

import (
	"os"
	"runtime"
	"strings"
	"unsafe"
)

// Plot is whole pages of Go's heap over which other memory can be mapped.
//
// The collector keeps their addresses for as long as the program has a slice of them, and no longer. So
// a slice that outlives its mapping reaches no other data, and yet no addresses are lost for good.
type Plot struct {
	Mem   []byte
	first *byte // of the allocation
	// forget, unless it is nil, is told of Mem before its pages are replaced.
	forget func([]byte)
}

// HeapPlot returns zeros over which nothing will be mapped.
func HeapPlot(bytes int) *Plot {
	mem := make([]byte, bytes)
	return &Plot{Mem: mem, first: &mem[0]}
}

// hugePage is the usual length of a transparent huge page.
const hugePage = 2 << 20

// Alignment returns the length of the pages that suit a plot of so many bytes. Huge pages spare the processor most of its
// misses in translating addresses. They are kept for plots of which they waste a small part at most.
func Alignment(bytes int) int {
	if bytes >= 2*hugePage {
		return hugePage
	}
	return os.Getpagesize()
}

// NewPlot returns a multiple of the page size in zeros, which take no memory until they are touched.
func NewPlot(bytes int, forget func([]byte)) (*Plot, error) {
	// Go ends a program that it cannot find addresses for, and takes them in steps of 64 MiB.
	if err := canMap(bytes + 64<<20); err != nil {
		return nil, err
	}
	// Unlike make, a builder does not write to the pages that are about to be replaced.
	var b strings.Builder
	page := Alignment(bytes)
	b.Grow(bytes + page)
	b.WriteByte(0)
	p := &Plot{first: unsafe.StringData(b.String()), forget: forget}
	p.Mem = unsafe.Slice(p.first, bytes+page)[-uintptr(unsafe.Pointer(p.first))&uintptr(page-1):][:bytes:bytes]
	return p, p.Clear()
}

// Clear replaces what is mapped over the plot by zeros of this process's own, which the collector may have back.
func (p *Plot) Clear() error {
	if p.forget == nil {
		return nil
	}
	p.forget(p.Mem)
	return mapZeros(p.Mem)
}

// WhenUnused calls f with a copy of p once the program has neither p nor a slice of it, and before Go reuses the memory.
func (p *Plot) WhenUnused(f func(*Plot)) {
	offset, bytes, forget := uintptr(unsafe.Pointer(&p.Mem[0]))-uintptr(unsafe.Pointer(p.first)), len(p.Mem), p.forget
	runtime.SetFinalizer(p.first, func(first *byte) {
		f(&Plot{Mem: unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(first), offset)), bytes), first: first, forget: forget})
	})
}
