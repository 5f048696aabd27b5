package window

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/fault"
	"github.com/tutti-hpc/tutti/internal/job"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mesh"
)

// passAround has each rank put into the next one's window, round after round. Signal 1 says that the reader is done.
func passAround(c *comm.Comm) error {
	const n, rounds = 5000, 200
	w, err := New[int32](c, n+2, 2)
	if err != nil {
		return err
	}
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	block := func(rank int, round uint64) []int32 { return slices.Repeat([]int32{int32(rank)<<16 + int32(round)}, n) }
	for round := uint64(1); round <= rounds; round++ {
		if err := errors.Join(w.PutSignal(next, 1, block(c.Rank(), round), 0, round), w.WaitSignal(previous, 0, round)); err != nil {
			return err
		}
		if !slices.Equal(w.Local(), slices.Concat([]int32{0}, block(previous, round), []int32{0})) {
			return fmt.Errorf("wrong elements in round %d", round)
		}
		if err := errors.Join(w.PutSignal(previous, 0, nil, 1, round), w.WaitSignal(next, 1, round)); err != nil {
			return err
		}
	}
	return w.Free()
}

func TestWindowDeliversBeforeItSignals(t *testing.T) {
	for _, ranks := range []int{1, 2, 5} {
		require.NoError(t, job.Run(job.Config{Ranks: ranks, InProcess: true}, passAround))
	}
}

func TestWindowUnderMPI(t *testing.T) {
	const variable, ranks = "TUTTI_TEST_WINDOW", 3
	if mode := os.Getenv(variable); mode != "" {
		cfg, err := job.NewConfig()
		require.NoError(t, err)
		if mode == "denied" {
			cfg.DenyShared = func(rank int) bool { return rank == 1 }
		}
		require.NoError(t, job.Run(cfg, func(c *comm.Comm) error {
			err := passAround(c)
			if _, refused := errors.AsType[Unavailable](err); mode == "denied" && !refused || mode != "denied" && err != nil {
				return errors.Join(errors.New("not the outcome for "+mode), err)
			}
			return mpitest.Complete(c.Rank())
		}))
		return
	}
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for _, mode := range []string{"shared", "denied"} {
			command := append(l.Command(ranks), os.Args[0], "-test.run=^TestWindowUnderMPI$")
			mpitest.Launch(t, command, []string{variable + "=" + mode}).RequireComplete(t, ranks)
		}
	})
}

func TestWindowNeedsOneNode(t *testing.T) {
	require.NoError(t, job.Run(job.Config{Ranks: 2, InProcess: true, Node: func(rank int) int { return rank }}, func(c *comm.Comm) error {
		if _, err := New[byte](c, 1, 1); !errors.Is(err, Unavailable("a put needs shared memory, and the ranks are on 2 nodes")) {
			return errors.Join(errors.New("not refused for its nodes"), err)
		}
		return c.Ranks("test").Barrier()
	}))
}

func TestWindowRefusesMistakes(t *testing.T) {
	for want, mistake := range map[string]func(*comm.Comm, *Window[byte]) error{
		"the peer is 2":           func(_ *comm.Comm, w *Window[byte]) error { return w.PutSignal(2, 0, nil, 0, 1) },
		"the signal is 1":         func(_ *comm.Comm, w *Window[byte]) error { return w.WaitSignal(0, 1, 1) },
		"2 elements from 3 on":    func(_ *comm.Comm, w *Window[byte]) error { return w.PutSignal(0, 3, []byte{1, 2}, 0, 1) },
		"1 elements from -1 on":   func(_ *comm.Comm, w *Window[byte]) error { return w.PutSignal(0, -1, []byte{1}, 0, 1) },
		"window has been freed":   func(_ *comm.Comm, w *Window[byte]) error { return errors.Join(w.Free(), w.PutSignal(0, 0, nil, 0, 1)) },
		"cannot give each rank":   func(c *comm.Comm, _ *Window[byte]) error { _, err := New[int64](c, 1<<60, 1); return err },
		"cannot be sent":          func(c *comm.Comm, _ *Window[byte]) error { _, err := New[string](c, 1, 1); return err },
		fault.ErrMismatch.Error(): func(c *comm.Comm, _ *Window[byte]) error { _, err := New[byte](c, c.Rank(), 1); return err },
	} {
		var refusals [2]error
		require.NoError(t, job.Run(job.Config{Ranks: 2, InProcess: true}, func(c *comm.Comm) error {
			w, err := New[byte](c, 4, 1)
			if err != nil {
				return err
			}
			refusals[c.Rank()] = mistake(c, w)
			return c.Ranks("test").Barrier()
		}), "the communicator lives on")
		for _, err := range refusals {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestWindowWaitEnds(t *testing.T) {
	for name, test := range map[string]struct {
		timeout time.Duration
		peer    func(w *Window[byte], over <-chan struct{}) error
		want    error
	}{
		"the peer is busy":   {30 * time.Millisecond, func(_ *Window[byte], over <-chan struct{}) error { <-over; return nil }, fault.ErrTimeout},
		"the peer returns":   {0, func(*Window[byte], <-chan struct{}) error { return nil }, mesh.ErrLeft},
		"the peer fails":     {0, func(*Window[byte], <-chan struct{}) error { return errors.New("broken") }, fault.ErrPeerFailed},
		"the peer waits too": {time.Second, func(w *Window[byte], _ <-chan struct{}) error { _ = w.WaitSignal(0, 0, 1); return nil }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var waited, later error
			over := make(chan struct{})
			// Run's own error is the peer's, or none.
			_ = job.Run(job.Config{Ranks: 2, InProcess: true}, func(c *comm.Comm) error {
				w, err := New[byte](c, 1, 1)
				if err != nil {
					return err
				}
				if c.Rank() == 1 {
					return test.peer(w, over)
				}
				defer close(over)
				c.Mesh().Policy.Timeout = test.timeout
				waited, later = w.WaitSignal(1, 0, 1), w.PutSignal(1, 0, nil, 0, 1)
				return nil
			})
			require.ErrorContains(t, waited, "rank 1 to raise signal 0 to 1")
			require.ErrorContains(t, later, "dead")
			if test.want != nil {
				require.ErrorIs(t, waited, test.want)
			} else {
				require.ErrorContains(t, waited, "rank 1 waits for rank 0 to raise signal 0 to 1")
			}
		})
	}
}
