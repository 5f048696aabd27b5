// Package runaway tells when a student's code that gives no sign of life is to be taken for an endless loop.
package runaway

import (
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/tutti-hpc/tutti/internal/units"
)

const (
	// Limit is how long code may be silent, unless the user says otherwise.
	Limit = 10 * time.Second
	// A loop that appends would fill a laptop's memory well within that time.
	maxGrowth = 512 << 20
	// Shorter silences are not worth a look at the heap.
	interval = 100 * time.Millisecond
)

// A Silence is the time since some code last gave a sign of life.
type Silence struct {
	limit time.Duration
	since time.Time
	heap  int64 // when first looked at
}

// Begin starts a silence that may last for limit, or for ever if that is zero.
func Begin(limit time.Duration) Silence { return Silence{limit: limit, since: time.Now()} }

// Elapsed returns how long it has lasted.
func (s *Silence) Elapsed() time.Duration { return time.Since(s.since) }

// Excess is empty while the silence can be borne. Then it is words such as "after 10s".
func (s *Silence) Excess() string {
	switch elapsed := s.Elapsed(); {
	case s.limit == 0:
	case elapsed >= s.limit:
		return fmt.Sprint("after ", s.limit)
	case elapsed < interval:
	case s.heap == 0:
		s.heap = heap()
	case heap()-s.heap > maxGrowth:
		return "after taking " + units.Size(maxGrowth) + " of memory"
	}
	return ""
}

// heap is never zero. It leaves garbage out, so it lags by up to one collection.
func heap() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64()) + 1
}

// Watch calls giveUp with the [Silence.Excess], on another goroutine, unless stop comes first.
func Watch(limit time.Duration, giveUp func(excess string)) (stop func()) {
	var stopped atomic.Bool
	silence := Begin(limit)
	timer := time.AfterFunc(interval, func() {
		for ; !stopped.Load(); time.Sleep(interval) {
			if excess := silence.Excess(); excess != "" {
				giveUp(excess)
				return
			}
		}
	})
	return func() {
		stopped.Store(true)
		timer.Stop()
	}
}
