package comm

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/tutti-hpc/tutti/internal/job/launcher"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
)

// Run calls f on every rank: on this process's under a launcher, and otherwise on goroutines.
func Run(cfg Config, f func(*Comm) error) error {
	launch, launched := launcher.Launched()
	if !launched || cfg.InProcess {
		return runLocal(cfg, f)
	}
	if launch.Alone() {
		cfg.Ranks = 1
		return runLocal(cfg, f)
	}
	// MPI ends on the thread that began it. f runs on another goroutine, since one
	// that is locked to its thread is slow to yield.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var root *mpi.Comm
	patience := stall.Policy{Complain: cfg.Complain}
	if err := patience.Block(fmt.Sprintf("rank %d waits in MPI_Init for the other ranks", launch.Rank), func() (err error) {
		root, err = mpi.Start(launch, cfg.Threads)
		return err
	}); err != nil {
		return err
	}
	control, world, err := join(cfg, root, false)
	var agreed *agreedError
	if errors.As(err, &agreed) {
		return errors.Join(agreed.error, joined.finish(), mpi.Finalize())
	}
	if err == nil {
		result := make(chan error)
		world.proc.census.begin()
		world.proc.census.own.Add(1)
		go world.runRank(f, func(err error) { result <- err })
		err = <-result
	}
	var unsaved error
	if err == nil {
		// The others may compute for any time.
		control.changePolicy(func(p *stall.Policy) { p.Timeout, p.Complain = 0, stall.Never })
		err, unsaved = world.proc.collector.save()
	}
	if err == nil {
		err = joined.finish()
	}
	if err == nil {
		// That may rightly take many minutes: at thousands of ranks, or while a profiler writes its logs.
		err = patience.Block(fmt.Sprintf("rank %d has finished, and waits in MPI_Finalize", root.Rank()), mpi.Finalize)
	}
	if err != nil {
		abort(err)
	}
	return unsaved
}

// abort ends the job, since other ranks may be waiting for this one.
func abort(err error) {
	fmt.Fprintf(os.Stderr, "tutti: %v\n", err)
	status := 1
	var coded interface{ ExitCode() int }
	if errors.As(err, &coded) && coded.ExitCode() > 0 && coded.ExitCode() < 256 {
		status = coded.ExitCode()
	}
	time.Sleep(50 * time.Millisecond) // a launcher that kills the job drops what it has not yet forwarded
	mpi.Abort(status)
}

// Attach joins the MPI that the program has started by itself.
func Attach(cfg Config) (*Comm, error) {
	var root *mpi.Comm
	patience := stall.Policy{Complain: cfg.Complain}
	if err := patience.Block(fmt.Sprintf("process %d waits in Attach for the other ranks", os.Getpid()), func() (err error) {
		root, err = mpi.Attach()
		return err
	}); err != nil {
		return nil, fmt.Errorf("attach: %w", err)
	}
	control, world, err := join(cfg, root, true)
	if err == nil {
		if world.collector = world.proc.collector; world.collector == nil {
			err = control.Free()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("attach: %w", err)
	}
	world.proc.census.begin()
	if lib, _ := mpi.Current(); lib.Threads < mpi.Multiple {
		world.proc.noBackground = fmt.Errorf("the program started MPI with %v, so Tutti cannot use it while the program may: "+
			"ask MPI_Init_thread for MPI_THREAD_MULTIPLE", lib.Threads)
	}
	return world, nil
}

// detach is the end of the job for a program that finalises MPI itself.
func (s *station) detach() {
	if err := s.retire(); err != nil {
		fmt.Fprintf(os.Stderr, "tutti: MPI_Finalize on rank %d: %v\n", s.hub.Root().Rank(), err)
	}
	if err := s.finish(); err != nil {
		abort(err)
	}
}
