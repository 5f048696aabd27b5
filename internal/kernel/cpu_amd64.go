//go:build !race && !purego

package kernel

import (
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// cutoffs holds the lengths in bytes from which the assembly changes its method.
type cutoffs struct {
	avx512   int // 512-bit vectors in place of 256-bit ones; at least 128
	repMovsb int // Copy uses REP MOVSB
	stream   int // Copy bypasses the cache
}

const never = math.MaxInt

var (
	hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasF16C
	cutoff  = chooseCutoffs()
)

func chooseCutoffs() cutoffs {
	// A source and a destination of 16 MiB each overflow the usual last-level cache.
	c := cutoffs{avx512: never, repMovsb: never, stream: 16 << 20}

	// VBMI2 stands for Ice Lake, Zen 4 and later. Before them, 512-bit instructions lower the clock
	// of the core, which costs the caller more than the kernel gains.
	x := &cpu.X86
	if x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VBMI2 {
		c.avx512 = 256
	}

	// REP MOVSB starts slowly, but it writes whole cache lines without fetching them first,
	// which pays most when another core holds them.
	if x.HasERMS && fastRepMovsb() {
		c.repMovsb = 2 << 10
	}
	return c
}

// fastRepMovsb reports whether the processor is Intel's, or AMD's from Zen 5 on.
// Zen 3 and 4 announce a fast REP MOVSB too, but it crawls at some alignments.
func fastRepMovsb() bool {
	vendor, family := processor()
	return vendor == intel || vendor == amd && family >= zen5
}

const (
	intel, amd = 0x756e6547, 0x68747541 // "Genu", "Auth"
	zen5       = 0x1a
)

// processor asks what x/sys/cpu does not tell. klauspost/cpuid would, but it links package flag into every user of the library.
func processor() (vendor, family uint32) {
	_, vendor = cpuid(0)
	signature, _ := cpuid(1)
	return vendor, signature>>8&0xf + signature>>20&0xff
}

func cpuid(leaf uint32) (eax, ebx uint32)

func vectorLevel() *level {
	switch {
	case !hasAVX2:
		return nil
	case cutoff.avx512 == never:
		return &level{name: "avx2", kernels: vectorKernels()}
	default:
		return &level{name: "avx512", kernels: vectorKernels()}
	}
}

// The copies check hasAVX2 themselves, so that Copy and Stream inline to a single call.

//go:noescape
func copyCached(dst, src unsafe.Pointer, bytes int)

//go:noescape
func copyStreaming(dst, src unsafe.Pointer, bytes int)
