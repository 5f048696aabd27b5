package collective_test

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// absent has rank 0 make a call that rank 1 stays away from, until rank 0 has given up.
func absent(call func(c *collective.Comm) error, cause error, want ...string) body {
	return func(world *collective.Comm) error {
		c, err := world.Dup()
		if err != nil {
			return err
		}
		if c.Rank() == 1 {
			// Polling is no wait, so it neither times out nor counts as a deadlock.
			for request := collective.Irecv[int](world, nil, 0, 0); ; time.Sleep(10 * time.Millisecond) {
				if over, err := request.Test(); over {
					return err
				}
			}
		}
		err = call(c)
		return errors.Join(says(err, want...), same("finding the cause", errors.Is(err, cause), true),
			says(collective.Barrier(c), "dead", want[0]), collective.Send[int](world, nil, 1, 0))
	}
}

func soon() collective.CallOption {
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(100*time.Millisecond, cancel)
	return collective.WithContext(ctx)
}

var (
	stuckCollective = program("stuck collective", absent(works, collective.ErrTimeout, "allreduce on rank 0", "step 1", "from rank 1", "timed out"))
	stuckReceive    = program("stuck receive", absent(func(c *collective.Comm) error {
		return collective.Recv(c, make([]int, 1), 1, 7)
	}, collective.ErrTimeout, "receive from rank 1 with tag 7", "timed out"))
	cancelled = program("cancelled", absent(func(c *collective.Comm) error {
		return collective.Barrier(c, soon())
	}, context.Canceled, "barrier on rank 0"))
)

func TestTimeoutNamesCollectiveStepAndPeer(t *testing.T) {
	everywhere(t, stuckCollective, 2, "timeout", "p2p+timeout")
	everywhere(t, stuckReceive, 2, "timeout")
}

func TestContextEndsACall(t *testing.T) { everywhere(t, cancelled, 2, "plain", "p2p") }

func TestStandstillSaysWhoWaitsForWhom(t *testing.T) {
	for name, d := range map[string]struct {
		f     body
		cause error // only a deadlock that is certain needs no time-out
		want  []string
	}{
		"all receive first": {
			func(c *collective.Comm) error { return collective.Recv(c, make([]int, 1), (c.Rank()+1)%3, 5) },
			collective.ErrTimeout, []string{"rank 0 waits to receive from rank 1 with tag 5", "rank 2 waits to receive from rank 0"},
		},
		"a barrier against a receive": {func(c *collective.Comm) error {
			if c.Rank() == 0 {
				return collective.Recv(c, make([]int, 1), collective.AnyRank, 0)
			}
			return collective.Barrier(c)
		}, collective.ErrTimeout, []string{"rank 0 waits to receive from any rank", "in barrier, step"}},
		"no rank is the root": {func(c *collective.Comm) error {
			return collective.Broadcast(c, make([]int, 1), (c.Rank()+1)%3)
		}, collective.ErrDeadlock, []string{"rank 1 waits to receive from rank", "in broadcast"}},
		"a rank has returned": {func(c *collective.Comm) error {
			if c.Rank() == 1 {
				return nil
			}
			return works(c)
		}, collective.ErrDeadlock, []string{"allreduce", "rank 1", "has returned"}},
	} {
		t.Run(name, func(t *testing.T) {
			timeout := time.Minute
			if errors.Is(d.cause, collective.ErrTimeout) {
				timeout = time.Second
			}
			err := collective.Run(d.f, collective.Ranks(3), collective.Timeout(timeout))
			require.ErrorIs(t, err, d.cause)
			require.NoError(t, says(err, d.want...))
		})
	}
}

