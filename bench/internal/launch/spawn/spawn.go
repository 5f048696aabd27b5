// Package spawn runs a function on ranks, wherever they come from, and brings
// what rank 0 reports to the process that the user is looking at.
//
// There are three cases. Under the user's launcher this process is a rank, and
// rank 0 reports to itself. Otherwise it starts the ranks: as goroutines, or as
// copies of this program under a launcher, whose rank 0 reports through its standard output.
package spawn

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
)

// MPI starts on the process's first thread, as in a C program. The C library gives other threads another heap.
func init() { runtime.LockOSThread() }

// Job is work for a group of ranks that reports in messages of type M, which must survive JSON.
type Job[M any] struct {
	// Work runs on every rank. Only what rank 0 sends is delivered.
	Work func(c *collective.Comm, ranks *lockstep.Ranks, send func(M) error) error
	// Open and Receive run in the one process that the user is looking at.
	// Open runs before any work, and can refuse it.
	Open    func() error
	Receive func(M) error
}

// ErrInterrupted says that a signal ended the job.
var ErrInterrupted = errors.New("interrupted")

// Run does the job once for each rank count. Under a launcher, a Refusal is returned on every rank.
func (j Job[M]) Run(ctx context.Context, where Where) error {
	if launch, ok := launcher.Launched(); ok && !where.Alone {
		if err := where.fits(launch); err != nil {
			return err
		}
		if where.Relay {
			return j.relay(os.Stdout, where.Options...)
		}
		return j.onRanks(j.Open, j.Receive, where.Options...)
	}
	if where.Relay && where.Engine == Local && len(where.Ranks) == 1 {
		return j.relay(os.Stdout, goroutines(where.Ranks[0], where.Options)...)
	}
	if where.Relay {
		return errors.New("the launcher started this program, but not as a rank of an MPI job; is it an MPI launcher?")
	}
	source, err := where.Resolve()
	if err != nil {
		return err
	}
	if source.Launcher != nil && !source.Launcher.Places() {
		// A bad setting or tuning table is then one message, without the launcher's complaints around it.
		if err := collective.Run(func(*collective.Comm) error { return nil }, collective.InProcess(), collective.Ranks(1)); err != nil {
			return err
		}
	}
	if err := j.Open(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, ranks := range source.Counts {
		if source.Launcher == nil {
			err = j.inProcess(ctx, goroutines(ranks, where.Options))
		} else {
			err = j.Launch(ctx, where, source.Launcher, ranks)
		}
		if ctx.Err() != nil {
			return ErrInterrupted
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// onRanks runs Work. open and receive are called on rank 0.
func (j Job[M]) onRanks(open func() error, receive func(M) error, options ...collective.RunOption) error {
	var (
		refusal error
		once    sync.Once
	)
	err := collective.Run(func(c *collective.Comm) error {
		err := j.onRank(c, open, receive)
		if lockstep.IsRefusal(err) {
			once.Do(func() { refusal = err })
			return nil
		}
		if err != nil {
			return failure{err}
		}
		return nil
	}, options...)
	if err != nil {
		return failure{err}
	}
	return refusal
}

func (j Job[M]) onRank(c *collective.Comm, open func() error, receive func(M) error) error {
	ranks, err := lockstep.New(c)
	if err != nil {
		return err
	}
	var objection error
	if c.Rank() == 0 {
		objection = open()
	} else {
		receive = func(M) error { return nil }
	}
	if err := ranks.Agree(objection); err != nil {
		return err
	}
	return j.Work(c, ranks, receive)
}

// A failure is an error that other ranks may not have. It makes an aborted job exit with the status for "could not do the job", or for a finding.
type failure struct{ error }

func (f failure) ExitCode() int {
	if lockstep.IsFault(f.error) {
		return 1
	}
	return 2
}

func (f failure) Unwrap() error { return f.error }

// inProcess returns as soon as ctx is done, and leaves the ranks to end with their next message or with the process.
func (j Job[M]) inProcess(ctx context.Context, options []collective.RunOption) error {
	messages, verdicts, finished := make(chan M), make(chan error, 1), make(chan error, 1)
	send := func(m M) error {
		select {
		case messages <- m:
			return <-verdicts
		case <-ctx.Done():
			return ErrInterrupted
		}
	}
	go func() {
		finished <- j.onRanks(nothing, send, options...)
	}()
	for {
		select {
		case m := <-messages:
			verdicts <- j.Receive(m)
		case err := <-finished:
			return err
		case <-ctx.Done():
			return ErrInterrupted
		}
	}
}

func goroutines(ranks int, options []collective.RunOption) []collective.RunOption {
	return append([]collective.RunOption{collective.InProcess(), collective.Ranks(ranks)}, options...)
}

func nothing() error { return nil }
