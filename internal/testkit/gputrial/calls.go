package gputrial

import (
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
	"github.com/tutti-hpc/tutti/internal/comm"
)

// calls has the collectives of a package, whose communicator is C and whose buffer is B.
type calls[C, B any] struct {
	reducing      map[comm.Kind]func(C, B, B, collective.Op, ...collective.CallOption) error
	moving        map[comm.Kind]func(C, B, B, ...collective.CallOption) error
	rooted        map[comm.Kind]func(C, B, B, int, ...collective.CallOption) error
	reduce        func(C, B, B, collective.Op, int, ...collective.CallOption) error
	reduceScatter func(C, B, B, []int, collective.Op, ...collective.CallOption) error
	broadcast     func(C, B, int, ...collective.CallOption) error
	allgatherv    func(C, B, []int, B, ...collective.CallOption) error
	gatherv       func(C, B, []int, B, int, ...collective.CallOption) error
	scatterv      func(C, B, B, []int, int, ...collective.CallOption) error
	alltoallv     func(C, B, []int, B, []int, ...collective.CallOption) error
	barrier       func(C, ...collective.CallOption) error
}

func (f calls[C, B]) call(c C, t Trial, l layout, dst, src B) error {
	using := collective.CallOption(comm.Forcing(t.Algorithm, 0, t.Tile, 0))
	switch t.Kind {
	case comm.Allreduce, comm.ReduceScatter, comm.Scan, comm.Exscan:
		return f.reducing[t.Kind](c, dst, src, t.Op, using)
	case comm.Allgather, comm.Alltoall:
		return f.moving[t.Kind](c, dst, src, using)
	case comm.Gather, comm.Scatter:
		return f.rooted[t.Kind](c, dst, src, t.Root, using)
	case comm.Reduce:
		return f.reduce(c, dst, src, t.Op, t.Root, using)
	case comm.ReduceScatterv:
		return f.reduceScatter(c, dst, src, l.srcCounts, t.Op, using)
	case comm.Broadcast:
		return f.broadcast(c, dst, t.Root, using)
	case comm.Allgatherv:
		return f.allgatherv(c, dst, l.dstCounts, src, using)
	case comm.Gatherv:
		return f.gatherv(c, dst, l.dstCounts, src, t.Root, using)
	case comm.Scatterv:
		return f.scatterv(c, dst, src, l.srcCounts, t.Root, using)
	case comm.Alltoallv:
		return f.alltoallv(c, dst, l.dstCounts, src, l.srcCounts, using)
	}
	return f.barrier(c, using)
}

func onHost[T any]() calls[*collective.Comm, []T] {
	type (
		C = *collective.Comm
		B = []T
	)
	return calls[C, B]{
		map[comm.Kind]func(C, B, B, collective.Op, ...collective.CallOption) error{
			comm.Allreduce: collective.Allreduce[T], comm.ReduceScatter: collective.ReduceScatter[T],
			comm.Scan: collective.Scan[T], comm.Exscan: collective.Exscan[T],
		},
		map[comm.Kind]func(C, B, B, ...collective.CallOption) error{comm.Allgather: collective.Allgather[T], comm.Alltoall: collective.Alltoall[T]},
		map[comm.Kind]func(C, B, B, int, ...collective.CallOption) error{comm.Gather: collective.Gather[T], comm.Scatter: collective.Scatter[T]},
		collective.Reduce[T], collective.ReduceScatterv[T], collective.Broadcast[T], collective.Allgatherv[T],
		collective.Gatherv[T], collective.Scatterv[T], collective.Alltoallv[T], collective.Barrier,
	}
}

func onDevice[T any]() calls[*gpu.Comm, gpu.Buffer[T]] {
	type (
		C = *gpu.Comm
		B = gpu.Buffer[T]
	)
	return calls[C, B]{
		map[comm.Kind]func(C, B, B, collective.Op, ...collective.CallOption) error{
			comm.Allreduce: gpu.Allreduce[T], comm.ReduceScatter: gpu.ReduceScatter[T], comm.Scan: gpu.Scan[T], comm.Exscan: gpu.Exscan[T],
		},
		map[comm.Kind]func(C, B, B, ...collective.CallOption) error{comm.Allgather: gpu.Allgather[T], comm.Alltoall: gpu.Alltoall[T]},
		map[comm.Kind]func(C, B, B, int, ...collective.CallOption) error{comm.Gather: gpu.Gather[T], comm.Scatter: gpu.Scatter[T]},
		gpu.Reduce[T], gpu.ReduceScatterv[T], gpu.Broadcast[T], gpu.Allgatherv[T],
		gpu.Gatherv[T], gpu.Scatterv[T], gpu.Alltoallv[T], gpu.Barrier,
	}
}
