package cuda_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/dl"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

// requireCause requires an error that has one of the causes that callers tell apart and no other, and some words.
func requireCause(t *testing.T, err, cause error, words string) {
	t.Helper()
	require.ErrorIs(t, err, cause)
	require.ErrorContains(t, err, words)
	for _, other := range []error{cuda.ErrNoDriver, cuda.ErrNoDevice, cuda.ErrStub, cuda.ErrOldDriver, cuda.ErrOutOfMemory, dl.ErrUnloadable} {
		if other != cause { //nolint:errorlint // These are the sentinels themselves.
			require.NotErrorIs(t, err, other)
		}
	}
}

func TestLibraryThatIsNoDriver(t *testing.T) {
	kit, text := gputest.Kit(t), filepath.Join(t.TempDir(), "libcuda.so.1")
	require.NoError(t, os.WriteFile(text, []byte("no library"), 0o600))
	for _, c := range []struct {
		platform cuda.Platform
		path     string
		cause    error
		words    string
	}{
		{cuda.CUDA, text + ".typo", cuda.ErrNoDriver, "no GPU driver for CUDA: TUTTI_CUDA_LIB=" + text + ".typo was not found"},
		{cuda.HIP, text + ".typo", cuda.ErrNoDriver, "no GPU driver for HIP: TUTTI_HIP_LIB="},
		{cuda.CUDA, text, dl.ErrUnloadable, "is there, but cannot be loaded: " + text},
		{cuda.CUDA, "libm.so.6", dl.ErrUnloadable, "it is not CUDA's library"},
		{cuda.HIP, kit.Stub, dl.ErrUnloadable, "it is not HIP's library"},
		{cuda.CUDA, kit.Stub, cuda.ErrStub, "take the stubs folder out of LD_LIBRARY_PATH"},
		{cuda.CUDA, gputest.Compile(t, "libcuda-old.so", []string{"testdata/old_driver.c"}), cuda.ErrOldDriver, "it lacks cuDriverGetVersion"},
	} {
		t.Setenv(c.platform.Variable(), c.path)
		_, err := cuda.Load(c.platform)
		requireCause(t, err, c.cause, c.words)
	}
}

func TestDriverThatCannotServe(t *testing.T) {
	for _, c := range []struct {
		platform cuda.Platform
		setting  string
		cause    error
		words    string
	}{
		{cuda.CUDA, "devices=0", cuda.ErrNoDevice, `the driver finds no GPU, with CUDA_VISIBLE_DEVICES=""`},
		{cuda.HIP, "devices=0", cuda.ErrNoDevice, "the driver finds no GPU"},
		{cuda.HIP, "fail=hipGetDeviceCount:35", cuda.ErrMismatch, "amdgpu"},
		{cuda.CUDA, "version=11080", cuda.ErrOldDriver, "it is for CUDA 11.8; install one for CUDA 12.0 or later"},
		{cuda.CUDA, "fail=cuInit:802", cuda.ErrNotReady, "nvidia-fabricmanager"},
		{cuda.CUDA, "fail=cuInit:803", cuda.ErrMismatch, "reboot"},
		{cuda.CUDA, "fail=cuDevicePrimaryCtxRetain:46", cuda.ErrUnavailable, "exclusive compute mode"},
		{cuda.CUDA, "fail=cuDevicePrimaryCtxRetain:2", cuda.ErrOutOfMemory, "GPU 0: cannot open it: out of memory"},
		{cuda.CUDA, "fail=cuModuleLoadDataEx:221", cuda.ErrNoCompiler, "libnvidia-ptxjitcompiler"},
		{cuda.CUDA, "fail=cuModuleLoadDataEx:222", cuda.ErrPTXTooNew, "CUDA 12.0 or later"},
		{cuda.CUDA, "fail=cuModuleLoadDataEx:223", cuda.ErrNoCompiler, "CUDA_DISABLE_PTX_JIT"},
		{cuda.CUDA, "capability=61", cuda.ErrNoKernels, "need compute capability 7.0, and Test double has 6.1"},
		{cuda.HIP, "", cuda.ErrNoKernels, "they are PTX, which is NVIDIA's"},
	} {
		t.Run(c.platform.String()+" "+c.setting, func(t *testing.T) {
			gputest.Use(t, c.platform, c.setting)
			t.Setenv("CUDA_VISIBLE_DEVICES", "")
			var device *cuda.Device
			driver, err := cuda.Load(c.platform)
			if err == nil {
				device, err = driver.Open(0)
			}
			if err == nil {
				err = device.LoadKernels()
			}
			requireCause(t, err, c.cause, c.words)
		})
	}
}

