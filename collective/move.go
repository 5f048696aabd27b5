package collective

import "github.com/tutti-hpc/tutti/internal/call"

// Broadcast copies the root's buf to every other rank's.
func Broadcast[T any](c *Comm, buf []T, root int, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Broadcast, buf, buf, nil, root)
	return c.do(&args, options)
}

// Allgather copies rank i's src to block i of every rank's dst, which has c.Size() blocks of len(src) elements.
func Allgather[T any](c *Comm, dst, src []T, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Allgather, dst, src, nil, 0)
	return c.do(&args, options)
}

// Allgatherv is [Allgather] with counts[i] elements in block i. All ranks pass the same counts.
func Allgatherv[T any](c *Comm, dst []T, counts []int, src []T, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Allgatherv, dst, src, nil, 0)
	args.DstCounts = counts
	return c.do(&args, options)
}

// Gather copies rank i's src to block i of the root's dst, which has c.Size() blocks
// of len(src) elements. On other ranks dst is ignored, and may be nil.
func Gather[T any](c *Comm, dst, src []T, root int, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Gather, dst, src, nil, root)
	return c.do(&args, options)
}

// Gatherv is [Gather] with counts[i] elements in block i. Only the root needs counts.
func Gatherv[T any](c *Comm, dst []T, counts []int, src []T, root int, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Gatherv, dst, src, nil, root)
	args.DstCounts = counts
	return c.do(&args, options)
}

// Scatter copies block i of the root's src, which has c.Size() blocks of len(dst)
// elements, to rank i's dst. On other ranks src is ignored, and may be nil.
func Scatter[T any](c *Comm, dst, src []T, root int, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Scatter, dst, src, nil, root)
	return c.do(&args, options)
}

// Scatterv is [Scatter] with counts[i] elements in block i. Only the root needs counts.
func Scatterv[T any](c *Comm, dst, src []T, counts []int, root int, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Scatterv, dst, src, nil, root)
	args.SrcCounts = counts
	return c.do(&args, options)
}

// Alltoall copies block j of rank i's src to block i of rank j's dst.
// Both have c.Size() blocks of one length.
func Alltoall[T any](c *Comm, dst, src []T, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Alltoall, dst, src, nil, 0)
	return c.do(&args, options)
}

// Alltoallv is [Alltoall] with srcCounts[j] elements for rank j, and dstCounts[i]
// elements from rank i. In place, dst and src begin at the same element.
func Alltoallv[T any](c *Comm, dst []T, dstCounts []int, src []T, srcCounts []int, options ...CallOption) error {
	var args call.Call
	call.Describe(&args, call.Alltoallv, dst, src, nil, 0)
	args.DstCounts, args.SrcCounts = dstCounts, srcCounts
	return c.do(&args, options)
}

// Barrier returns once every rank has called it.
func Barrier(c *Comm, options ...CallOption) error {
	var args call.Call
	call.Describe[byte](&args, call.Barrier, nil, nil, nil, 0)
	return c.do(&args, options)
}
