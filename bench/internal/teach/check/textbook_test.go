package check_test

import (
	"errors"
	"slices"
	"sync"

	"github.com/tutti-hpc/tutti/bench"
	"github.com/tutti-hpc/tutti/collective"
)

// The functions of this file are right, unless their options say otherwise. Like a student's, they drop errors.

type comm = *collective.Comm

func block[T any](s []T, c comm, i int) []T {
	n := len(s) / c.Size()
	return s[i*n : (i+1)*n]
}

// inOrder gathers all vectors and adds them up from the given rank on.
func inOrder[T bench.Element](first func(comm) int) func(comm, []T, []T, bench.Op[T]) error {
	return func(c comm, dst, src []T, op bench.Op[T]) error {
		all := make([]T, c.Size()*len(src))
		_ = shiftAllgather(c, all, src)
		copy(dst, block(all, c, first(c)))
		for i := 1; i < c.Size(); i++ {
			op(dst, dst, block(all, c, (first(c)+i)%c.Size()))
		}
		return nil
	}
}

func rankZero(comm) int { return 0 }

func shiftAllgather[T bench.Element](c comm, dst, src []T) error {
	me, p := c.Rank(), c.Size()
	copy(block(dst, c, me), src)
	for i := 1; i < p; i++ {
		from := (me - i + p) % p
		_ = collective.Sendrecv(c, block(dst, c, from), from, src, (me+i)%p, 0)
	}
	return nil
}

// doubling is recursive doubling with no fold, and the given way to swap.
func doubling(swap func(c comm, theirs, mine []float32, peer int)) func(comm, []float32, []float32, bench.Op[float32]) error {
	return func(c comm, dst, src []float32, op bench.Op[float32]) error {
		copy(dst, src)
		for bit := 1; bit < c.Size(); bit <<= 1 {
			theirs := slices.Clone(dst)
			swap(c, theirs, dst, c.Rank()^bit)
			op(dst, dst, theirs)
		}
		return nil
	}
}

func sendrecv(c comm, theirs, mine []float32, peer int) {
	_ = collective.Sendrecv(c, theirs, peer, mine, peer, 0)
}

// ring passes pieces around twice. edge says where each begins.
func ring(edge func(i, n, p int) int) func(comm, []int32, []int32, bench.Op[int32]) error {
	return func(c comm, dst, src []int32, op bench.Op[int32]) error {
		me, p := c.Rank(), c.Size()
		piece := func(i int) []int32 { return dst[edge((i+2*p)%p, len(dst), p):edge((i+2*p)%p+1, len(dst), p)] }
		copy(dst, src)
		for step := range 2 * (p - 1) {
			into := piece(me - step - 1)
			theirs := make([]int32, len(into))
			_ = collective.Sendrecv(c, theirs, (me+p-1)%p, piece(me-step), (me+1)%p, 0)
			if step < p-1 {
				op(into, into, theirs)
			} else {
				copy(into, theirs)
			}
		}
		return nil
	}
}

func evenly(i, n, p int) int { return i * n / p }

func bruck(rotate bool) func(comm, []byte, []byte) error {
	return func(c comm, dst, src []byte) error {
		me, p, n := c.Rank(), c.Size(), len(src)/c.Size()
		work := slices.Concat(src[me*n:], src[:me*n])
		for bit := 1; bit < p; bit <<= 1 {
			var out []byte
			for i := range p {
				if i&bit != 0 {
					out = append(out, block(work, c, i)...)
				}
			}
			in := make([]byte, len(out))
			_ = collective.Sendrecv(c, in, (me-bit+p)%p, out, (me+bit)%p, 0)
			for i := range p {
				if i&bit != 0 {
					in = in[copy(block(work, c, i), in):]
				}
			}
		}
		copy(dst, work)
		for i := 0; rotate && i < p; i++ {
			copy(block(dst, c, (me-i+p)%p), block(work, c, i))
		}
		return nil
	}
}

// shifted is an alltoall that is wrong in place.
func shifted(c comm, dst, src []int64) error {
	me, p := c.Rank(), c.Size()
	for i := range p {
		from, to := (me-i+p)%p, (me+i)%p
		_ = collective.Sendrecv(c, block(dst, c, from), from, slices.Clone(block(src, c, to)), to, 0)
	}
	return nil
}

