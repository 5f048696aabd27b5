package launcher

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// descent makes a lineage from "outermost > … > this process". Each part gives the variables that the process has
// beyond its parent's, and its command line. The word tty gives it a terminal. The outermost has the id 1.
func descent(text string) (line lineage) {
	env := environment{}
	for i, part := range strings.Split(text, ">") {
		env = maps.Clone(env)
		p := process{id: i + 1, env: env}
		for word := range strings.FieldsSeq(part) {
			switch name, value, isVariable := strings.Cut(word, "="); {
			case isVariable:
				env[name] = value
			case word == "tty":
				p.terminal = true
			default:
				p.args = append(p.args, word)
				p.program = p.args[0]
			}
		}
		line = append(line, p)
	}
	slices.Reverse(line)
	return line
}

func TestLaunched(t *testing.T) {
	const (
		none  = ""
		ompi  = " OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_RANK=1 PMIX_NAMESPACE=7 "
		step  = " SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 "
		pty   = step + " SLURM_PTY_PORT=9 SLURM_TASK_PID=2 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.5.0 tty "
		torch = " RANK=0 LOCAL_RANK=0 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 TORCHELASTIC_RUN_ID=x "
	)
	for text, want := range map[string]string{
		// No job.
		"":                               none,
		"SLURM_PROCID=0 SLURM_NTASKS=16": none,
		"RANK=1":                         none,
		"RANK=first WORLD_SIZE=2":        none,
		"RANK=5 WORLD_SIZE=2":            none,
		"RANK=0 WORLD_SIZE=1":            none,
		"PMI_ID=0":                       none,
		"PMI_RANK=-1":                    none,
		"FLUX_TASK_RANK=0":               none,

		// One launcher.
		ompi: "Open MPI's mpirun: 1 of 2",
		"PMI_RANK=1 PMI_SIZE=2 MPI_LOCALRANKID=1":               hydra + ": 1 of 2",
		"PMI_ID=1 PMI_PORT=a:1 MPI_LOCALRANKID=1":               hydra + ": 1 of 0",
		"PMI_ID=3 MV2_COMM_WORLD_RANK=3 MV2_COMM_WORLD_SIZE=4":  "MVAPICH's mpirun_rsh: 3 of 4",
		"PMI_ID=3 MVP_COMM_WORLD_RANK=3 MVP_COMM_WORLD_SIZE=4":  "MVAPICH's mpirun_rsh: 3 of 4",
		"JSM_NAMESPACE_RANK=1 JSM_NAMESPACE_SIZE=2" + ompi:      "jsrun: 1 of 2",
		"FLUX_TASK_RANK=1 FLUX_JOB_SIZE=3 PALS_RANKID=1" + step: "Flux: 1 of 3",
		"PALS_RANKID=2 ALPS_APP_PE=2 PMI_RANK=2 PMI_SIZE=3":     "PALS: 2 of 3",
		"ALPS_APP_PE=2":                             "aprun: 2 of 0",
		"MPI_RANKID=1 MPI_NRANKS=2":                 "Platform MPI's mpirun: 1 of 2",
		"PMIX_RANK=1 PRTE_LAUNCHED=1" + step:        "PRRTE's prun: 1 of 0",
		"PMI_ID=1 PMI_PORT=a:1":                     "a PMI launcher: 1 of 0",
		"PMIX_RANK=4":                               "a PMIx launcher: 4 of 0",
		"PMIX_RANK=0 PALS_RANKID=0" + step:          "srun: 0 of 2",
		torch:                                       "torchrun: 0 of 2",
		"RANK=1 WORLD_SIZE=2":                       "a launcher like torchrun: 1 of 2",
		"HOROVOD_RANK=1 HOROVOD_SIZE=2":             "horovodrun: 1 of 2",
		"PADDLE_TRAINER_ID=1 PADDLE_TRAINERS_NUM=2": "PaddlePaddle's launcher: 1 of 2",

		// One MPI launcher inside another.
		"PMI_RANK=0 PMI_SIZE=9 PMI_ID=1 MPI_LOCALRANKID=1" + step:    hydra + ": 1 of 0",
		ompi + "> PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=2":           hydra + ": 2 of 3",
		"slurmstepd >" + ompi + step + "SLURM_TASK_PID=2":            "srun: 0 of 2",
		"slurmstepd >" + step + "SLURM_TASK_PID=2 orted >" + ompi:    "Open MPI's mpirun: 1 of 2",
		"slurmstepd >" + step + "SLURM_TASK_PID=2 flux-broker > ./a": none,

		// Slurm's shells and scripts.
		"slurmstepd >" + pty + "bash > ./a":                       none,
		"slurmstepd >" + pty + "bash --rcfile x -i > make > ./a":  none,
		"slurmstepd >" + pty + "sh start.sh > bash > ./a":         none,
		"slurmstepd >" + pty + "./a":                              "srun: 0 of 2",
		"slurmstepd >" + pty + "sh start.sh > ./a":                "srun: 0 of 2",
		"slurmstepd >" + pty + "bash > mpirun >" + ompi:           "Open MPI's mpirun: 1 of 2",
		"slurmstepd >" + pty + "bash > PMIX_NAMESPACE=other":      "a PMIx launcher: 0 of 0",
		step + "SLURM_PTY_PORT=9 PMI_RANK=0 PMI_SIZE=2 tty":       none,
		step + "SLURM_PTY_PORT=9":                                 "srun: 0 of 2",
		step + "SLURM_STEP_ID=4294967290":                         none,
		"slurmstepd:[7.batch] >" + step + "SLURM_TASK_PID=2":      none,
		step + "SLURM_TASK_PID=1 sh /job7/slurm_script > ./a":     none,
		"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=9 ": "srun: 0 of 1",

		// torchrun and an MPI launcher.
		step + ">" + torch: "torchrun: 0 of 2",
		step + torch:       "torchrun: 0 of 2",
		torch + ">" + ompi: "Open MPI's mpirun: 1 of 2",
		step + ">" + torch + "RANK=1 LOCAL_WORLD_SIZE=1":             "srun: 0 of 2",
		step + ">" + torch + "WORLD_SIZE=1 LOCAL_WORLD_SIZE=1":       "srun: 0 of 2",
		step + "> RANK=0 LOCAL_RANK=0 WORLD_SIZE=2":                  "srun: 0 of 2",
		step + "> RANK=0 WORLD_SIZE=8":                               "a launcher like torchrun: 0 of 8",
		step + "RANK=0 WORLD_SIZE=8":                                 "srun: 0 of 2",
		step + "RANK=0 LOCAL_RANK=0 WORLD_SIZE=8":                    "a launcher like torchrun: 0 of 8",
		"PALS_RANKID=3 > RANK=3 WORLD_SIZE=8":                        "PALS: 3 of 0",
		"slurmstepd >" + pty + "bash > RANK=0 WORLD_SIZE=2":          "a launcher like torchrun: 0 of 2",
		"slurmstepd >" + pty + "RANK=0 LOCAL_RANK=0 WORLD_SIZE=2 > ": none,
	} {
		line, got := descent(text), none
		if launch, ok := line.launch(); ok {
			got = fmt.Sprintf("%s: %d of %d", launch.Launcher, launch.Rank, launch.Size)
		}
		assert.Equal(t, want, got, text)

		var entries []string
		for name, value := range line[0].env {
			entries = append(entries, name+"="+value)
		}
		_, ok := lineage{{env: newEnvironment(ScrubEnv(entries))}}.launch()
		assert.False(t, ok, "after scrubbing %s", text)
	}
}

