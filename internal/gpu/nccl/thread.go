package nccl

import (
	"context"
	"runtime"
	"runtime/pprof"
)

// A thread makes the calls of one non-blocking communicator, and of no other.
//
// Many versions of the library run such a call in the background from the calling thread's own variables,
// and clear those only at the communicator's next call. Another communicator's call would overwrite them.
type thread chan func()

func newThread() thread {
	t := make(thread)
	go func() {
		// With the rank's label, this would count as a goroutine that may yet end a deadlock.
		pprof.SetGoroutineLabels(context.Background())
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for f := range t {
			f()
		}
	}()
	return t
}

// end follows the communicator's last call. A blocking one has a nil thread.
func (t thread) end() {
	if t != nil {
		close(t)
	}
}

// call runs f with the communicator's device current, and on its thread if it has one.
func (c *Comm) call(f func() error) error {
	if c.thread == nil {
		return c.device.With(f)
	}
	ended := make(chan error, 1)
	c.thread <- func() { ended <- c.device.With(f) }
	return <-ended
}
