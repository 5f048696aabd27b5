package shm

import (
	"math/bits"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

// A handover copies bytes to where another core will read them: through the caches, or past them.
//
// Where [kernel.SlowBetweenDies], the way through memory is up to five times as fast if the reader is on
// another die, and far slower if the two share a cache. A rank may be moved at any time, and a virtual machine hides
// where it runs, so the writer times both ways now and then. The reader need not know.
type handover struct {
	trials [5]trial // for lengths from shortestStreamed, from twice that, and so on
	fence  uint32
}

// shortestStreamed is the length below which the fence of a streamed copy costs more than it can save.
const shortestStreamed = 2 << 10

var mayStream = kernel.SlowBetweenDies()

func (h *handover) copy(dst, src unsafe.Pointer, n int) {
	if n < shortestStreamed || !mayStream {
		kernel.Copy(dst, src, n)
		return
	}
	t := &h.trials[min(bits.Len(uint(n/shortestStreamed)), len(h.trials))-1]
	stream, timed := t.next()
	var began time.Time
	if timed {
		began = time.Now()
	}
	if stream {
		kernel.Stream(dst, src, n)
	} else {
		kernel.Copy(dst, src, n)
	}
	if timed {
		atomic.AddUint32(&h.fence, 1) // waits for the stores
		t.note(float32(time.Since(began)) / float32(n))
	}
}

// A trial times one copy in the usual way and the next in the other, and keeps to the
// better for a pause. The pause doubles for as long as the verdict stands.
type trial struct {
	stream      bool // the usual way
	trying      bool // the other way is next
	pause, left uint8
	usual       float32 // time for each byte
}

const (
	shortestPause = 4 // copies
	longestPause  = 128
	// streamingLead is how many times as fast a streamed copy must be, since its reader then has to go to memory.
	streamingLead = 2
)

// next says how to make a copy, and whether its time is wanted for note.
func (t *trial) next() (stream, timed bool) {
	if t.left > 0 {
		t.left--
		return t.stream, false
	}
	return t.stream != t.trying, true
}

func (t *trial) note(perByte float32) {
	if t.trying = !t.trying; t.trying {
		t.usual = perByte
		return
	}
	cached, streamed := t.usual, perByte
	if t.stream {
		cached, streamed = streamed, cached
	}
	if stream := cached > streamingLead*streamed; stream != t.stream {
		t.stream, t.pause = stream, 0
	}
	t.pause = max(shortestPause, 2*min(t.pause, longestPause/2))
	t.left = t.pause
}
