package main

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/kernel"
)

const (
	vectorBytes = 16 // that a thread loads at once
	guard       = 64 // bytes around each vector, which must not change
)

// long is a length in bytes at which the threads of a kernel loop, and do not all end together.
func long(d *cuda.Device) int { return d.GridBytes() + 3<<12 }

func checkKernels(r rig) error {
	if err := r.Device().LoadKernels(); err != nil {
		return err
	}
	m, err := newMirror(r, 3*(long(r.Device())+1<<16))
	if err != nil {
		return err
	}
	for _, check := range []func(mirror) error{checkReductions, checkMeans, checkPack, checkMatMul, checkLongOffsets} {
		if err = errors.Join(err, check(m)); errors.Is(err, cuda.ErrPoisoned) {
			break
		}
	}
	return err
}

// A placement is where the vectors of a launch lie.
type placement struct {
	dst, a, b, bytes int
}

// placements covers all that a kernel tells apart: a head and a tail of each length around
// aligned vectors, operands that cannot be aligned together, working in place, and looping.
func placements(e element, longest int) (list []placement) {
	add := func(count, dst, a, b int) {
		room := (count*e.size/guard + 3) * guard
		list = append(list, placement{guard + dst, room + guard + a, 2*room + guard + b, count * e.size})
	}
	lanes, step := vectorBytes/e.size, e.alignment
	for shift := 0; shift < vectorBytes; shift += step {
		for count := range 2*lanes + 2 {
			add(count, shift, shift, shift)
		}
		add(3*lanes+1, 0, shift, 0)
		add(3*lanes+1, 0, 0, shift)
	}
	for _, shift := range []int{0, step} {
		add(poolLength, shift, shift, shift)
		p := list[len(list)-1]
		list = append(list, placement{p.a, p.a, p.b, p.bytes}, placement{p.b, p.a, p.b, p.bytes}, placement{p.a, p.a, p.a, p.bytes})
	}
	add(longest/e.size+1, 0, 0, 0)
	add(longest/e.size+1, step, 0, 0)
	return list
}

var guardPattern = noise(1021)

// try runs a kernel and its counterpart on the CPU in each placement.
func (m mirror) try(e element, onDevice func(placement) error, onHost func(placement)) error {
	for n, p := range placements(e, long(m.Device())) {
		m := m.first(max(p.dst, p.a, p.b) + p.bytes + guard)
		repeat(m.host, guardPattern, 0)
		from := n * 37 * e.size
		repeat(m.host[p.b:][:p.bytes], e.pools[1], from)
		repeat(m.host[p.a:][:p.bytes], e.pools[0], from)
		got, want := m.got[p.dst:][:p.bytes], m.host[p.dst:][:p.bytes]
		inside := func(i int) bool { return p.dst <= i && i < p.dst+p.bytes }
		i, err := m.apply(func() error { return onDevice(p) }, func() { onHost(p) },
			func(i int) bool { return inside(i) && e.excuses(got, want, i-p.dst) })
		switch {
		case err != nil:
		case i < 0:
			continue
		case inside(i):
			at := (i - p.dst) / e.size * e.size
			err = fmt.Errorf("element %d has the bytes %x, and on the CPU %x", at/e.size, got[at:][:e.size], want[at:][:e.size])
		default:
			err = fmt.Errorf("byte %d has changed, which is outside the result", i)
		}
		return fmt.Errorf("%d bytes at offset %d, from %d and %d: %w", p.bytes, p.dst, p.a, p.b, err)
	}
	return nil
}

func checkReductions(m mirror) error {
	pairs := 0
	for op := range kernel.MaxLoc + 1 {
		for t := range kernel.Complex128 + 1 {
			cpu, fits := kernel.For(op, t)
			if !fits {
				continue
			}
			err := m.try(elementOf(op, t), func(p placement) error {
				return m.Reduce(op, t, m.device.Add(p.dst), m.device.Add(p.a), m.device.Add(p.b), p.bytes)
			}, func(p placement) { cpu(m.at(p.dst), m.at(p.a), m.at(p.b), p.bytes) })
			if err != nil {
				return fmt.Errorf("%v of %v, %w", op, t, err)
			}
			pairs++
		}
	}
	m.say("reductions: %d pairs of operator and type, with NaN, ties, tails, any alignment and in place", pairs)
	return nil
}

// checkPack has a piece for each alignment of source and destination, which takes several launches, and two long ones.
func checkPack(m mirror) error {
	var pieces []cuda.Piece
	size := 0
	for i := range vectorBytes*vectorBytes + 2 {
		length := i * 7 % 101
		if i == 5 || i == vectorBytes*vectorBytes {
			length = long(m.Device()) / 2
		}
		room := (length/guard + 2) * guard
		pieces = append(pieces, cuda.Piece{Dst: m.device.Add(size + i%vectorBytes), Src: m.device.Add(size + room + i/vectorBytes), Bytes: length})
		size += 2 * room
	}
	m = m.first(size)
	repeat(m.host, guardPattern, 0)
	i, err := m.apply(func() error { return m.Pack(pieces) }, func() {
		for _, p := range pieces {
			copy(m.host[p.Dst-m.device:], m.host[p.Src-m.device:][:p.Bytes])
		}
	}, nil)
	if err == nil && i >= 0 {
		err = fmt.Errorf("byte %d is %#x, and on the CPU %#x", i, m.got[i], m.host[i])
	}
	if err != nil {
		return fmt.Errorf("packing: %w", err)
	}
	m.say("packing: %d pieces, of every alignment", len(pieces))
	return nil
}

// checkLongOffsets finds a length or an index that is cut to 32 bits.
func checkLongOffsets(m mirror) error {
	const size = 1<<32 + 1<<12 + 1
	p, err := m.Device().Alloc(size)
	if errors.Is(err, cuda.ErrOutOfMemory) {
		m.say("offsets beyond 4 GiB are not checked: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	err = errors.Join(m.Fill(p, 21, size), m.Reduce(kernel.Sum, kernel.Uint8, p, p, p, size))
	got := make([]byte, 1<<13)
	for _, at := range []int{0, 1<<31 - len(got)/2, size - len(got)} {
		if err == nil {
			err = m.Download(got, p.Add(at))
		}
		if err == nil && bytes.Count(got, []byte{42}) != len(got) {
			err = fmt.Errorf("21 + 21 is not 42 in the %d bytes from %d on", len(got), at)
		}
	}
	if err != nil {
		return fmt.Errorf("a vector of more than 4 GiB: %w", err)
	}
	m.say("offsets beyond 4 GiB")
	return m.Device().Free(p)
}
