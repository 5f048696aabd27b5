package bench

import (
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/plan"
)

// Allreduce names a function that combines the src of all ranks into every rank's dst, which is as long as src.
func Allreduce[T Element](name string, f func(c *collective.Comm, dst, src []T, op Op[T]) error) *Function {
	return reducing(name, plan.Allreduce, f)
}

// Alltoall names a function that copies block j of rank i's src to block i of rank j's dst.
// Both have c.Size() blocks of one length.
func Alltoall[T Element](name string, f func(c *collective.Comm, dst, src []T) error) *Function {
	return moving(name, plan.Alltoall, f)
}

// Allgather names a function that copies rank i's src to block i of every rank's dst.
func Allgather[T Element](name string, f func(c *collective.Comm, dst, src []T) error) *Function {
	return moving(name, plan.Allgather, f)
}

// ReduceScatter names a function that combines block i of every rank's src into rank i's dst.
func ReduceScatter[T Element](name string, f func(c *collective.Comm, dst, src []T, op Op[T]) error) *Function {
	return reducing(name, plan.ReduceScatter, f)
}

// Gather names a function that copies rank i's src to block i of the root's dst. On other ranks dst is empty.
func Gather[T Element](name string, f func(c *collective.Comm, dst, src []T, root int) error) *Function {
	return rooted(name, plan.Gather, f)
}

// Scatter names a function that copies block i of the root's src to rank i's dst. On other ranks src is empty.
func Scatter[T Element](name string, f func(c *collective.Comm, dst, src []T, root int) error) *Function {
	return rooted(name, plan.Scatter, f)
}

// Scan names a function that combines the src of ranks 0 to i into rank i's dst.
func Scan[T Element](name string, f func(c *collective.Comm, dst, src []T, op Op[T]) error) *Function {
	return reducing(name, plan.Scan, f)
}

// Exscan names a function that combines the src of ranks 0 to i−1 into rank i's dst, and leaves rank 0's alone.
func Exscan[T Element](name string, f func(c *collective.Comm, dst, src []T, op Op[T]) error) *Function {
	return reducing(name, plan.Exscan, f)
}

// Reduce names a function that combines the src of all ranks into the root's dst. On other ranks dst is empty.
func Reduce[T Element](name string, f func(c *collective.Comm, dst, src []T, op Op[T], root int) error) *Function {
	return describe(name, plan.Reduction, f != nil, func(c *collective.Comm, dst, src []T, op func(_, _, _ []T), root int) error {
		return f(c, dst, src, op, root)
	})
}

// Broadcast names a function that copies the root's buf to every other rank's.
func Broadcast[T Element](name string, f func(c *collective.Comm, buf []T, root int) error) *Function {
	return describe(name, plan.Broadcast, f != nil, func(c *collective.Comm, dst, _ []T, _ func(_, _, _ []T), root int) error {
		return f(c, dst, root)
	})
}

// Barrier names a function that returns on no rank before all have called it.
func Barrier(name string, f func(c *collective.Comm) error) *Function {
	return describe(name, plan.Barrier, f != nil, func(c *collective.Comm, _, _ []byte, _ func(_, _, _ []byte), _ int) error {
		return f(c)
	})
}

func reducing[T Element](name string, kind plan.Collective, f func(*collective.Comm, []T, []T, Op[T]) error) *Function {
	return describe(name, kind, f != nil, func(c *collective.Comm, dst, src []T, op func(_, _, _ []T), _ int) error {
		return f(c, dst, src, op)
	})
}

func moving[T Element](name string, kind plan.Collective, f func(*collective.Comm, []T, []T) error) *Function {
	return describe(name, kind, f != nil, func(c *collective.Comm, dst, src []T, _ func(_, _, _ []T), _ int) error {
		return f(c, dst, src)
	})
}

func rooted[T Element](name string, kind plan.Collective, f func(*collective.Comm, []T, []T, int) error) *Function {
	return describe(name, kind, f != nil, func(c *collective.Comm, dst, src []T, _ func(_, _, _ []T), root int) error {
		return f(c, dst, src, root)
	})
}

func describe[T Element](name string, kind plan.Collective, given bool, f useralgo.General[T]) *Function {
	if !given {
		f = nil
	}
	return (*Function)(useralgo.New(name, kind, f).Handle())
}
