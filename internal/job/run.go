// Package job starts and ends a job: it reads the settings, starts or joins MPI or else
// starts goroutines, lets the ranks meet, and saves their trace.
package job

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/job/launcher"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
	"github.com/tutti-hpc/tutti/internal/transport/stall"
)

// Run calls f on every rank: on this process's under a launcher, and otherwise on goroutines.
func Run(cfg Config, f func(*comm.Comm) error) error {
	launch, launched := launcher.Launched()
	if !launched || cfg.InProcess {
		return runLocal(cfg, f)
	}
	if launch.Alone() {
		cfg.Ranks = 1
		return runLocal(cfg, f)
	}
	// MPI ends on the thread that began it.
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
	m, err := join(cfg, root, false)
	var agreed *agreedError
	if errors.As(err, &agreed) {
		return errors.Join(agreed.error, joined.Finish(), mpi.Finalize())
	}
	if err == nil {
		err = runRank(cfg, m.world, f)
	}
	var unsaved error
	if err == nil {
		// The others may compute for any time.
		policy := m.control.Mesh().Policy
		policy.Timeout, policy.Complain = 0, stall.Never
		err, unsaved = m.collector.save()
	}
	if err == nil {
		err = joined.Finish()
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

// runRank calls f on another goroutine if it may, since one that is locked to its thread is slow to yield.
func runRank(cfg Config, world *comm.Comm, f func(*comm.Comm) error) error {
	world.Process().Census.Begin(1)
	if !cfg.pinned() {
		result := make(chan error)
		go world.RunRank(f, func(err error) { result <- err })
		return <-result
	}
	// Other goroutines need a second processor, since this one does not yield. While that is idle, Go's
	// monitor also leaves the first to a goroutine that is in C, and so does not keep waking on its core.
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
	}
	world.RunRank(f, func(err error) {
		if err != nil {
			abort(err) // RunRank does not return after runtime.Goexit
		}
	})
	return nil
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
func Attach(cfg Config) (*comm.Comm, error) {
	var root *mpi.Comm
	patience := stall.Policy{Complain: cfg.Complain}
	if err := patience.Block(fmt.Sprintf("process %d waits in Attach for the other ranks", os.Getpid()), func() (err error) {
		root, err = mpi.Attach()
		return err
	}); err != nil {
		return nil, fmt.Errorf("attach: %w", err)
	}
	m, err := join(cfg, root, true)
	if err == nil && m.collector == nil {
		err = m.control.Free()
	}
	if err != nil {
		return nil, fmt.Errorf("attach: %w", err)
	}
	if m.collector != nil {
		m.world.AtFree = m.endTrace
	}
	m.world.Process().Census.Begin(0)
	if lib, _ := mpi.Current(); lib.Threads < mpi.Multiple {
		m.world.Process().NoBackground = fmt.Errorf("the program started MPI with %v, so Tutti cannot use it while the program may: "+
			"ask MPI_Init_thread for MPI_THREAD_MULTIPLE", lib.Threads)
	}
	return m.world, nil
}

// endTrace saves the trace of an attached job, unless that has failed.
func (m member) endTrace() error {
	var broken, unsaved error
	if !m.world.Mesh().Failed() {
		broken, unsaved = m.collector.save()
	}
	return errors.Join(broken, unsaved, m.control.Free())
}

// detach is the end of the job for a program that finalises MPI itself.
func detach() {
	if err := joined.Retire(); err != nil {
		fmt.Fprintf(os.Stderr, "tutti: MPI_Finalize on rank %d: %v\n", joined.Hub.Root().Rank(), err)
	}
	if err := joined.Finish(); err != nil {
		abort(err)
	}
}
