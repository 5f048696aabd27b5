package gpu_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/collective"
	"github.com/tutti-hpc/tutti/gpu"
	"github.com/tutti-hpc/tutti/internal/comm"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/gpu/device"
	"github.com/tutti-hpc/tutti/internal/job"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
	"github.com/tutti-hpc/tutti/internal/testkit/gputrial"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

// A test under MPI launches this binary again, with the names of programs and of a set-up in its environment.
const (
	programsVariable = "TUTTI_TEST_PROGRAMS"
	setupVariable    = "TUTTI_TEST_SETUP"
)

// A rank is what a test's program gets.
type rank struct {
	*gpu.Comm
	host *collective.Comm
	setup
}

func (r rank) inProcess() bool { return (*comm.Comm)(r.host).Layout().InProcess }

func inner(g *gpu.Comm) *device.Comm { return (*device.Comm)(g) }

var programs = map[string]func(rank) error{}

// program registers what the ranks of a test run, and returns its name.
func program(name string, f func(rank) error) string {
	programs[name] = f
	return name
}

type setup struct {
	job     job.Config
	device  device.Config
	wrapped bool // trials pass buffers from Wrap
	vendor  gputest.NCCLBuild
	tile    int // of trials
}

// setups change how a job runs. A test names one or several, joined by "+".
var setups = map[string]func(*setup){
	"plain":    func(*setup) {},
	"one GPU":  func(s *setup) { s.device.Chosen = true },
	"wrapped":  func(s *setup) { s.wrapped = true },
	"rocm":     func(s *setup) { s.device.ROCm = true },
	"nccl":     func(s *setup) { s.device.NCCL, s.vendor = true, gputest.NCCL },
	"old nccl": func(s *setup) { s.device.NCCL, s.vendor = true, gputest.OldNCCL },
	"rccl":     func(s *setup) { s.device.NCCL, s.device.ROCm, s.vendor = true, true, gputest.RCCL },
	"check":    func(s *setup) { s.job.Check = true },
	"striped":  func(s *setup) { s.job.Node = func(rank int) int { return rank % 2 } },
	// Two lanes get four pieces each, and more lanes get shorter ones than their peers may offer.
	"tiny": func(s *setup) { s.device.Pool, s.device.Piece, s.tile = 400, 50, 150 },
}

func parse(names string) (s setup) {
	s.device.Grace = 20 * time.Millisecond
	for name := range strings.SplitSeq(names, "+") {
		setups[name](&s)
	}
	return s
}

func (s setup) run(ranks int, f func(rank) error, options ...collective.RunOption) error {
	options = append(options, collective.Ranks(ranks), collective.RunOption(job.Configure(func(cfg *job.Config) {
		cfg.Check, cfg.Node = s.job.Check, s.job.Node
	})))
	return collective.Run(func(c *collective.Comm) error {
		g, err := gpu.Open(c, gpu.Option(device.Configure(func(cfg *device.Config) { *cfg = s.device })))
		if err != nil {
			return err
		}
		// A rank that failed at once could stop another that is still opening.
		return errors.Join(collective.Barrier(c), f(rank{g, c, s}), g.Close())
	}, options...)
}

func TestMain(m *testing.M) {
	names := os.Getenv(programsVariable)
	if flag.Parse(); names == "" {
		// The examples need a GPU. TestExamples runs them with a double.
		if skip := flag.Lookup("test.skip").Value; os.Getenv(cuda.CUDAVariable) == "" {
			_ = skip.Set(strings.TrimSuffix("^Example|"+skip.String(), "|"))
		}
		os.Exit(m.Run())
	}
	own := -1
	err := parse(os.Getenv(setupVariable)).run(1, func(r rank) error {
		own = r.Rank()
		for name := range strings.SplitSeq(names, "+") {
			if err := programs[name](r); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	}, collective.Timeout(time.Minute))
	if err == nil {
		err = mpitest.Complete(own)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
}

// locally requires a program to succeed on ranks that are goroutines, and to leave nothing on the device.
func locally(t *testing.T, name string, ranks int, setupNames string, settings ...string) {
	t.Helper()
	t.Run(strings.Join(append([]string{fmt.Sprint(ranks, " ranks"), setupNames}, settings...), " "), func(t *testing.T) {
		s, platform := parse(setupNames), cuda.CUDA
		if s.device.ROCm {
			platform = cuda.HIP
		}
		double := gputest.Use(t, platform, settings...)
		if s.device.NCCL {
			gputest.UseNCCL(t, s.vendor)
		}
		require.NoError(t, s.run(ranks, programs[name]))
		require.Zero(t, double.Live(), "allocations, streams and events that are left")
	})
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

// launch runs some programs, one after another, under MPI.
func launch(t *testing.T, l mpitest.Launcher, ranks int, setupNames string, env []string, names ...string) mpitest.Job {
	t.Helper()
	env = append(slices.Clip(env), programsVariable+"="+strings.Join(names, "+"), setupVariable+"="+setupNames)
	return mpitest.Launch(t, append(l.Command(ranks), self(t)), env)
}

type trial = gputrial.Trial

func try[T comparable](r rank, t trial, element func(*rand.Rand) T) error {
	t.Wrapped, t.Tile = r.wrapped, r.tile
	return gputrial.Try(r.Comm, r.host, t, element)
}

func anyInt32(r *rand.Rand) int32 { return int32(r.Uint32()) }

// says returns an error unless err is one whose text has all the given parts.
func says(err error, parts ...string) error {
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			return fmt.Errorf("want an error with %q, got: %w", part, err)
		}
	}
	return nil
}

// is returns an error unless err has the given cause.
func is(err, cause error) error {
	if !errors.Is(err, cause) {
		return fmt.Errorf("want the cause %q, got: %w", cause.Error(), err)
	}
	return nil
}

func same[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, want %v", what, got, want)
	}
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// filled returns a buffer of n equal elements.
func filled(r rank, n, value int) gpu.Buffer[int] {
	b := must(gpu.Alloc[int](r.Comm, n))
	return must(b, gpu.Upload(b, slices.Repeat([]int{value}, n)))
}

// holds checks that all elements of b have a value.
func holds(b gpu.Buffer[int], value int) error {
	got := make([]int, b.Len())
	if err := gpu.Download(got, b); err != nil {
		return err
	}
	if i := slices.IndexFunc(got, func(v int) bool { return v != value }); i >= 0 {
		return same(fmt.Sprint("element ", i), got[i], value)
	}
	return nil
}

// works checks that a communicator still carries data.
func works(r rank) error {
	b := filled(r, 3, r.Rank()+7)
	return errors.Join(gpu.Broadcast(r.Comm, b, 0), holds(b, 7), b.Free())
}
