//go:build slurm

package collective_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
	"github.com/tutti-hpc/tutti/internal/transport/mpi"
)

// TestSlurm needs the cluster of scripts/with-slurm.sh, and both of Debian's MPIs.
func TestSlurm(t *testing.T) {
	require.NotEmpty(t, os.Getenv("SLURM_CONF"), "run this test with make slurm")
	openMPI, mpich := mpitest.Find(t, mpi.OpenMPI), mpitest.Find(t, mpi.MPICH)
	launched := build(t, "./testdata/launched")
	env := []string{
		"LAUNCHED=" + launched, "MPIBENCH=" + build(t, "../cmd/mpibench"), "TORCHRUN=" + likeTorchrun(launched),
		"OPENMPI=" + strings.Join(openMPI.Command(2), " "), "HYDRA=" + strings.Join(mpich.Command(2), " "),
		"SHELL=/bin/bash", "SLURM_OVERLAP=1",
	}
	// run runs a command on a terminal. An interactive shell that it starts runs typed, and then ends.
	run := func(t *testing.T, command, typed string, more ...string) mpitest.Job {
		t.Helper()
		home := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(home, ".bashrc"), []byte(typed+"\nexit\n"), 0o600))
		return mpitest.Launch(t, []string{"script", "--quiet", "--return", "--command", "cd && " + command, os.DevNull}, append(append(more, env...), "HOME="+home))
	}
	uses := func(l mpitest.Launcher) string { return mpi.LibraryVariable + "=" + l.Library }

	t.Run("steps", func(t *testing.T) {
		for _, protocol := range []string{"pmix", "pmi2"} {
			requireJobs(t, run(t, "srun -n 2 --mpi="+protocol+" $LAUNCHED", ""), twoRankJob)
			// All tasks run the program, although one has a terminal.
			requireJobs(t, run(t, "srun -n 2 --pty --mpi="+protocol+" $LAUNCHED", ""), twoRankJob)
		}
		requireJobs(t, run(t, `srun -n 2 --pty --mpi=pmi2 sh -c '$LAUNCHED; exit'`, ""), twoRankJob)
		requireJobs(t, run(t, "srun -n 2 $LAUNCHED in-process", ""), goroutineJob, goroutineJob)
	})
	t.Run("a protocol that the library lacks", func(t *testing.T) {
		for protocol, libraries := range map[string][]mpitest.Launcher{"none": {openMPI, mpich}, "pmi2": {openMPI}, "pmix": {mpich}} {
			for _, l := range libraries {
				requireRefusal(t, run(t, "srun -n 2 --mpi="+protocol+" $LAUNCHED", "", uses(l)), "srun started 2 ranks, but .* give srun the --mpi option")
			}
		}
	})
	t.Run("one task", func(t *testing.T) {
		for _, protocol := range []string{"none", "pmi2", "pmix"} {
			for _, library := range []string{uses(openMPI), uses(mpich), noLibrary} {
				requireJobs(t, run(t, "srun -n 1 --mpi="+protocol+" $LAUNCHED", "", library), oneRankJob)
			}
		}
	})
	t.Run("torchrun", func(t *testing.T) {
		for _, command := range []string{`srun -n 1 sh -c "$TORCHRUN"`, `srun -n 2 --mpi=pmix sh -c "$TORCHRUN"`} {
			requireRefusal(t, run(t, command, ""), "torchrun started 2 ranks")
		}
		requireJobs(t, run(t, "RANK=0 WORLD_SIZE=8 srun -n 2 --mpi=pmi2 $LAUNCHED", ""), twoRankJob)
	})
	t.Run("srun inside mpirun", func(t *testing.T) {
		requireJobs(t, run(t, strings.Join(mpich.Command(1), " ")+" srun -n 2 --mpi=pmix $LAUNCHED", ""), twoRankJob)
	})

	const inAllocation = "$LAUNCHED && srun -n 1 $LAUNCHED && srun -n 2 --mpi=pmix $LAUNCHED && srun -n 2 --mpi=pmi2 $LAUNCHED && " +
		"$OPENMPI $LAUNCHED && $HYDRA $LAUNCHED && $HYDRA -pmi-port $LAUNCHED"
	allocationJobs := []string{goroutineJob, oneRankJob, twoRankJob, twoRankJob, twoRankJob, twoRankJob, twoRankJob}
	batch := func(script string) string {
		return "sbatch -n 2 --wait --output log --wrap '" + script + "'; status=$?; cat log; exit $status"
	}
	t.Run("batch script", func(t *testing.T) { requireJobs(t, run(t, batch(inAllocation), ""), allocationJobs...) })
	for _, shell := range []string{"salloc -n 2", "salloc -n 2 bash", "srun -n 2 --pty --mpi=pmix bash", "srun -n 2 --pty --mpi=pmi2 bash"} {
		t.Run(shell, func(t *testing.T) { requireJobs(t, run(t, shell, inAllocation), allocationJobs...) })
	}
	t.Run("srun -n 1 --pty bash", func(t *testing.T) {
		requireJobs(t, run(t, "srun -n 1 --pty bash", "$LAUNCHED && srun $LAUNCHED"), goroutineJob, oneRankJob)
	})
	t.Run("what a shell passes on", func(t *testing.T) {
		const shell = "srun -n 2 --pty --mpi=pmix bash"
		requireJobs(t, run(t, shell, "setsid --wait $LAUNCHED"), goroutineJob)
		requireJobs(t, run(t, shell, batch("$LAUNCHED")), goroutineJob)
		requireRefusal(t, run(t, shell, "srun -n 2 --mpi=none $LAUNCHED"), "srun started 2 ranks")
		requireRefusal(t, run(t, shell, `sh -c "$TORCHRUN"`), "torchrun started 2 ranks")
	})

	t.Run("mpibench", func(t *testing.T) {
		const measure = "$MPIBENCH --collective barrier --algo auto --samples 3 --format csv"
		for _, c := range []struct {
			command, typed string
			status         int
			says           string
		}{
			{"srun -n 2 --mpi=pmi2 $MPIBENCH doctor", "", 0, "2 ranks on 1 node ran an allreduce"},
			{"srun -n 1 --mpi=none $MPIBENCH doctor", "", 0, "1 rank on 1 node ran an allreduce"},
			{"srun -n 2 --mpi=none $MPIBENCH doctor", "", 2, "srun started 2 ranks, but"},
			{measure + " --launcher 'srun --mpi=pmix' --np 1,2", "", 0, "barrier"},
			{"srun -n 2 --pty --mpi=pmix bash", measure + " --np 2", 0, "launching with mpirun"},
		} {
			job := run(t, c.command, c.typed)
			require.Equal(t, c.status, job.Status, "%s\n%s", c.command, job.Output)
			require.Contains(t, job.Output, c.says)
		}
	})
}
