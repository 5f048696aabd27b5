// Package gputest lets tests run the GPU code with no GPU: it finds the vendors' real headers and
// libraries, and builds strict doubles of CUDA and HIP against them. Only tests may import it, and no
// time measured on a double means anything.
package gputest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tutti-hpc/tutti/internal/gpu/dl"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

// Files are the paths of what scripts/install-gpu-kit.sh installs.
type Files struct {
	Dir string

	CUDAInclude, HIPInclude, NCCLInclude, NVSHMEMInclude string

	// The real libraries. Stub has the driver's symbols, and no function that works.
	Stub, HIP, NCCL, NVSHMEM, NVRTC string

	Ptxas string
}

// The tests of commands change their home and their folder, so these are settled first.
var kitDir, ownDir = findKit(), findOwn()

func findKit() string {
	if dir := os.Getenv("TUTTI_GPU_KIT"); dir != "" {
		return dir
	}
	cache, _ := os.UserCacheDir()
	return filepath.Join(cache, "tutti", "gpu-kit")
}

// findOwn returns this package's folder. A test starts in that of its own package.
func findOwn() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, "internal", "testkit", "gputest")
}

// Kit returns the installed files, or skips the test.
func Kit(t testing.TB) Files {
	t.Helper()
	if !dl.Supported || runtime.GOARCH != "amd64" {
		mpitest.Skip(t, "the GPU tests need cgo, on Linux on x86-64")
	}
	in := func(path string) string { return filepath.Join(kitDir, path) }
	if _, err := os.Stat(in("installed")); err != nil {
		mpitest.Skip(t, "the GPU kit is not installed; run scripts/install-gpu-kit.sh")
	}
	return Files{
		Dir:            kitDir,
		CUDAInclude:    in("cuda/targets/x86_64-linux/include"),
		HIPInclude:     in("hip/usr/include"),
		NCCLInclude:    in("nccl/include"),
		NVSHMEMInclude: in("nvshmem/include"),
		Stub:           in("cuda/targets/x86_64-linux/lib/stubs/libcuda.so"),
		HIP:            in("hip/lib/libamdhip64.so.6"),
		NCCL:           in("nccl/lib/libnccl.so.2"),
		NVSHMEM:        in("nvshmem/lib/libnvshmem_host.so.3"),
		NVRTC:          in("nvrtc/lib/libnvrtc.so.12"),
		Ptxas:          in("cuda/bin/ptxas"),
	}
}

// Flags returns the compiler's flags with which the kit's headers and double.h are found.
func (f Files) Flags() []string {
	flags := []string{"-D__HIP_PLATFORM_AMD__", "-I", filepath.Join(ownDir, "testdata")}
	for _, dir := range []string{f.CUDAInclude, f.HIPInclude, f.NCCLInclude, f.NVSHMEMInclude} {
		flags = append(flags, "-isystem", dir)
	}
	return flags
}
