package cuda_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
)

// The results of the kernels are tested in tools/gpucheck, with the checks that it runs on a GPU.

// open returns a stream on the first GPU of a new double.
func open(t *testing.T, p cuda.Platform, settings ...string) (*gputest.Double, *cuda.Stream) {
	t.Helper()
	double := gputest.Use(t, p, settings...)
	return double, must(must(must(cuda.Load(p)).Open(0)).NewStream())
}

func TestDescribesDriverAndDevices(t *testing.T) {
	gputest.Use(t, cuda.HIP, "version=60342134")
	require.Equal(t, "HIP 6.3", must(cuda.Load(cuda.HIP)).Version)

	double := gputest.Use(t, cuda.CUDA, "version=13010", "devices=3", "memory=80G", "capability=103")
	driver := must(cuda.Load(cuda.CUDA))
	require.Equal(t, "CUDA 13.1", driver.Version)
	require.Same(t, driver, must(cuda.Load(cuda.CUDA)))
	require.Zero(t, double.Count("cuDevicePrimaryCtxRetain"), "a context takes memory on a GPU that may be another rank's")

	device := must(driver.OpenFor(5))
	require.Same(t, device, must(driver.Open(2)))
	require.EqualValues(t, 80<<30, device.Memory)
	require.Equal(t, 103, device.Capability)
	require.NotEqual(t, driver.Devices[0].UUID, device.UUID)
}

func TestDriversReleaseComesFromItsFile(t *testing.T) {
	library := must(os.ReadFile(gputest.Use(t, cuda.CUDA).Path))
	for file, want := range map[string]string{"libcuda.so.550.54.15": "CUDA 12.4 (driver 550.54.15)", "libcuda.so.1.1": "CUDA 12.4"} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), library, 0o600))
		require.NoError(t, os.Symlink(file, filepath.Join(dir, "libcuda.so.1")))
		t.Setenv(cuda.CUDAVariable, filepath.Join(dir, "libcuda.so.1"))
		require.Equal(t, want, must(cuda.Load(cuda.CUDA)).Version)
	}
}

// onNewThread runs f where no device has been current, unless a thread is reused.
func onNewThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never undone, so the thread ends with the goroutine
		result <- f()
	}()
	return <-result
}

func TestEveryCallSelectsItsDevice(t *testing.T) {
	onBoth(t, func(t *testing.T, p cuda.Platform) {
		double, first := open(t, p)
		near, far := first.Device(), must(first.Device().Driver.Open(1))
		second, event, pinned := must(far.NewStream()), must(near.NewEvent()), must(near.AllocPinned(4))
		a, b := must(near.Alloc(8)), must(far.Alloc(8))
		copy(pinned, "data")
		got := make([]byte, 8)
		for i, call := range []func() error{
			func() error { return first.ToDevice(a, pinned) },
			func() error { return first.Fill(a.Add(4), '!', 4) },
			func() error { return first.Record(event) },
			func() error { return second.Wait(event) },
			func() error { return second.CopyFrom(b, near, a, 8) },
			func() error { return second.Download(got, b) },
			event.Sync, event.Close, first.Close, second.Close,
			func() error { return near.FreePinned(pinned) },
			func() error { return near.Free(a) },
			func() error { return far.Free(b) },
		} {
			require.NoError(t, onNewThread(call), "call %d", i)
		}
		require.Equal(t, "data!!!!", string(got))
		require.Zero(t, double.Live())
	})
}

func TestGoroutinesShareADeviceAndOneModule(t *testing.T) {
	double, first := open(t, cuda.CUDA)
	var all sync.WaitGroup
	for i := range byte(8) {
		all.Go(func() {
			device := must(first.Device().Driver.OpenFor(int(i % 2)))
			s, p, got := must(device.NewStream()), must(device.Alloc(40)), make([]byte, 40)
			assert.NoError(t, errors.Join(s.Fill(p, i, 40), s.Reduce(kernel.Sum, kernel.Uint8, p, p, p, 40), s.Download(got, p)))
			assert.Equal(t, bytes.Repeat([]byte{2 * i}, 40), got)
		})
	}
	all.Wait()
	require.Equal(t, 2, double.Count("cuModuleLoadDataEx"))
}

func TestReach(t *testing.T) {
	onBoth(t, func(t *testing.T, p cuda.Platform) {
		double, s := open(t, p)
		peer := must(s.Device().Driver.Open(1))
		require.True(t, must(s.Device().Reach(peer)))
		require.True(t, must(s.Device().Reach(peer)), "the driver calls the second time an error")
		if p == cuda.HIP {
			require.Equal(t, 1, double.Count("hipGetLastError"), "which must not be left for RCCL to find")
		}
		double.Set("peer=0")
		require.False(t, must(peer.Reach(s.Device())))
	})
}

func TestPackNeedsNoKernelsUnderHIP(t *testing.T) {
	_, s := open(t, cuda.HIP)
	p, got := must(s.Device().Alloc(8)), make([]byte, 8)
	require.NoError(t, s.Upload(p, []byte("abcd....")))
	require.NoError(t, s.Pack([]cuda.Piece{{Dst: p.Add(4), Src: p.Add(1), Bytes: 3}, {Dst: p.Add(7), Src: p, Bytes: 1}}))
	require.NoError(t, s.Download(got, p))
	require.Equal(t, "abcdbcda", string(got))
}

// Given an untyped pointer, cgo inspects the whole object around it.
func TestCopiesAnArrayBesideAPointer(t *testing.T) {
	_, s := open(t, cuda.CUDA)
	p := must(s.Device().Alloc(4))
	holder = &neighbours{next: new(neighbours), data: [4]byte{1, 2, 3, 4}}
	require.NoError(t, s.Upload(p, holder.data[:]))
	require.NoError(t, s.Download(holder.next.data[:], p))
	require.Equal(t, holder.data, holder.next.data)
}

type neighbours struct {
	next *neighbours
	data [4]byte
}

// holder keeps its value on the heap.
var holder *neighbours
