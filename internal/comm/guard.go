package comm

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/tutti-hpc/tutti/internal/fault"
)

// RunRank runs a rank's function on its world, and reports how that ended.
func (c *Comm) RunRank(f func(*Comm) error, report func(error)) {
	c.isWorld = true
	guard(func() error {
		if err := f(c); err != nil {
			return err
		}
		return c.proc.Retire()
	}, func(err error) {
		if failed, ok := errors.AsType[*fault.Error](err); err != nil && (!ok || failed.Rank == fault.Nobody) {
			err = fmt.Errorf("rank %d: %w", c.Rank(), err)
		}
		report(err)
	})
}

var errPanic = errors.New("panic")

// guard calls f and reports its error, even if it panics or ends the goroutine.
func guard(f func() error, report func(error)) {
	err := errors.New("its goroutine was ended by runtime.Goexit")
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("%w: %w\n\n%s", errPanic, cause, debug.Stack())
		default:
			err = fmt.Errorf("%w: %v\n\n%s", errPanic, cause, debug.Stack())
		}
		report(err)
	}()
	err = f()
}
