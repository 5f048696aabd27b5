package mpi

import (
	"fmt"
	"os"
	"path/filepath"
)

// GPU is a maker's kind of device memory. The values are MPICH's MPIX_GPU_SUPPORT constants.
type GPU int

// The kinds.
const (
	CUDA GPU = 0
	ROCm GPU = 2
)

// TakesDeviceBuffers asks the library, which must have started, whether messages may lie
// in such memory. Only then does it know: one that is built for it may have it switched off.
func TakesDeviceBuffers(gpu GPU) bool {
	serial.Lock()
	defer serial.Unlock()
	names := map[GPU][]string{CUDA: {"MPIX_Query_cuda_support"}, ROCm: {"MPIX_Query_rocm_support", "MPIX_Query_hip_support"}}
	for _, name := range names[gpu] {
		if function := bound.symbol(name); function != 0 {
			return ask(function)
		}
	}
	function := bound.symbol("MPIX_GPU_query_support")
	return function != 0 && askAbout(function, int(gpu))
}

// PreloadVariable lists libraries to load before MPI's own.
const PreloadVariable = "TUTTI_MPI_PRELOAD"

// preload loads what must be there before the library. Cray's aborts when it starts
// if it has been asked for GPU support, and its transport layer was loaded after it.
func preload() error {
	paths := filepath.SplitList(os.Getenv(PreloadVariable))
	for _, path := range paths {
		if path == "" {
			continue
		}
		if _, err := open(path, true); err != nil {
			return fmt.Errorf("%s: %w", PreloadVariable, err)
		}
	}
	if len(paths) == 0 && os.Getenv("MPICH_GPU_SUPPORT_ENABLED") == "1" {
		for _, name := range []string{"libmpi_gtl_cuda.so.0", "libmpi_gtl_cuda.so", "libmpi_gtl_hsa.so.0", "libmpi_gtl_hsa.so"} {
			if _, err := open(name, true); err == nil {
				break
			}
		}
	}
	return nil
}