func launchOf(t *testing.T, text string) Launch {
	t.Helper()
	launch, ok := descent(text).launch()
	require.True(t, ok, text)
	return launch
}

func TestJobWithoutASizeIsJudgedByWhatIsKnown(t *testing.T) {
	for text, least := range map[string]int{
		"PMIX_RANK=2": 3, "PMI_ID=0 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=4": 4,
	} {
		launch := launchOf(t, text)
		require.NoError(t, launch.Confirm("", least), text)
		require.NoError(t, launch.Confirm("", least+5), text)
		require.ErrorIs(t, launch.Confirm("", least-1), ErrSeparate, text)
	}
	require.NoError(t, launchOf(t, "PMIX_RANK=0").Confirm("", 1))
}

func TestAttachJudgesLikeStart(t *testing.T) {
	t.Setenv("PMIX_RANK", "1")
	require.ErrorContains(t, ConfirmAttached("", 1), "at least 2 ranks")
	require.NoError(t, ConfirmAttached("", 2))
	t.Setenv("PMIX_RANK", "")
	t.Setenv("RANK", "0")
	require.NoError(t, ConfirmAttached("", 1))
	t.Setenv("WORLD_SIZE", "2")
	require.ErrorContains(t, ConfirmAttached("", 1), "MPI cannot join them")
}

func TestVariablesOfAnOuterStepAreStale(t *testing.T) {
	const step = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=5 SLURM_STEP_ID=1 PMIX_RANK=0 PMI_RANK=0 PMIX_MCA_gds=hash "
	launch := launchOf(t, step+"PMIX_NAMESPACE=slurm.pmix.5.0 PMI_JOBID=5.1")
	require.ElementsMatch(t, []string{"PMIX_NAMESPACE", "PMIX_RANK"}, launch.Stale)
	require.True(t, launch.PMI && !launch.PMIx)
	launch = launchOf(t, step+"PMIX_NAMESPACE=slurm.pmix.5.1 PMI_JOBID=4.1")
	require.Contains(t, launch.Stale, "PMI_FD")
	require.True(t, launch.PMIx && !launch.PMI)
	require.Empty(t, launchOf(t, step+"PMIX_NAMESPACE=slurm.pmix.4.1 SLURM_HET_SIZE=2").Stale)
	require.Empty(t, launchOf(t, step+"PMIX_NAMESPACE=slurm.pmix.5.1 > OMPI_COMM_WORLD_RANK=0").Stale)
}

func TestLocalRankIsThatOfTheInnermostLauncher(t *testing.T) {
	t.Setenv("SLURM_LOCALID", "0") // of the job's script
	t.Setenv("PMI_RANK", "7")
	_, known := LocalRank()
	require.False(t, known)
	t.Setenv("MPI_LOCALRANKID", "3")
	rank, known := LocalRank()
	require.True(t, known)
	require.Equal(t, 3, rank)
}
