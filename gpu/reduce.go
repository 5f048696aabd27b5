package gpu

import (
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/call"
)

// Allreduce is [collective.Allreduce] on device buffers. Like every reduction here, it
// takes the built-in operators only: a Go function cannot run on a GPU.
func Allreduce[T any](c *Comm, dst, src Buffer[T], op collective.Op, options ...collective.CallOption) error {
	args := describe(call.Allreduce, dst, src, op, 0, options)
	return c.inner().Do(&args)
}

// Reduce is [collective.Reduce] on device buffers.
func Reduce[T any](c *Comm, dst, src Buffer[T], op collective.Op, root int, options ...collective.CallOption) error {
	args := describe(call.Reduce, dst, src, op, root, options)
	return c.inner().Do(&args)
}

// ReduceScatter is [collective.ReduceScatter] on device buffers.
func ReduceScatter[T any](c *Comm, dst, src Buffer[T], op collective.Op, options ...collective.CallOption) error {
	args := describe(call.ReduceScatter, dst, src, op, 0, options)
	return c.inner().Do(&args)
}

// ReduceScatterv is [collective.ReduceScatterv] on device buffers.
func ReduceScatterv[T any](c *Comm, dst, src Buffer[T], counts []int, op collective.Op, options ...collective.CallOption) error {
	args := describe(call.ReduceScatterv, dst, src, op, 0, options)
	args.SrcCounts = counts
	return c.inner().Do(&args)
}

// Scan is [collective.Scan] on device buffers.
func Scan[T any](c *Comm, dst, src Buffer[T], op collective.Op, options ...collective.CallOption) error {
	args := describe(call.Scan, dst, src, op, 0, options)
	return c.inner().Do(&args)
}

// Exscan is [collective.Exscan] on device buffers.
func Exscan[T any](c *Comm, dst, src Buffer[T], op collective.Op, options ...collective.CallOption) error {
	args := describe(call.Exscan, dst, src, op, 0, options)
	return c.inner().Do(&args)
}