func TestCallFromAnotherGoroutineIsNoDeadlock(t *testing.T) {
	const delay = 600 * time.Millisecond
	pool := make(chan func())
	defer close(pool)
	for range 2 {
		go func() {
			for work := range pool {
				time.Sleep(delay)
				work()
			}
		}()
	}
	for name, later := range map[string]func(work func()){
		"a pool from before Run": func(work func()) { pool <- work },
		"a timer":                func(work func()) { time.AfterFunc(delay, work) },
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, collective.Run(func(c *collective.Comm) error {
				sent := make(chan error, 1)
				later(func() { sent <- collective.Send(c, []int{1}, 1-c.Rank(), 0) })
				return errors.Join(collective.Recv(c, make([]int, 1), 1-c.Rank(), 0), <-sent)
			}, collective.Ranks(2)))
		})
	}
}

var errBoom = errors.New("boom")

func failing(name string, fail func() error) string {
	return program(name, func(c *collective.Comm) error {
		if _, err := collective.Alloc[byte](c, 1<<20); err != nil {
			return err
		}
		if c.Rank() == 1 {
			return fail()
		}
		for {
			if err := works(c); err != nil {
				return err
			}
		}
	})
}

var (
	returnsError = failing("error", func() error { return errBoom })
	panics       = failing("panic", func() error { panic(errBoom) })
	exits        = failing("goexit", func() error { runtime.Goexit(); return nil })
	killed       = failing("killed", func() error { return signalSelf(os.Kill) })
	leaves       = failing("leaves", func() error { return nil })
)

func signalSelf(s os.Signal) error {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	return self.Signal(s)
}

func TestOneFailingRankEndsTheJob(t *testing.T) {
	require.ErrorIs(t, inProcess(returnsError, "plain", 4), errBoom)
	require.ErrorIs(t, inProcess(panics, "plain", 4), errBoom)
	require.ErrorContains(t, inProcess(exits, "plain", 4), "rank 1: its goroutine was ended")
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for name, want := range map[string]string{returnsError: "rank 1: boom", panics: "rank 1: panic: boom", killed: "", leaves: "has returned"} {
			t.Run(name, func(t *testing.T) {
				job := launch(t, l, name, "plain", 3)
				require.NotZero(t, job.Status, job.Output)
				require.Contains(t, job.Output, want)
				left, err := filepath.Glob("/dev/shm/tutti-*")
				require.NoError(t, err)
				require.Empty(t, left)
			})
		}
	})
}

var signals = program("signals", func(*collective.Comm) (err error) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	if err := signalSelf(syscall.SIGHUP); err != nil {
		return err
	}
	select {
	case <-hangups:
	case <-time.After(30 * time.Second):
		return errors.New("SIGHUP did not arrive")
	}
	defer func() { err = says(recover().(error), "nil pointer") }()
	return *nowhere
})

var nowhere *error

func TestGoKeepsItsSignalHandlers(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) { launch(t, l, signals, "plain", 2).RequireComplete(t, 2) })
}

var adds = program("adds", works)

func TestWrongLibraryIsAnError(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		other := mpitest.Find(t, map[mpi.Family]mpi.Family{mpi.OpenMPI: mpi.MPICH, mpi.MPICH: mpi.OpenMPI}[l.Family])
		for library, want := range map[string]string{
			other.Library: "launcher and library do not match", "/nowhere/libmpi.so": "no MPI library loads", "libm.so.6": "cannot use libm.so.6",
		} {
			job := launch(t, l, adds, "plain", 2, mpi.LibraryVariable+"="+library)
			require.NotZero(t, job.Status, job.Output)
			require.Contains(t, job.Output, want)
		}
	})
}

// A launcher that does not name its family can be caught out only by the size of the job.
func TestSingletonIsAnError(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		self, err := os.Executable()
		require.NoError(t, err)
		job := mpitest.Launch(t, []string{self}, []string{
			programVariable + "=" + adds, setupVariable + "=plain", mpi.LibraryVariable + "=" + l.Library, "SLURM_STEP_NUM_TASKS=4", "SLURM_PROCID=0",
		})
		require.NotZero(t, job.Status, job.Output)
		require.Regexp(t, "srun started 4 ranks, but .* sees a job of 1", job.Output)
	})
}
