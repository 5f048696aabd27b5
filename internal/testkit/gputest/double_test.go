package gputest

import (
	"bytes"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/kernel"
)

// These tests show that the doubles refuse the mistakes that they are there to find.

const length = 64

type rig struct {
	*Double
	device *cuda.Device
	stream *cuda.Stream
	memory cuda.Ptr
	pinned cuda.Pinned
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, p cuda.Platform) rig {
	r := rig{Double: Use(t, p)}
	r.device = must(must(cuda.Load(p)).Open(0))
	r.stream, r.memory, r.pinned = must(r.device.NewStream()), must(r.device.Alloc(length)), must(r.device.AllocPinned(length))
	return r
}

func onBoth(t *testing.T, f func(t *testing.T, r rig)) {
	for _, p := range []cuda.Platform{cuda.CUDA, cuda.HIP} {
		t.Run(p.String(), func(t *testing.T) { f(t, newRig(t, p)) })
	}
}

func TestHostCannotTouchDeviceMemory(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		require.Panics(t, func() { **(**byte)(unsafe.Pointer(&r.memory)) = 1 })
	})
}

func TestWorkWaitsUntilItIsAskedFor(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		other, event := must(r.device.NewStream()), must(r.device.NewEvent())
		require.NoError(t, r.stream.Fill(r.memory, 1, length))
		require.NoError(t, r.stream.Record(event))
		require.NoError(t, r.stream.Fill(r.memory, 2, length))

		require.NoError(t, other.Download(r.pinned, r.memory))
		require.NotContains(t, []byte{1, 2}, r.pinned[0], "streams have no order")

		require.NoError(t, other.Wait(event))
		require.NoError(t, other.ToHost(r.pinned, r.memory))
		require.False(t, must(other.Done()))
		require.NotEqualValues(t, 1, r.pinned[0])
		require.True(t, must(other.Done()))
		require.EqualValues(t, bytes.Repeat([]byte{1}, length), r.pinned, "nothing after the event has run")
	})
}

func TestCopiesStayInTheirAllocationAndDevice(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		second := must(r.device.Driver.Open(1))
		require.Error(t, r.stream.Fill(r.memory.Add(1), 0, length))
		require.Error(t, r.stream.ToDevice(r.memory.Add(1), r.pinned))
		require.Error(t, r.stream.Copy(r.memory, r.memory.Add(1), 2))
		require.Error(t, r.stream.Copy(r.memory, must(second.Alloc(length)), length))
		require.Error(t, r.stream.Record(must(second.NewEvent())))
		require.Error(t, r.device.Free(r.memory.Add(1)))
	})
}

func TestFreeingUnderPendingWorkIsAFault(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		require.NoError(t, r.stream.ToDevice(r.memory, r.pinned))
		require.NoError(t, r.device.FreePinned(r.pinned))
		require.ErrorIs(t, r.stream.Sync(), cuda.ErrPoisoned)
		_, err := r.device.Alloc(1)
		require.ErrorIs(t, err, cuda.ErrPoisoned)
	})
}

func TestKernelsFaultOutsideTheirMemory(t *testing.T) {
	sum := func(r rig, b cuda.Ptr) error {
		require.NoError(t, r.stream.Reduce(kernel.Sum, kernel.Int8, r.memory, r.memory, b, length))
		return r.stream.Sync()
	}
	r := newRig(t, cuda.CUDA)
	require.ErrorIs(t, sum(r, must(r.device.Alloc(length-1))), cuda.ErrPoisoned)

	r = newRig(t, cuda.CUDA)
	near, far := must(r.device.Driver.Open(1)), must(r.device.Driver.Open(2))
	require.True(t, must(r.device.Reach(near)))
	require.NoError(t, sum(r, must(near.Alloc(length))))
	require.ErrorIs(t, sum(r, must(far.Alloc(length))), cuda.ErrPoisoned)
}

func TestInjectedErrorComesAfterSomeCalls(t *testing.T) {
	r := newRig(t, cuda.CUDA)
	r.Set("fail=cuMemsetD8Async:999:1")
	require.NoError(t, r.stream.Fill(r.memory, 0, 1))
	require.ErrorContains(t, r.stream.Fill(r.memory, 0, 1), "CUDA error 999")
	r.Set("fail=cuMemsetD8Async:0")
	require.NoError(t, r.stream.Fill(r.memory, 0, 1))
	require.Equal(t, 3, r.Count("cuMemsetD8Async"))
	require.Equal(t, 3, r.Live())
}
