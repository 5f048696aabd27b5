package gputest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

const settingsVariable = "TUTTI_TEST_GPU"

func testdata(names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(ownDir, "testdata", name)
	}
	return paths
}

func build(t testing.TB, p cuda.Platform) string {
	t.Helper()
	flags := []string{"-std=c++17", "-fno-gnu-unique", "-fvisibility-inlines-hidden"}
	if p == cuda.HIP {
		return Compile(t, "libamdhip64-double.so", testdata("hip_double.cc"), flags...)
	}
	// The kernels' folder comes after this package's, whose device.h is found first.
	flags = append(flags, "-ffp-contract=off", "-Wno-unknown-pragmas", "-Wno-subobject-linkage", "-I", filepath.Join(ownDir, "..", "..", "gpu", "cuda", "kernels"))
	return Compile(t, "libcuda-double.so", testdata("cuda_double.cc"), flags...)
}

// Env returns the environment variables with which another process uses a platform's double. Settings are:
//
//	devices=N                    the number of GPUs, 4 by default
//	memory=64M                   of each, 1G by default
//	peer=0                       no GPU can reach another's memory
//	eager=1                      work runs as early as it may, not as late, which shows what is queued too soon
//	version=11080, capability=60 of the driver and of the GPUs
//	fail=SYMBOL:CODE[:CALLS]     the function returns the code, after so many more calls; code 0 mends it
//	corrupt=copy|kernel|none     each copy on or between devices, or each launch, gets one bit wrong
func Env(t testing.TB, p cuda.Platform, settings ...string) []string {
	t.Helper()
	return []string{p.Variable() + "=" + build(t, p), settingsVariable + "=" + strings.Join(settings, " ")}
}

// Double is a double in this process.
type Double struct {
	Path    string
	control uintptr
}

// Use makes [cuda.Load] find a new double until the test ends, with the settings of [Env].
func Use(t testing.TB, p cuda.Platform, settings ...string) *Double {
	t.Helper()
	library, err := os.ReadFile(build(t, p))
	require.NoError(t, err)
	// The loader takes a copy for another library, with a state of its own.
	path := filepath.Join(t.TempDir(), "lib"+p.String()+"-double.so")
	require.NoError(t, os.WriteFile(path, library, 0o600))
	t.Setenv(p.Variable(), path)
	t.Setenv(settingsVariable, strings.Join(settings, " "))
	d, err := Given(p)
	require.NoError(t, err)
	d.Set() // it reads the environment now, before another double's settings replace these
	return d
}

// Given returns the double that the environment names, as in a process that was started with [Env].
func Given(p cuda.Platform) (*Double, error) {
	lib, err := dl.Open(p.Variable())
	if err != nil {
		return nil, err
	}
	return &Double{os.Getenv(p.Variable()), lib.Symbol("tutti_double_control")}, nil
}

// Set changes settings.
func (d *Double) Set(settings ...string) { ask(d.control, "set "+strings.Join(settings, " ")) }

// Count returns how often a function has been called, by its exact symbol.
func (d *Double) Count(symbol string) int { return ask(d.control, "count "+symbol) }

// Live returns the number of allocations, streams and events that have not been released.
func (d *Double) Live() int { return ask(d.control, "live") }

// AwareMPI returns the environment variables with which the launcher's MPI reports support for GPUs, and
// takes the memory of the double that [Env] names.
func AwareMPI(t testing.TB, l mpitest.Launcher) []string {
	t.Helper()
	shim := Compile(t, "libmpi-aware.so", testdata("aware_mpi.c"), "-isystem", l.Include(t), l.Library, "-Wl,-rpath,"+filepath.Dir(l.Library))
	return []string{mpi.LibraryVariable + "=" + shim}
}
