package gpu

import (
	"reflect"

	"github.com/tutti-hpc/tutti/internal/gpu/device"
)

// Symmetric is memory of NVSHMEM's: every rank has a part of the same length, which the
// others can write while it makes no call, and some signals, which tell it that they have.
//
// It needs NVIDIA's GPUs and a process for each rank. Ranks may share a GPU only under MPS.
// NVSHMEM starts once in a process, so only one communicator can ever have such memory.
//
// NVSHMEM cannot cancel a wait. After a time-out the stream stays stuck, and the program should end.
type Symmetric[T any] device.Symmetric

func (m *Symmetric[T]) inner() *device.Symmetric { return (*device.Symmetric)(m) }

// AllocSymmetric returns n zero elements and a number of zero signals on every rank. All ranks must
// call it, with the same arguments. It first waits for the work on the communicator's streams.
//
// The first call starts NVSHMEM, and sets NVSHMEM_DISABLE_NCCL=1 in the process's environment.
func AllocSymmetric[T any](c *Comm, n, signals int) (*Symmetric[T], error) {
	m, err := c.inner().AllocSymmetric(reflect.TypeFor[T](), n, signals)
	return (*Symmetric[T])(m), err
}

// Local returns this rank's part, which serves wherever a buffer does.
func (m *Symmetric[T]) Local() Buffer[T] { return Buffer[T]{m.inner().Local()} }

// PutSignal queues on s a copy of src into the part of the rank to, from the element at
// offset on. Once that has arrived, the rank's signal is set to value, which may be at most 2⁶².
//
// src must be empty, or lie in the Local part of some symmetric memory. A signal vouches for its own put only:
// between nodes an earlier one may arrive later, so puts that are under way together need a signal each.
func (m *Symmetric[T]) PutSignal(s *Stream, to, offset int, src Buffer[T], signal int, value uint64) error {
	return m.inner().PutSignal(s.inner(), to, offset, src.span, signal, value)
}

// WaitSignal holds back the work that is queued on s from now on, until this rank's signal
// is at least value. The host goes on. Let values rise, and a signal never needs a reset.
//
// A GPU need not overlap its streams, so a put on which the signal depends must be queued
// before the wait, even on another stream.
func (m *Symmetric[T]) WaitSignal(s *Stream, signal int, value uint64) error {
	return m.inner().WaitSignal(s.inner(), signal, value)
}

// Free waits for the communicator's streams and for all ranks, and releases the memory. A rank
// that has failed should return without it. What is not freed lasts as long as the process.
func (m *Symmetric[T]) Free() error { return m.inner().Free() }
