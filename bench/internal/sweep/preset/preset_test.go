package preset

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/launch"
	"github.com/tutti-hpc/tutti/bench/internal/measure/workload"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/plan"
)

func choices(variants []Variant) (texts []string) {
	for _, v := range variants {
		texts = append(texts, v.Settings.String())
	}
	return texts
}

func TestOpenMPI(t *testing.T) {
	listing := openMPI(`mca:coll:tuned:param:coll_tuned_reduce_algorithm:enumerator:value:0:ignore
mca:coll:tuned:param:coll_tuned_reduce_algorithm:enumerator:value:6:in-order_binary
mca:coll:tuned:param:coll_tuned_allreduce_algorithm:enumerator:value:4:ring
mca:coll:tuned:param:coll_tuned_bcast_algorithm:enumerator:value:2:chain
`)
	variants, err := force(listing, []string{"reduce", "sendrecv", "broadcast"})
	require.NoError(t, err)
	assert.Equal(t, []string{"", tuned + "reduce_algorithm=in-order_binary", tuned + "bcast_algorithm=chain"}, choices(variants))
	assert.Equal(t, tuned+"reduce_algorithm= "+tuned+"bcast_algorithm=", variants[0].Support.String())
	assert.Equal(t, []string{"broadcast"}, variants[2].Collectives)
	assert.Contains(t, variants[2].Support.String(), "use_dynamic_rules=1")

	_, err = force(listing, []string{"sendrecv"})
	assert.ErrorContains(t, err, "no algorithms to choose from for sendrecv")
}

func TestMPICHKeepsWhatTheLibraryKnows(t *testing.T) {
	const variable = "MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM"
	variants, err := force(mpich(func(s launch.Settings) (string, error) {
		if number, known := map[string]string{"": "0", "brucks": "1", "nb": "2", "pairwise": "0"}[s[0].Value]; known {
			return "\t" + variable + " =" + number + "\tSCOPE_ALL_EQ\n", nil
		}
		return "", errors.New("exit status 15")
	}), []string{"alltoall", "barrier"})
	require.NoError(t, err)
	assert.Equal(t, []string{"", variable + "=brucks", variable + "=nb"}, choices(variants))
	assert.Equal(t, "MPIR_CVAR_DEVICE_COLLECTIVES=none MPIR_CVAR_COLLECTIVE_FALLBACK=error", variants[1].Support.String())
}

func TestIntel(t *testing.T) {
	variants, err := force(intel(func(string) (string, error) { return "    range: 0-2 \n", nil }), []string{"broadcast"})
	require.NoError(t, err)
	assert.Equal(t, []string{"", "I_MPI_ADJUST_BCAST=1", "I_MPI_ADJUST_BCAST=2"}, choices(variants))
}

func TestNCCLHasATreeOnlyForAllreduce(t *testing.T) {
	variants := NCCL([]string{"allgather", "allreduce"})
	require.Len(t, variants, 9)
	assert.Equal(t, "NCCL_ALGO= NCCL_PROTO=Simple", variants[0].Settings.String())
	assert.Equal(t, "NCCL_ALGO=Tree NCCL_PROTO=LL128", variants[8].Settings.String())
	assert.Equal(t, []string{"allreduce"}, variants[8].Collectives)
	assert.Len(t, NCCL([]string{"allgather"}), 6)
}

func TestReplaced(t *testing.T) {
	for _, test := range []struct {
		maker        maker
		kind         plan.Collective
		algorithm    string
		ranks, count int
		replaced     bool
	}{
		{openMPI(""), plan.Allreduce, "ring", 6, 5, true},
		{openMPI(""), plan.Allreduce, "ring", 6, 6, false},
		{openMPI(""), plan.Allreduce, "rabenseifner", 6, 3, true},
		{openMPI(""), plan.Allreduce, "rabenseifner", 6, 4, false},
		{openMPI(""), plan.Allreduce, "segmented_ring", 2, 1<<19 - 1, true},
		{openMPI(""), plan.Allreduce, "segmented_ring", 2, 1 << 19, false},
		{openMPI(""), plan.Allgather, "recursive_doubling", 6, 1, true},
		{openMPI(""), plan.Allgather, "neighbor", 6, 1, false},
		{mpich(nil), plan.Allreduce, "reduce_scatter_allgather", 6, 3, true},
		{mpich(nil), plan.Allreduce, "ring", 6, 3, false},
	} {
		env := map[string]string{test.maker.variable(string(test.kind)): test.algorithm}
		for _, setting := range test.maker.support(string(test.kind), test.algorithm) {
			env[setting.Name] = setting.Value
		}
		call := workload.Call{
			Collective: workload.Collective{Kind: test.kind}, Element: workload.Element{Type: kernel.Float32}, Ranks: test.ranks, Count: test.count,
		}
		err := Replaced(call, func(name string) string { return env[name] })
		assert.Equal(t, test.replaced, err != nil, "%+v", test)
	}
}

func TestRejected(t *testing.T) {
	assert.True(t, Rejected("MPIR_Allreduce_impl(4599): User set collective algorithm is not usable for the provided arguments"))
	assert.True(t, Rejected("MPI_Comm_dup(MPI_COMM_WORLD) failed\nMPIR_Allreduce_intra_smp(78): MPIR_Bcast_intra_binomial(174): Failure during collective"))
	assert.False(t, Rejected("MPI_Comm_dup(MPI_COMM_WORLD) failed\nMPIR_Bcast_intra_binomial(174): Failure during collective"))
}
