package gpu

import "github.com/tutti-hpc/tutti/internal/gpu/device"

// Stream is a queue of work that a GPU does in order, while the host goes on.
// It does not wait for the driver's default stream.
type Stream device.Stream

func (s *Stream) inner() *device.Stream { return (*device.Stream)(s) }

// Stream returns the stream on which the communicator's calls run.
func (c *Comm) Stream() *Stream { return (*Stream)(c.inner().Stream()) }

// NewStream returns another stream of the rank's GPU. [Stream.Free] releases it, or [Comm.Close].
func (c *Comm) NewStream() (*Stream, error) {
	s, err := c.inner().NewStream()
	return (*Stream)(s), err
}

// Handle returns the CUstream or hipStream_t, for kernels and other libraries.
func (s *Stream) Handle() uintptr { return s.inner().Handle() }

// After makes the work that is queued on s from now on wait for all that is queued on other so far.
func (s *Stream) After(other *Stream) error { return s.inner().After(other.inner()) }

// Synchronize returns when all work that is queued on s is done.
func (s *Stream) Synchronize() error { return s.inner().Synchronize() }

// Free waits for a stream from [Comm.NewStream], and releases it.
func (s *Stream) Free() error { return s.inner().Free() }

// CopyOn queues a [Copy] on a stream, and does not wait for it.
func CopyOn[T any](s *Stream, dst, src Buffer[T]) error {
	return s.inner().Copy(dst.span, src.span, sizeOf[T]())
}
