package nvshmem

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// Region is symmetric memory: every rank has one like it, which the others can write. It has data, and signals.
type Region struct {
	world          *World
	base           cuda.Ptr // 0 once it is freed
	bytes, signals int
}

const (
	signalBytes = 8
	// MaxSignal is the greatest value of a signal. A device may compare signals by their signed difference.
	MaxSignal = 1 << 62
	// largest keeps sums of sizes from overflowing.
	largest = 1 << 50
)

// Alloc returns a region whose data and signals are zero. All ranks call it with the same sizes, and idle streams.
func (w *World) Alloc(ctx context.Context, bytes, signals int) (*Region, error) {
	if w.dead != nil {
		return nil, w.dead
	}
	r := &Region{world: w, bytes: bytes, signals: signals}
	if err := w.agree("allocating "+r.String(), r.fits()); err != nil {
		return nil, err
	}
	var err error
	if r.base, err = w.together(ctx, "allocating symmetric memory", request{verb: doMalloc, bytes: r.length()}); err != nil {
		return nil, err
	}
	if r.base == 0 {
		err = fmt.Errorf("NVSHMEM's heap is %w: it has no room for %d bytes; if it is static, NVSHMEM_SYMMETRIC_SIZE sets its size", cuda.ErrOutOfMemory, r.length())
	} else if err = w.aside.Fill(r.base, 0, r.length()); err == nil {
		err = w.aside.Sync()
	}
	// This also keeps every rank from putting before all have cleared theirs.
	if err := w.agree("clearing "+r.String(), err); err != nil {
		return nil, err
	}
	w.regions = append(w.regions, r)
	return r, nil
}

func (r *Region) String() string { return fmt.Sprintf("%d bytes and %d signals", r.bytes, r.signals) }

// fits comes first because a rank that fails inside the library can end the process, or leave the others waiting.
func (r *Region) fits() error {
	if min(r.bytes, r.signals) < 0 || int64(max(r.bytes, r.signals)) > largest {
		return fmt.Errorf("symmetric memory cannot have %v", r)
	}
	d := r.world.device
	free, err := d.FreeMemory()
	if err == nil && int64(r.length()) > free {
		return fmt.Errorf("GPU %d (%s) is %w: %d bytes of symmetric memory are needed, and %d are free", d.Index, d.Name, cuda.ErrOutOfMemory, r.length(), free)
	}
	return err
}

// signal returns the address of a signal. They follow the data.
func (r *Region) signal(i int) cuda.Ptr { return r.base.Add(r.offset(i)) }

func (r *Region) offset(signal int) int {
	return (r.bytes+signalBytes-1)&^(signalBytes-1) + signal*signalBytes
}

// length is never 0, for which the library would return no address.
func (r *Region) length() int { return max(r.offset(r.signals), signalBytes) }

// Data returns the address of this rank's data.
func (r *Region) Data() cuda.Ptr { return r.base }

func (r *Region) holds(p cuda.Ptr, bytes int) bool {
	return r.base <= p && bytes <= r.bytes && p-r.base <= cuda.Ptr(r.bytes-bytes)
}

var errFreed = errors.New("the symmetric memory has been freed")

func (r *Region) check(signal int, value uint64) error {
	switch {
	case r.world.dead != nil:
		return r.world.dead
	case r.base == 0:
		return errFreed
	case signal < 0 || signal >= r.signals:
		return fmt.Errorf("there is no signal %d among %d", signal, r.signals)
	case value > MaxSignal:
		return fmt.Errorf("a signal's value may be at most 2^62, not %d", value)
	}
	return nil
}

// PutSignal queues a copy of some bytes to an offset in a peer's data, which then sets one of the peer's signals.
// A signal vouches for its own put only: between nodes, an earlier one may arrive later.
// src must be symmetric memory too, since a network can read no other.
func (r *Region) PutSignal(s *cuda.Stream, peer, offset int, src cuda.Ptr, bytes, signal int, value uint64) error {
	w := r.world
	if err := r.check(signal, value); err != nil {
		return err
	}
	dst := r.base.Add(offset)
	switch {
	case peer < 0 || peer >= w.size:
		return fmt.Errorf("there is no rank %d among %d", peer, w.size)
	case offset < 0 || bytes < 0 || !r.holds(dst, bytes):
		return fmt.Errorf("%d bytes at offset %d do not lie within the %d of the symmetric memory", bytes, offset, r.bytes)
	case bytes == 0:
		src = dst
	case !slices.ContainsFunc(w.regions, func(r *Region) bool { return r.holds(src, bytes) }):
		return errors.New("the source of a put must be symmetric memory")
	case peer == w.team.Rank && max(dst, src) < min(dst, src).Add(bytes):
		return errors.New("a put to the rank itself overlaps its source")
	}
	return w.queue(s, request{verb: doPutSignal, peer: peer, dst: dst, src: src, bytes: bytes, signal: r.signal(signal), value: value})
}

// WaitSignal holds the stream's later work until one of this rank's signals has at least some value.
func (r *Region) WaitSignal(s *cuda.Stream, signal int, value uint64) error {
	if err := r.check(signal, value); err != nil {
		return err
	}
	return r.world.queue(s, request{verb: doWaitSignal, signal: r.signal(signal), value: value})
}

// Free releases the region. All ranks call it, with idle streams. It does nothing a second time, or once the world has ended.
func (r *Region) Free(ctx context.Context) error {
	w, base := r.world, r.base
	if w.dead != nil || base == 0 {
		return nil
	}
	index := slices.Index(w.regions, r)
	if err := w.agree(fmt.Sprintf("freeing allocation %d (%v)", index, r), nil); err != nil {
		return err
	}
	w.regions, r.base = slices.Delete(w.regions, index, index+1), 0
	_, err := w.together(ctx, "freeing symmetric memory", request{verb: doFree, dst: base})
	return err
}
