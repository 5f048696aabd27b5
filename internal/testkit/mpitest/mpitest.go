// Package mpitest runs programs under real MPI launchers, for tests.
package mpitest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tutti-hpc/tutti/internal/job/launcher"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// Skip skips a test that this machine cannot run, and notes why in the file that
// TUTTI_TEST_SKIPS names. Under CI=true it fails the test instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("cannot run, and CI allows no skip: %s", reason)
	}
	if f, err := os.OpenFile(os.Getenv("TUTTI_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(f, reason)
		f.Close()
	}
	t.Skip(reason)
}

// Launcher is an installed mpirun.
type Launcher struct{ mpi.Installation }

var located sync.Map // name to Launcher

// Find returns a family's launcher, or skips the test.
func Find(t testing.TB, family mpi.Family) Launcher {
	t.Helper()
	if !mpi.Supported {
		Skip(t, "the tests under MPI need cgo")
	}
	debian := map[mpi.Family]string{mpi.OpenMPI: "mpirun.openmpi", mpi.MPICH: "mpirun.mpich"}
	for _, name := range []string{debian[family], "mpirun"} {
		if l, err := locate(name); err == nil && l.Family == family {
			return l
		}
	}
	Skip(t, fmt.Sprintf("%s is not installed", family))
	return Launcher{}
}

func locate(name string) (Launcher, error) {
	if l, ok := located.Load(name); ok {
		return l.(Launcher), nil
	}
	found, err := mpi.Locate(name)
	if err == nil {
		located.Store(name, Launcher{found})
	}
	return Launcher{found}, err
}

// Each runs f as a subtest for Open MPI and for MPICH, or else for each launcher
// in the path list TUTTI_TEST_LAUNCHERS. With -short it runs none.
func Each(t *testing.T, f func(t *testing.T, l Launcher)) {
	t.Helper()
	if testing.Short() {
		return
	}
	others := filepath.SplitList(os.Getenv("TUTTI_TEST_LAUNCHERS"))
	for i, name := range others {
		t.Run("launcher"+strconv.Itoa(i), func(t *testing.T) {
			l, err := locate(name)
			if err != nil {
				t.Fatal(err)
			}
			f(t, l)
		})
	}
	if len(others) == 0 {
		t.Run("openmpi", func(t *testing.T) { f(t, Find(t, mpi.OpenMPI)) })
		t.Run("mpich", func(t *testing.T) { f(t, Find(t, mpi.MPICH)) })
	}
}

// Command returns the words that start a job of some ranks, up to the program.
func (l Launcher) Command(ranks int) []string {
	words := []string{l.Launcher, "-np", strconv.Itoa(ranks)}
	if l.Family == mpi.OpenMPI {
		words = append(words, "--oversubscribe", "--allow-run-as-root")
	}
	return words
}

// Include returns the folder of the library's mpi.h, or skips the test.
func (l Launcher) Include(t testing.TB) string {
	t.Helper()
	lib := filepath.Dir(l.Library)
	debian := filepath.Join(lib, "openmpi", "include")
	if l.Family == mpi.MPICH {
		debian = filepath.Join("/usr/include", filepath.Base(lib), "mpich")
	}
	for _, dir := range []string{debian, filepath.Join(lib, "..", "include")} {
		if _, err := os.Stat(filepath.Join(dir, "mpi.h")); err == nil {
			return dir
		}
	}
	Skip(t, fmt.Sprintf("the headers of %s are not installed", l.Family))
	return ""
}

// Job is a finished launch.
type Job struct {
	Status  int
	Output  string // of both streams
	records string
}

const (
	recordsVariable = "TUTTI_TEST_RECORDS"
	timeLimit       = 2 * time.Minute
)

// Launch runs a command with more environment variables, and fails the test if it outlasts a time limit.
func Launch(t testing.TB, command, env []string) Job {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeLimit)
	defer cancel()
	job := Job{records: t.TempDir()}
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(append(launcher.ScrubEnv(os.Environ()), recordsVariable+"="+job.records), env...)
	cmd.Stdout, cmd.Stderr = &output, &output
	// Only a launcher that is asked to stop takes its ranks with it.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	if err := cmd.Run(); ctx.Err() != nil || cmd.ProcessState == nil {
		t.Fatalf("%v did not finish: %v\n%s", command, err, &output)
	}
	job.Status, job.Output = cmd.ProcessState.ExitCode(), output.String()
	return job
}

// Complete records, in a rank, that it has come to its end.
func Complete(rank int) error {
	return os.WriteFile(filepath.Join(os.Getenv(recordsVariable), strconv.Itoa(rank)), nil, 0o600)
}

// RequireComplete fails the test unless the job succeeded and every rank called
// [Complete]. The status alone is no proof: Hydra can exit with 0 from a broken job.
func (j Job) RequireComplete(t testing.TB, ranks int) {
	t.Helper()
	if j.Status != 0 {
		t.Fatalf("the job exited with status %d\n%s", j.Status, j.Output)
	}
	for rank := range ranks {
		if _, err := os.Stat(filepath.Join(j.records, strconv.Itoa(rank))); err != nil {
			t.Fatalf("rank %d did not come to its end\n%s", rank, j.Output)
		}
	}
}
