package gpu

import (
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/call"
)

// Broadcast is [collective.Broadcast] on device buffers.
func Broadcast[T any](c *Comm, buf Buffer[T], root int, options ...collective.CallOption) error {
	args := describe(call.Broadcast, buf, buf, collective.Op{}, root, options)
	return c.inner().Do(&args)
}

// Allgather is [collective.Allgather] on device buffers.
func Allgather[T any](c *Comm, dst, src Buffer[T], options ...collective.CallOption) error {
	args := describe(call.Allgather, dst, src, collective.Op{}, 0, options)
	return c.inner().Do(&args)
}

// Allgatherv is [collective.Allgatherv] on device buffers.
func Allgatherv[T any](c *Comm, dst Buffer[T], counts []int, src Buffer[T], options ...collective.CallOption) error {
	args := describe(call.Allgatherv, dst, src, collective.Op{}, 0, options)
	args.DstCounts = counts
	return c.inner().Do(&args)
}

// Gather is [collective.Gather] on device buffers.
func Gather[T any](c *Comm, dst, src Buffer[T], root int, options ...collective.CallOption) error {
	args := describe(call.Gather, dst, src, collective.Op{}, root, options)
	return c.inner().Do(&args)
}

// Gatherv is [collective.Gatherv] on device buffers.
func Gatherv[T any](c *Comm, dst Buffer[T], counts []int, src Buffer[T], root int, options ...collective.CallOption) error {
	args := describe(call.Gatherv, dst, src, collective.Op{}, root, options)
	args.DstCounts = counts
	return c.inner().Do(&args)
}

// Scatter is [collective.Scatter] on device buffers.
func Scatter[T any](c *Comm, dst, src Buffer[T], root int, options ...collective.CallOption) error {
	args := describe(call.Scatter, dst, src, collective.Op{}, root, options)
	return c.inner().Do(&args)
}

// Scatterv is [collective.Scatterv] on device buffers.
func Scatterv[T any](c *Comm, dst, src Buffer[T], counts []int, root int, options ...collective.CallOption) error {
	args := describe(call.Scatterv, dst, src, collective.Op{}, root, options)
	args.SrcCounts = counts
	return c.inner().Do(&args)
}

// Alltoall is [collective.Alltoall] on device buffers.
func Alltoall[T any](c *Comm, dst, src Buffer[T], options ...collective.CallOption) error {
	args := describe(call.Alltoall, dst, src, collective.Op{}, 0, options)
	return c.inner().Do(&args)
}

// Alltoallv is [collective.Alltoallv] on device buffers.
func Alltoallv[T any](c *Comm, dst Buffer[T], dstCounts []int, src Buffer[T], srcCounts []int, options ...collective.CallOption) error {
	args := describe(call.Alltoallv, dst, src, collective.Op{}, 0, options)
	args.DstCounts, args.SrcCounts = dstCounts, srcCounts
	return c.inner().Do(&args)
}

// Barrier returns once every rank has called it, and the work that each had queued on [Comm.Stream] is done.
func Barrier(c *Comm, options ...collective.CallOption) error {
	args := describe(call.Barrier, Buffer[byte]{}, Buffer[byte]{}, collective.Op{}, 0, options)
	return c.inner().Do(&args)
}
