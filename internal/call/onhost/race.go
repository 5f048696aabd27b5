package onhost

import (
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/call"
)

// racedBytes is the length of a message from which the kernel's copy may beat the ring.
const racedBytes = 64 << 10

// A race finds out whether a call that is repeated does better with two copies
// through a ring or with one by the kernel. That turns on whether the cores share
// a cache, and on whether the data has just been written, so no table can know.
//
// Rank 0 times its calls and advises the others. They need not follow at once:
// a receiver takes a message whichever way it comes, and the result is the same.
type race struct {
	lend *atomic.Bool
	laps
}

// laps keeps to the faster of two ways, and tries the other now and then.
type laps struct {
	// A lap is a few calls in one way. Its time is that of its fastest, which
	// leaves out the cold first call and the waits for late ranks.
	calls   int
	fastest time.Duration
	times   [2]time.Duration // of the latest lap in each way; 0 if there is none
	streak  int              // laps since the other way was tried
}

const (
	callsPerLap = 4
	retryAfter  = 64 // laps
)

// note takes in the time of a call in the first or the second way, and returns the way of the next one.
func (r *laps) note(second bool, elapsed time.Duration) bool {
	if r.calls == 0 || elapsed < r.fastest {
		r.fastest = elapsed
	}
	if r.calls++; r.calls < callsPerLap {
		return second
	}
	this, other := &r.times[0], &r.times[1]
	if second {
		this, other = other, this
	}
	*this, r.calls = r.fastest, 0
	if r.streak++; *this <= *other && r.streak < retryAfter {
		return second
	}
	r.streak = 0
	return !second
}

func (r *Runner) runRace(e *entry, c *call.Call) error {
	lent := e.race.lend.Load()
	r.exec.Call.Lend = lent
	if r.mesh.Rank != 0 {
		return call.Replay(&e.Tiling, (*machine)(r), c.DstAt, c.SrcAt)
	}
	began := time.Now()
	err := call.Replay(&e.Tiling, (*machine)(r), c.DstAt, c.SrcAt)
	if lend := e.race.note(lent, time.Since(began)); lend != lent {
		e.race.lend.Store(lend)
	}
	return err
}
