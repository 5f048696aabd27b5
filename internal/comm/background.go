package comm

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tutti-hpc/tutti/internal/call/crosscheck"
	"github.com/tutti-hpc/tutti/internal/call/onhost"
)

// background runs a communicator's started work, in order, on a duplicate of it.
type background struct {
	mu      sync.Mutex
	shadow  *Comm
	waiters atomic.Int32 // goroutines that have nothing to do but wait for it
	latest  *Task
	failed  *Task           // the first that has
	counted onhost.Counters // by the shadow, as of its last finished task
}

// Task is work that has been started.
type Task struct {
	comm *Comm
	done chan struct{}
	err  error
	seen atomic.Bool // the user has had the error
}

// Start runs f on a goroutine, after all that was started before.
func (c *Comm) Start(f func(*Comm) error) (*Task, error) {
	const name = "start"
	if err := c.Enter(name); err != nil {
		return nil, err
	}
	defer c.Exit()
	if err := c.proc.NoBackground; err != nil {
		return nil, c.Blame(name, err)
	}
	b := &c.background
	if b.shadow == nil {
		if c.proc.Check {
			if err := crosscheck.Name(&c.runner, name); err != nil {
				return nil, err
			}
		}
		shadow, err := c.split(name, 0, 0, "")
		if err != nil {
			return nil, err
		}
		b.shadow, shadow.careful = shadow, true
		if !c.proc.SpareCore {
			shadow.policy.Guest = func() bool { return b.waiters.Load() == 0 }
		}
		// A rank that is bound to one core has one P. With two, the kernel shares
		// the core, and is far quicker to switch than Go's scheduler.
		if runtime.GOMAXPROCS(0) == 1 && !c.runner.Layout.InProcess {
			runtime.GOMAXPROCS(2)
		}
	}
	t := &Task{comm: c, done: make(chan struct{})}
	b.mu.Lock()
	before := b.latest
	b.latest = t
	b.mu.Unlock()
	c.proc.Census.Add(1)
	go guard(func() error {
		if before != nil {
			before.await(context.Background())
		}
		return f(b.shadow)
	}, func(err error) {
		if errors.Is(err, errPanic) {
			c.proc.Stop(fmt.Errorf("started work on rank %d: %w", c.proc.Rank, err))
		}
		counted := b.shadow.Counters()
		b.mu.Lock()
		b.counted, t.err = counted, err
		if err != nil && b.failed == nil {
			// Other ranks may be waiting in the calls that f did not get to.
			b.failed, _ = t, b.shadow.mesh.Fail(fmt.Errorf("started work failed on %s: %w", c.mesh.Name(c.Rank()), err))
		}
		b.mu.Unlock()
		c.proc.Census.Add(-1)
		close(t.done)
	})
	return t, nil
}

// Test reports whether the work is over, and how it ended.
func (t *Task) Test() (bool, error) {
	t.comm.policy.Attend()
	select {
	case <-t.done:
		t.seen.Store(true)
		return true, t.err
	default:
		return false, nil
	}
}

// Wait returns when the work is over. If ctx, which may be nil, ends first, it stops the work's calls.
func (t *Task) Wait(ctx context.Context) error {
	t.comm.background.waiters.Add(1)
	t.await(ctx)
	t.comm.background.waiters.Add(-1)
	t.seen.Store(true)
	return t.err
}

func (t *Task) await(ctx context.Context) {
	select {
	case <-t.done:
		return
	default:
	}
	var cancelled <-chan struct{}
	if ctx != nil {
		cancelled = ctx.Done()
	}
	// The work's own waits do the chores and keep the time.
	select {
	case <-t.done:
	case <-cancelled:
		_ = t.comm.background.shadow.mesh.Fail(t.comm.Blame("wait", context.Cause(ctx)))
		<-t.done
	}
}

// settle waits until all started work is over, and returns a failure that nobody has waited for.
func (b *background) settle() error {
	b.mu.Lock()
	t := b.latest
	b.mu.Unlock()
	if t != nil {
		t.await(context.Background())
	}
	if t := b.failed; t != nil && !t.seen.Swap(true) {
		return fmt.Errorf("started work that was never waited for has failed: %w", t.err)
	}
	return nil
}

func (b *background) counters() onhost.Counters {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counted
}

func (b *background) free() error {
	if b.shadow == nil {
		return nil
	}
	return b.shadow.Free()
}