func posted(c comm, dst, src []float64) error {
	src = slices.Clone(src)
	var requests []*collective.Request
	for peer := range c.Size() {
		requests = append(requests, collective.Irecv(c, block(dst, c, peer), peer, 0), collective.Isend(c, block(src, c, peer), peer, 0))
	}
	return collective.WaitAll(requests...)
}

func withGoroutines(c comm, dst, src []uint16) error {
	src = slices.Clone(src)
	var all sync.WaitGroup
	for peer := range c.Size() {
		all.Go(func() { _ = collective.Send(c, block(src, c, peer), peer, 0) })
		all.Go(func() { _ = collective.Recv(c, block(dst, c, peer), peer, 0) })
	}
	all.Wait()
	return nil
}

func polling(c comm, buf []int32, root int) error {
	if c.Rank() != root {
		for found := false; !found; {
			_, found, _ = collective.Iprobe[int32](c, collective.AnyRank, 0)
		}
		request := collective.Irecv(c, buf, root, 0)
		for over := false; !over; {
			over, _ = request.Test()
		}
		return nil
	}
	for i := 1; i < c.Size(); i++ {
		_ = collective.Send(c, buf, (root+i)%c.Size(), 0)
	}
	return nil
}

// gather takes each message from the rank that from gives, and puts it where where says.
func gather(from func(peer int) int, where func(peer int, e collective.Envelope) int) func(comm, []int32, []int32, int) error {
	return func(c comm, dst, src []int32, root int) error {
		if c.Rank() != root {
			return collective.Send(c, src, root, 0)
		}
		copy(block(dst, c, root), src)
		for peer := range c.Size() {
			if peer != root {
				data, e, _ := collective.RecvAny[int32](c, from(peer), 0)
				copy(block(dst, c, where(peer, e)), data)
			}
		}
		return nil
	}
}

func named(peer int) int                         { return peer }
func anyone(int) int                             { return collective.AnyRank }
func inTurn(peer int, _ collective.Envelope) int { return peer }
func bySender(_ int, e collective.Envelope) int  { return e.From }

func scatter(c comm, dst, src []complex128, root int) error {
	if c.Rank() != root {
		return collective.Recv(c, dst, root, 0)
	}
	for i := 1; i < c.Size(); i++ {
		_ = collective.Send(c, block(src, c, (root+i)%c.Size()), (root+i)%c.Size(), 0)
	}
	copy(dst, block(src, c, root))
	return nil
}

func reduce(c comm, dst, src []collective.BFloat16, op bench.Op[collective.BFloat16], root int) error {
	sum := slices.Clone(src)
	_ = inOrder[collective.BFloat16](rankZero)(c, sum, src, op)
	if c.Rank() == root {
		copy(dst, sum)
	}
	return nil
}

func reduceScatter(c comm, dst, src []int8, op bench.Op[int8]) error {
	sum := slices.Clone(src)
	_ = inOrder[int8](rankZero)(c, sum, src, op)
	copy(dst, block(sum, c, c.Rank()))
	return nil
}

func exscan(c comm, dst, src []int, op bench.Op[int]) error {
	sum := slices.Clone(src)
	if c.Rank() > 0 {
		_ = collective.Recv(c, dst, c.Rank()-1, 0)
		op(sum, dst, sum)
	}
	if c.Rank() < c.Size()-1 {
		return collective.Send(c, sum, c.Rank()+1, 0)
	}
	return nil
}

func scan(c comm, dst, src []int, op bench.Op[int]) error {
	before := make([]int, len(src))
	_ = exscan(c, before, src, op)
	if copy(dst, src); c.Rank() > 0 {
		op(dst, before, dst)
	}
	return nil
}

// dissemination is a barrier if it has enough rounds.
func dissemination(rounds int) func(comm) error {
	return func(c comm) (err error) {
		for bit := 1; bit < min(c.Size(), 1<<rounds); bit <<= 1 {
			err = errors.Join(err, collective.Sendrecv[byte](c, nil, (c.Rank()-bit+c.Size())%c.Size(), nil, (c.Rank()+bit)%c.Size(), 0))
		}
		return err
	}
}
