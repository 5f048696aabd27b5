package launcher

import (
	"slices"
	"strings"
)

// A kind is a sort of program that starts ranks, known by the variables that it gives them.
type kind struct {
	name   string
	family Family // empty if it serves several
	// A rank has both rank and marker. The other variables may be missing.
	rank, marker, size string
	local, localSize   string // among the ranks of a node
	job                string // tells one launch from another
}

const (
	hydra = "the Hydra launcher of the MPICH family"
	srun  = "srun"
)

// mpiLaunchers start jobs that an MPI library can join. Many set the variables
// of others besides their own, so the more specific come first. The variables of the launchers
// that docs/cluster.md calls untested come from their source, or from programs that run under them.
var mpiLaunchers = []kind{
	{name: "jsrun", rank: "JSM_NAMESPACE_RANK", marker: "JSM_NAMESPACE_SIZE", size: "JSM_NAMESPACE_SIZE", local: "JSM_NAMESPACE_LOCAL_RANK"},
	{name: "Open MPI's mpirun", family: OpenMPI, rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", local: "OMPI_COMM_WORLD_LOCAL_RANK"},
	// With -pmi-port. Any PMI_RANK and PMI_SIZE are then another launcher's.
	{name: hydra, family: MPICH, rank: "PMI_ID", marker: "MPI_LOCALRANKID", local: "MPI_LOCALRANKID", localSize: "MPI_LOCALNRANKS"},
	{name: hydra, family: MPICH, rank: "PMI_RANK", marker: "MPI_LOCALRANKID", size: "PMI_SIZE", local: "MPI_LOCALRANKID", localSize: "MPI_LOCALNRANKS"},
	{name: "MVAPICH's mpirun_rsh", family: MPICH, rank: "MV2_COMM_WORLD_RANK", size: "MV2_COMM_WORLD_SIZE", local: "MV2_COMM_WORLD_LOCAL_RANK", localSize: "MV2_COMM_WORLD_LOCAL_SIZE"},
	{name: "MVAPICH's mpirun_rsh", family: MPICH, rank: "MVP_COMM_WORLD_RANK", size: "MVP_COMM_WORLD_SIZE", local: "MVP_COMM_WORLD_LOCAL_RANK", localSize: "MVP_COMM_WORLD_LOCAL_SIZE"},
	{name: "Platform MPI's mpirun", rank: "MPI_RANKID", marker: "MPI_NRANKS", size: "MPI_NRANKS"},
	{name: "Flux", rank: "FLUX_TASK_RANK", marker: "FLUX_JOB_SIZE", size: "FLUX_JOB_SIZE", local: "FLUX_TASK_LOCAL_ID", job: "FLUX_JOB_ID"},
	{name: "PRRTE's prun", rank: "PMIX_RANK", marker: "PRTE_LAUNCHED", job: "PMIX_NAMESPACE"},
	// A batch script has SLURM_PROCID too, but is no step.
	{name: srun, rank: "SLURM_PROCID", marker: "SLURM_STEP_NUM_TASKS", size: "SLURM_STEP_NUM_TASKS", local: "SLURM_LOCALID", job: "SLURM_TASK_PID"},
	{name: "PALS", rank: "PALS_RANKID", size: "PMI_SIZE", local: "PALS_LOCAL_RANKID", localSize: "PALS_LOCAL_SIZE"},
	{name: "aprun", rank: "ALPS_APP_PE", size: "PMI_SIZE"},
	{name: "a PMI launcher", rank: "PMI_RANK", size: "PMI_SIZE"},
	{name: "a PMI launcher", rank: "PMI_ID", marker: "PMI_PORT"},
	{name: "a PMIx launcher", rank: "PMIX_RANK", job: "PMIX_NAMESPACE"},
}

// foreignLaunchers start jobs that no MPI library can join.
var foreignLaunchers = []kind{
	{name: "torchrun", rank: "RANK", marker: "TORCHELASTIC_RUN_ID", size: "WORLD_SIZE", local: "LOCAL_RANK", localSize: "LOCAL_WORLD_SIZE"},
	{name: "a launcher like torchrun", rank: "RANK", size: "WORLD_SIZE", local: "LOCAL_RANK", localSize: "LOCAL_WORLD_SIZE"},
	{name: "horovodrun", rank: "HOROVOD_RANK", size: "HOROVOD_SIZE", local: "HOROVOD_LOCAL_RANK", localSize: "HOROVOD_LOCAL_SIZE"},
	{name: "PaddlePaddle's launcher", rank: "PADDLE_TRAINER_ID", size: "PADDLE_TRAINERS_NUM", local: "PADDLE_RANK_IN_NODE"},
}

// A claim is what the variables of one launcher say of this process.
type claim struct {
	by                           kind
	rank, size, local, localSize int // 0 where the launcher does not say
	hasLocal                     bool
	age                          int // 0 if the variables were set for this very process
}

func (l kind) claim(line lineage) (claim, bool) {
	env := line[0].env
	rank, ok := env.number(l.rank)
	if !ok || l.marker != "" && env[l.marker] == "" {
		return claim{}, false
	}
	c := claim{by: l, rank: rank, age: line.age(l.rank, l.marker, l.size, l.job)}
	c.size, _ = env.number(l.size)
	c.local, c.hasLocal = env.number(l.local)
	c.localSize, _ = env.number(l.localSize)
	return c, true
}

// ScrubEnv returns env without the variables that would make a child process
// take itself for a rank of this job.
func ScrubEnv(env []string) []string {
	prefixes := []string{"OMPI_COMM_WORLD_", "PMI_", "PMIX_SERVER_", "PMIX_NAMESPACE=", "PMIX_ID=", "HYDI_", LibdirVariable + "="}
	for _, l := range slices.Concat(mpiLaunchers, foreignLaunchers) {
		for _, name := range []string{l.rank, l.marker, l.size, l.local, l.localSize} {
			if name != "" {
				prefixes = append(prefixes, name+"=")
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(env), func(v string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(v, p) })
	})
}
