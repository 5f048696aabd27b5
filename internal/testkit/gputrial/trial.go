// Package gputrial makes a collective on a GPU and on the host with the same data, and compares
// the results. The host's collectives have tests of their own, so they serve as the model.
package gputrial

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
	"github.com/tutti-hpc/tutti/internal/call"
	"github.com/tutti-hpc/tutti/internal/gpu/device"
	"github.com/tutti-hpc/tutti/internal/plan/catalog"
	"github.com/tutti-hpc/tutti/internal/plan/record"
	"github.com/tutti-hpc/tutti/plan"
)

// Trial is one call.
type Trial struct {
	Kind      call.Kind
	Algorithm *plan.Algorithm // nil for the automatic choice
	Count     int             // elements of a block; those of a "v" form have none, that many or twice that many
	Root      int
	InPlace   bool
	Op        collective.Op
	// Tile forces the bytes of a tile, unless it is 0. Sums of floats have the
	// host's bits only if the algorithm is named and the tiles are the same.
	Tile int
	// Wrapped passes the buffers through [gpu.Wrap].
	Wrapped bool
}

func (t Trial) String() string {
	name := "auto"
	if t.Algorithm != nil {
		name = t.Algorithm.Name
	}
	return fmt.Sprintf("%v by %s, count %d, op %v, root %d, in place %v", t.Kind, name, t.Count, t.Op, t.Root, t.InPlace)
}

var kindsOf = map[plan.Collective][]call.Kind{
	plan.Allreduce: {call.Allreduce}, plan.Reduction: {call.Reduce}, plan.Scan: {call.Scan}, plan.Exscan: {call.Exscan},
	plan.Broadcast: {call.Broadcast}, plan.Barrier: {call.Barrier}, plan.ReduceScatter: {call.ReduceScatter, call.ReduceScatterv},
	plan.Allgather: {call.Allgather, call.Allgatherv}, plan.Gather: {call.Gather, call.Gatherv},
	plan.Scatter: {call.Scatter, call.Scatterv}, plan.Alltoall: {call.Alltoall, call.Alltoallv},
}

// Catalogue lists a sum or a move in every form of every collective, in place and not,
// with each count, by each algorithm that can serve it on so many ranks.
func Catalogue(ranks int, counts ...int) []Trial { return list(ranks, catalog.For, counts) }

// Automatic is [Catalogue] with no algorithm named.
func Automatic(ranks int, counts ...int) []Trial {
	return list(ranks, func(plan.Collective) []*plan.Algorithm { return []*plan.Algorithm{nil} }, counts)
}

func list(ranks int, algorithms func(plan.Collective) []*plan.Algorithm, counts []int) (trials []Trial) {
	for _, c := range catalog.Collectives() {
		for _, alg := range algorithms(c) {
			for i, kind := range kindsOf[c] {
				if alg != nil && record.Serves(alg, record.Call{Collective: c, Size: ranks, Uneven: i > 0}) != nil {
					continue
				}
				for _, count := range counts {
					t := Trial{Kind: kind, Algorithm: alg, Count: count, Root: len(trials) / 2 % ranks, Op: collective.Sum}
					trials = append(trials, t)
					t.InPlace = true
					trials = append(trials, t)
				}
			}
		}
	}
	return trials
}

// Try makes a trial on random elements, and requires that all of the memory, with guards around the
// buffers, ends up as the host's does. All ranks call it, with g opened on host.
func Try[T comparable](g *gpu.Comm, host *collective.Comm, t Trial, element func(*rand.Rand) T) error {
	l := t.layout(g.Rank(), g.Size())
	random := rand.New(rand.NewPCG(uint64(g.Rank()), uint64(t.Count)))
	want := make([]T, l.total)
	for i := range want {
		want[i] = element(random)
	}
	got, err := onGPU(g, t, l, want)
	if err == nil {
		err = onHost[T]().call(host, t, l, want[l.dst:][:l.dstLen], want[l.src:][:l.srcLen])
	}
	for i := 0; i < len(want) && err == nil; i++ {
		if got[i] != want[i] {
			err = fmt.Errorf("on rank %d, %s is %v on the GPU, and %v on the host", g.Rank(), l.name(i), got[i], want[i])
		}
	}
	if err != nil {
		return fmt.Errorf("%v, type %T: %w", t, want[0], err)
	}
	return nil
}

// onGPU returns the memory after the call. Its input arrives by a copy that is still queued when the call begins.
func onGPU[T any](g *gpu.Comm, t Trial, l layout, input []T) (_ []T, err error) {
	both, err := gpu.Alloc[T](g, 2*l.total)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, both.Free()) }()
	memory, source := both.Slice(0, l.total), both.Slice(l.total, 2*l.total)
	if t.Wrapped {
		if memory, err = gpu.Wrap[T](g, memory.Address(), memory.Len()); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(gpu.Upload(source, input), gpu.CopyOn(g.Stream(), memory, source)); err != nil {
		return nil, err
	}
	if err := onDevice[T]().call(g, t, l, memory.Slice(l.dst, l.dst+l.dstLen), memory.Slice(l.src, l.src+l.srcLen)); err != nil {
		return nil, err
	}
	output := make([]T, l.total)
	return output, errors.Join(Idle(g), gpu.Download(output, memory))
}

// Idle requires that nothing is queued on a communicator's stream, as after any call.
func Idle(g *gpu.Comm) error {
	idle, err := (*device.Comm)(g).Stream().Native().Done()
	if err == nil && !idle {
		return errors.New("the call has returned with work still queued on its stream")
	}
	return err
}