func TestCompilersLogIsQuoted(t *testing.T) {
	double, s := open(t, cuda.CUDA, "fail=cuModuleLoadDataEx:218")
	require.EqualError(t, s.Device().LoadKernels(),
		"GPU 0: cannot load the kernels: CUDA error 218: said by the double. The compiler said: line 1: logged by the double")
	double.Set("fail=cuModuleLoadDataEx:0")
	require.NoError(t, s.Device().LoadKernels())
}

func TestTooLittleMemory(t *testing.T) {
	onBoth(t, func(t *testing.T, p cuda.Platform) {
		_, s := open(t, p, "memory=3M")
		must(s.Device().Alloc(1 << 20))
		// Cut to 32 bits, this would be one byte.
		_, err := s.Device().Alloc(4<<30 + 1)
		requireCause(t, err, cuda.ErrOutOfMemory, "GPU 0 (Test double) is out of memory: 4.00 GiB are needed, and 2.0 MiB of 3.0 MiB are free")
		must(s.Device().Alloc(2 << 20))
	})
}

func TestNoSuchDevice(t *testing.T) {
	_, s := open(t, cuda.CUDA, "devices=2")
	for _, index := range []int{-1, 2} {
		_, err := s.Device().Driver.Open(index)
		requireCause(t, err, cuda.ErrNoDevice, "the driver finds 2")
	}
}

// On a device these would be faults, after which the process cannot use it.
func TestMistakesReachNoKernel(t *testing.T) {
	double, s := open(t, cuda.CUDA)
	p := must(s.Device().Alloc(64))
	for words, err := range map[string]error{
		"xor does not apply to float32":  s.Reduce(kernel.Xor, kernel.Float32, p, p, p, 8),
		"does not apply to Type(99)":     s.Reduce(kernel.Sum, 99, p, p, p, 8),
		"6 bytes are no whole number":    s.Reduce(kernel.Sum, kernel.Int32, p, p, p, 6),
		"of elements of 16 bytes":        s.Reduce(kernel.MinLoc, kernel.Int8, p, p, p, 8),
		"aligned to its elements' 4":     s.Reduce(kernel.Sum, kernel.Complex64, p, p, p.Add(2), 8),
		"aligned to its elements' 2":     s.Widen(kernel.NewMean(kernel.Float16, 2), p, p.Add(1), 8),
		"aligned to its elements' 8":     s.Narrow(kernel.NewMean(kernel.Float16, 2), p, p.Add(4), 8, 2),
		"-4 bytes is negative":           s.Reduce(kernel.Sum, kernel.Int32, p, p, p, -4),
		"-1 bytes is negative":           s.Pack([]cuda.Piece{{Dst: p, Src: p.Add(8), Bytes: 1}, {Dst: p, Src: p, Bytes: -1}}),
		"cannot narrow a mean of 0 int8": s.Narrow(kernel.NewMean(kernel.Int8, 2), p, p, 8, 0),
		"cannot divide a mean of 2 int8": s.Divide(kernel.NewMean(kernel.Int8, 2), p, 8, 2),
		"has a negative size or stride,": s.MatMul(cuda.MatMul{M: 1, N: 1, K: -1}),
	} {
		require.ErrorContains(t, err, words)
	}
	require.NoError(t, s.Reduce(kernel.Sum, kernel.Int32, 0, 0, 0, 0))
	require.NoError(t, s.Pack(make([]cuda.Piece, 2)))
	require.NoError(t, s.Close())
	require.ErrorContains(t, s.Reduce(kernel.Sum, kernel.Int32, p, p, p, 4), "closed")
	require.Zero(t, double.Count("cuLaunchKernel"))
}
