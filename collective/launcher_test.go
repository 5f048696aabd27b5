package collective_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// What the program in testdata/launched prints once for each job.
const (
	goroutineJob = "job: 4 ranks in 1 processes"
	oneRankJob   = "job: 1 ranks in 1 processes"
	twoRankJob   = "job: 2 ranks in 2 processes"
)

const noLibrary = mpi.LibraryVariable + "=/nowhere/libmpi.so"

func build(t *testing.T, pkg string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(pkg))
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, pkg).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

var jobLine = regexp.MustCompile(`job: \d+ ranks in \d+ processes`)

// requireJobs requires a launch to have succeeded, and to have run exactly the given jobs.
func requireJobs(t *testing.T, job mpitest.Job, want ...string) {
	t.Helper()
	require.Zero(t, job.Status, job.Output)
	require.Equal(t, want, jobLine.FindAllString(job.Output, -1), job.Output)
}

// requireRefusal requires a launch to have failed for the given cause, without running a job.
func requireRefusal(t *testing.T, job mpitest.Job, cause string) {
	t.Helper()
	require.NotZero(t, job.Status, job.Output)
	require.Regexp(t, cause, job.Output)
	require.NotRegexp(t, jobLine, job.Output)
}

// likeTorchrun returns a shell command that starts two copies of a program as torchrun does.
func likeTorchrun(program string) string {
	const start = "RANK=%d LOCAL_RANK=%[1]d WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none '%s'"
	return fmt.Sprintf(start, 1, program) + " & " + fmt.Sprintf(start, 0, program) + "; first=$?; wait $! && exit $first"
}

func TestLaunchers(t *testing.T) {
	if testing.Short() {
		return
	}
	launched := build(t, "./testdata/launched")
	with := func(env string, args ...string) mpitest.Job {
		return mpitest.Launch(t, append([]string{launched}, args...), strings.Fields(env))
	}

	t.Run("no job", func(t *testing.T) {
		for _, env := range []string{"RANK=1", "WORLD_SIZE=8", "RANK=0 LOCAL_RANK=0 WORLD_SIZE=1 TORCHELASTIC_RUN_ID=none", "SLURM_PROCID=0 SLURM_NTASKS=8"} {
			requireJobs(t, with(env), goroutineJob)
		}
	})
	t.Run("one task needs no library", func(t *testing.T) {
		for _, env := range []string{"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1"} {
			requireJobs(t, with(env+" "+noLibrary), oneRankJob)
		}
	})
	t.Run("torchrun", func(t *testing.T) {
		requireRefusal(t, mpitest.Launch(t, []string{"sh", "-c", likeTorchrun(launched)}, nil), "torchrun started 2 ranks, but MPI cannot join them")
		requireJobs(t, with("RANK=1 WORLD_SIZE=2", "in-process"), goroutineJob)
	})

	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		under := func(env string, words ...string) mpitest.Job {
			return mpitest.Launch(t, slices.Concat(l.Command(2), words), strings.Fields(env))
		}
		t.Run("torchrun inside", func(t *testing.T) {
			requireRefusal(t, under("", "sh", "-c", likeTorchrun(launched)), "torchrun started 2 ranks")
		})
		t.Run("torchrun outside", func(t *testing.T) {
			requireJobs(t, under("RANK=3 LOCAL_RANK=3 WORLD_SIZE=4 LOCAL_WORLD_SIZE=4 TORCHELASTIC_RUN_ID=none", launched), twoRankJob)
		})
		t.Run("a wrapper sets torchrun's variables", func(t *testing.T) {
			const wrapper = `export RANK=${OMPI_COMM_WORLD_RANK-$PMI_RANK} WORLD_SIZE=2; LOCAL_RANK=$RANK "$0"; exit`
			requireJobs(t, under("", "sh", "-c", wrapper, launched), twoRankJob)
		})
		if l.Family == mpi.MPICH {
			t.Run("pmi-port", func(t *testing.T) { requireJobs(t, under("", "-pmi-port", launched), twoRankJob) })
		}
		// No launcher answers here, so the library makes a job of one.
		t.Run("singleton", func(t *testing.T) {
			cases := map[string]string{
				"PALS_RANKID=0 PALS_LOCAL_SIZE=4":  "PALS started at least 4 ranks",
				"ALPS_APP_PE=2":                    "aprun started at least 3 ranks",
				"FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2": "Flux started 2 ranks",
			}
			if l.Family == mpi.MPICH {
				cases["MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=2 PMI_ID=0"] = "mpirun_rsh started 2 ranks"
			}
			for env, cause := range cases {
				requireRefusal(t, with(env+" "+mpi.LibraryVariable+"="+l.Library), cause+", but .* sees a job of 1")
			}
		})
	})
}
