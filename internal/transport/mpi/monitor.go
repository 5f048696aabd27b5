package mpi

import (
	"runtime"
	"time"
)

// Go's monitor takes the processor from a goroutine that it finds in C after a run of 10 ms. That does not
// end the run, so the monitor goes on to wake every 20 µs, on this rank's core. A yield starts a new run.
const (
	longestRun   = 4 * time.Millisecond
	callsPerLook = 16 // at the clock
)

// run is guarded by serial.
var run struct {
	calls uint
	began time.Time
}

// leave unlocks serial after a call that ranks make in a loop, and yields if it is time to.
func leave() {
	run.calls++
	due := run.calls%callsPerLook == 0 && time.Since(run.began) > longestRun
	if due {
		run.began = time.Now()
	}
	if serial.Unlock(); due {
		runtime.Gosched()
	}
}
