package main

import (
	"bytes"
	"errors"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
)

// A mirror is memory on the device and on the host, to which the same things are done.
type mirror struct {
	rig
	device    cuda.Ptr
	host, got cuda.Pinned
}

func newMirror(r rig, size int) (m mirror, err error) {
	m.rig = r
	if m.device, err = r.Device().Alloc(size); err != nil {
		return m, err
	}
	both, err := r.Device().AllocPinned(2 * size)
	if err != nil {
		return m, err
	}
	m.host, m.got = both[:size], both[size:]
	return m, nil
}

// first returns the mirror of the first bytes.
func (m mirror) first(size int) mirror {
	m.host, m.got = m.host[:size], m.got[:size]
	return m
}

func (m mirror) at(offset int) unsafe.Pointer { return unsafe.Pointer(&m.host[offset]) }

// apply copies the host's memory to the device, and then calls the two functions.
// It returns the first byte that differs after that and has no excuse, or -1.
func (m mirror) apply(onDevice func() error, onHost func(), excused func(i int) bool) (int, error) {
	if err := m.ToDevice(m.device, m.host); err != nil {
		return 0, err
	}
	if err := onDevice(); err != nil {
		return 0, errors.Join(err, m.Sync())
	}
	if err := m.Download(m.got, m.device); err != nil {
		return 0, err
	}
	onHost()
	const stretch = 64
	for start := 0; start < len(m.host); start += stretch {
		end := min(start+stretch, len(m.host))
		if bytes.Equal(m.got[start:end], m.host[start:end]) {
			continue
		}
		for i := start; i < end; i++ {
			if m.got[i] != m.host[i] && (excused == nil || !excused(i)) {
				return i, nil
			}
		}
	}
	return -1, nil
}

// repeat fills dst with a pattern, beginning at some byte of it.
func repeat(dst, pattern []byte, from int) {
	for from %= len(pattern); len(dst) > 0; from = 0 {
		dst = dst[copy(dst, pattern[from:]):]
	}
}

// noise returns bytes with no short period. As floats of any type they are finite and normal.
func noise(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = 0x10 + byte(i*i%251%0x30)
	}
	return b
}
