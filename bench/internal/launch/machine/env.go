package machine

import (
	"slices"
	"strings"
)

// Results get passed around, and the environment holds secrets, so only
// variables that begin with one of these are recorded.
var tuningPrefixes = []string{
	"TUTTI_", "GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG",
	"OMPI_MCA_coll", "OMPI_MCA_btl", "OMPI_MCA_pml", "OMPI_MCA_mtl", "OMPI_MCA_smsc", "OMPI_MCA_op_",
	"OMPI_MCA_mpi_", "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_rmaps_base_mapping_policy",
	"MPIR_CVAR_", "MPICH_", "MV2_",
	"NCCL_ALGO", "NCCL_PROTO", "NCCL_P2P_", "NCCL_SHM_DISABLE", "NCCL_IB_DISABLE", "NCCL_NET_GDR_", "NCCL_NVLS_", "NCCL_MIN_", "NCCL_MAX_",
	"NCCL_BUFFSIZE", "NCCL_MULTI_RANK_", "RCCL_MSCCL", "I_MPI_OFFLOAD", "UCX_MEMTYPE_CACHE",
	"NVSHMEM_DISABLE_", "NVSHMEM_REMOTE_TRANSPORT", "NVSHMEM_IB_ENABLE_IBGDA", "NVSHMEM_HEAP_KIND", "NVSHMEM_BYPASS_FLUSH",
	"I_MPI_ADJUST_", "I_MPI_FABRICS", "I_MPI_SHM", "I_MPI_TUNING", "I_MPI_WAIT_MODE", "I_MPI_THREAD_YIELD", "I_MPI_PIN_DOMAIN",
	"UCX_TLS", "UCX_NET_DEVICES", "UCX_RNDV_", "UCX_RCACHE_", "FI_PROVIDER", "FI_MR_CACHE_",
}

var privateWords = []string{"KEY", "TOKEN", "SECRET", "PASSW", "HOSTNAME"}

// TuningVariables picks from environ the variables that tune Tutti, MPI or Go.
func TuningVariables(environ []string) map[string]string {
	picked := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		tunes := slices.ContainsFunc(tuningPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		private := slices.ContainsFunc(privateWords, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
		if tunes && !private {
			picked[name] = value
		}
	}
	return picked
}
