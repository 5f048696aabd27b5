package nvshmem

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/gpu/bootstrap"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/testkit/gputest"
	"golang.org/x/sync/errgroup"
)

// patience ends a test that hangs, and is no limit for a slow machine.
const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gpu(index int) *cuda.Device { return must(must(cuda.Load(cuda.CUDA)).Open(index)) }

func double(faults ...string) func(testing.TB) []string {
	return func(t testing.TB) []string { return gputest.NVSHMEMEnv(t, faults...) }
}

// onRanks runs the test again in a process for each rank, where it calls f. The ranks have CUDA's double, and exchange files.
func onRanks(t *testing.T, size int, library func(testing.TB) []string, f func(*testing.T, bootstrap.Team)) {
	const rankVariable, dirVariable = "TUTTI_TEST_RANK", "TUTTI_TEST_EXCHANGE"
	if rank, err := strconv.Atoi(os.Getenv(rankVariable)); err == nil {
		f(t, bootstrap.Team{Rank: rank, Timeout: patience, Exchange: exchange(os.Getenv(dirVariable), rank, size)})
		return
	}
	env := slices.Concat(os.Environ(), gputest.Env(t, cuda.CUDA), library(t), []string{dirVariable + "=" + t.TempDir()})
	var all errgroup.Group
	for rank := range size {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout="+patience.String(), "-test.run=^"+t.Name()+"$")
		cmd.Env = append(slices.Clip(env), fmt.Sprint(rankVariable, "=", rank))
		all.Go(func() error {
			output, err := cmd.CombinedOutput()
			assert.Contains(t, string(output), "--- PASS: "+t.Name(), "rank %d", rank)
			return err
		})
	}
	require.NoError(t, all.Wait())
}

func exchange(dir string, rank, size int) func(string) ([]string, error) {
	round := 0
	path := func(rank int) string { return filepath.Join(dir, fmt.Sprint(round, "-", rank)) }
	return func(text string) (texts []string, _ error) {
		round++
		if err := os.WriteFile(path(rank)+".new", []byte(text), 0o600); err != nil {
			return nil, err
		}
		if err := os.Rename(path(rank)+".new", path(rank)); err != nil {
			return nil, err
		}
		for len(texts) < size {
			if theirs, err := os.ReadFile(path(len(texts))); err == nil {
				texts = append(texts, string(theirs))
			} else {
				time.Sleep(time.Millisecond)
			}
		}
		return texts, nil
	}
}

// alone starts a new double with one rank, in this process.
func alone(t *testing.T, faults ...string) (*World, *cuda.Stream) {
	t.Helper()
	gputest.Use(t, cuda.CUDA, "memory=1M")
	gputest.UseNVSHMEM(t, faults...)
	w, err := Start(t.Context(), bootstrap.Team{Timeout: patience}, gpu(0))
	require.NoError(t, err)
	return w, must(w.device.NewStream())
}

func download(s *cuda.Stream, p cuda.Ptr, n int) []byte {
	data := make([]byte, n)
	return must(data, s.Download(data, p))
}
