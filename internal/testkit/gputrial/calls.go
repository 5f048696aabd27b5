package gputrial

import (
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
	"github.com/tutti-hpc/tutti/internal/call"
)

// calls has the collectives of a package, whose communicator is C and whose buffer is B.
type calls[C, B any] struct {
	reducing      map[call.Kind]func(C, B, B, collective.Op, ...collective.CallOption) error
	moving        map[call.Kind]func(C, B, B, ...collective.CallOption) error
	rooted        map[call.Kind]func(C, B, B, int, ...collective.CallOption) error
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
	using := collective.CallOption(call.Forcing(t.Algorithm, 0, t.Tile, 0))
	switch t.Kind {
	case call.Allreduce, call.ReduceScatter, call.Scan, call.Exscan:
		return f.reducing[t.Kind](c, dst, src, t.Op, using)
	case call.Allgather, call.Alltoall:
		return f.moving[t.Kind](c, dst, src, using)
	case call.Gather, call.Scatter:
		return f.rooted[t.Kind](c, dst, src, t.Root, using)
	case call.Reduce:
		return f.reduce(c, dst, src, t.Op, t.Root, using)
	case call.ReduceScatterv:
		return f.reduceScatter(c, dst, src, l.srcCounts, t.Op, using)
	case call.Broadcast:
		return f.broadcast(c, dst, t.Root, using)
	case call.Allgatherv:
		return f.allgatherv(c, dst, l.dstCounts, src, using)
	case call.Gatherv:
		return f.gatherv(c, dst, l.dstCounts, src, t.Root, using)
	case call.Scatterv:
		return f.scatterv(c, dst, src, l.srcCounts, t.Root, using)
	case call.Alltoallv:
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
		map[call.Kind]func(C, B, B, collective.Op, ...collective.CallOption) error{
			call.Allreduce: collective.Allreduce[T], call.ReduceScatter: collective.ReduceScatter[T],
			call.Scan: collective.Scan[T], call.Exscan: collective.Exscan[T],
		},
		map[call.Kind]func(C, B, B, ...collective.CallOption) error{call.Allgather: collective.Allgather[T], call.Alltoall: collective.Alltoall[T]},
		map[call.Kind]func(C, B, B, int, ...collective.CallOption) error{call.Gather: collective.Gather[T], call.Scatter: collective.Scatter[T]},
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
		map[call.Kind]func(C, B, B, collective.Op, ...collective.CallOption) error{
			call.Allreduce: gpu.Allreduce[T], call.ReduceScatter: gpu.ReduceScatter[T], call.Scan: gpu.Scan[T], call.Exscan: gpu.Exscan[T],
		},
		map[call.Kind]func(C, B, B, ...collective.CallOption) error{call.Allgather: gpu.Allgather[T], call.Alltoall: gpu.Alltoall[T]},
		map[call.Kind]func(C, B, B, int, ...collective.CallOption) error{call.Gather: gpu.Gather[T], call.Scatter: gpu.Scatter[T]},
		gpu.Reduce[T], gpu.ReduceScatterv[T], gpu.Broadcast[T], gpu.Allgatherv[T],
		gpu.Gatherv[T], gpu.Scatterv[T], gpu.Alltoallv[T], gpu.Barrier,
	}
}
